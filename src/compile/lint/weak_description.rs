//! Warns of a description that explains nothing. An agent knows a tool or an argument only from its
//! description.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::Plan;

const PLACEHOLDER_WORDS: [&str; 6] = ["todo", "tbd", "fixme", "xxx", "description", "none"];

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    for (written, route) in map.routes.iter().zip(&plan.routes) {
        let (Some(tool), Some(publication)) = (&route.publication, &written.publication) else {
            continue;
        };
        if let Some(description) = &publication.description
            && (is_uninformative(description, &tool.code) || words(description).nth(1).is_none())
        {
            report
                .warning(
                    "weak-description",
                    description.span,
                    format!("this does not tell an agent when to use `{}`", tool.code),
                )
                .hint("say in a sentence what it does and what it gives back");
        }
        let is_unreadable = |name: &str| {
            written
                .params
                .iter()
                .any(|declared| *declared.name == name && declared.body.is_none())
        };
        for param in route
            .sent_params()
            .filter(|param| param.schema.json.is_object() && !is_unreadable(&param.name))
        {
            let description = param.schema.json["description"].as_str();
            if is_uninformative(description.unwrap_or_default(), &param.name) {
                let message = format!("nothing tells an agent what `{}` is", param.name);
                let hint = "give it a `description`: its meaning, its unit, \
                            or the tool that finds its value";
                report
                    .warning("weak-description", written.span_of(&param.name), message)
                    .hint(hint);
            }
        }
    }
}

/// Whether the description is empty, only repeats the name, or is a placeholder such as "TODO".
fn is_uninformative(description: &str, name: &str) -> bool {
    let letters = |text| {
        words(text)
            .flat_map(str::chars)
            .flat_map(char::to_lowercase)
    };
    letters(description).eq(letters(name))
        || words(description).all(|word| {
            PLACEHOLDER_WORDS
                .iter()
                .any(|placeholder| word.eq_ignore_ascii_case(placeholder))
        })
        || description.starts_with("TODO")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    // Chinese, Japanese and similar scripts put no space between words, so each of their characters
    // counts as a word.
    let word_ends = |c: char| !c.is_alphanumeric() || c >= '\u{2e80}';
    let words = text
        .split_inclusive(word_ends)
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty())
}
