//! A description is all that an agent knows of a tool or an argument.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::Plan;

const STAND_INS: [&str; 6] = ["todo", "tbd", "fixme", "xxx", "description", "none"];

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    for (written, route) in map.routes.iter().zip(&plan.routes) {
        let Some((tool, publication)) =
            route.publication.as_ref().zip(written.publication.as_ref())
        else {
            continue;
        };
        if let Some(description) = &publication.description
            && (says_nothing(description, &tool.code) || words(description).nth(1).is_none())
        {
            report
                .warning(
                    "weak-description",
                    description.span,
                    format!("this does not tell an agent when to use `{}`", tool.code),
                )
                .hint("say in a sentence what it does and what it gives back");
        }
        let is_unread = |name: &str| {
            written
                .params
                .iter()
                .any(|declared| *declared.name == name && declared.body.is_none())
        };
        for param in route
            .sent_params()
            .filter(|param| param.schema.json.is_object() && !is_unread(&param.name))
        {
            if says_nothing(
                param.schema.json["description"]
                    .as_str()
                    .unwrap_or_default(),
                &param.name,
            ) {
                report
                    .warning(
                        "weak-description",
                        written.span_of(&param.name),
                        format!("nothing tells an agent what `{}` is", param.name),
                    )
                    .hint("give it a `description`: its meaning, its unit, or the tool that finds its value");
            }
        }
    }
}

fn says_nothing(description: &str, name: &str) -> bool {
    let letters = |text| {
        words(text)
            .flat_map(str::chars)
            .flat_map(char::to_lowercase)
    };
    letters(description).eq(letters(name))
        || words(description).all(|word| {
            STAND_INS
                .iter()
                .any(|stand_in| word.eq_ignore_ascii_case(stand_in))
        })
        || description.starts_with("TODO")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    // Some scripts put no space between words.
    let word_ends = |c: char| !c.is_alphanumeric() || c >= '\u{2e80}';
    let words = text
        .split_inclusive(word_ends)
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty())
}
