//! Compares the arguments that a `forward` sends with those that its server takes.

use std::collections::HashMap;

use serde_json::Value;

use super::wording::Wording;
use crate::call::items;
use crate::diagnostic::Spanned;
use crate::import::mcp::{Argument, Definition};
use crate::plan::{Forward, Param, Pattern, PublicationKind, Route, Schema};

/// Returns the required arguments that no call can have.
pub fn never_sent<'a>(
    forward: &Forward,
    definition: &'a Definition,
) -> impl Iterator<Item = &'a str> {
    let arguments = definition.arguments.iter();
    let missing = arguments.filter(|argument| argument.required && !is_sent(forward, argument));
    missing.map(|argument| argument.name.as_str())
}

fn is_sent(forward: &Forward, argument: &Argument) -> bool {
    forward
        .arguments
        .iter()
        .any(|(name, _)| *name == argument.name)
}

/// A route with words of its own need not offer every argument, nor repeat a schema. There, only
/// what would make calls fail is a difference.
pub fn compare(
    route: &Route,
    forward: &Forward,
    definition: &Definition,
    wording: Wording,
) -> Vec<Spanned<String>> {
    let taken: HashMap<_, _> = definition
        .arguments
        .iter()
        .map(|it| (&it.name, it))
        .collect();
    // For a prompt or a URI, the gateway writes any value as text.
    let takes_json = forward.target.kind() == PublicationKind::Tool;
    let mut found = Vec::new();
    for (name, value) in &forward.arguments {
        let param = match value {
            Pattern::Argument(index) => Some((*index, &route.params[*index])),
            _ => None,
        };
        let mirrored = param.zip(forward.words.as_ref());
        let span = mirrored.and_then(|((index, _), words)| words.param_spans.get(index).copied());
        let problems = match (taken.get(name), param, value) {
            (None, ..) => vec!["is sent, and the server does not take it".into()],
            (Some(argument), Some((_, param)), _) => {
                let is_shown = mirrored.is_some() && param.location().is_some();
                compare_param(param, is_shown, takes_json, argument, wording)
            }
            (Some(argument), _, Pattern::Literal(value))
                if takes_json && is_refused(value, argument) =>
            {
                let schema = wording.text(&argument.schema.to_string());
                vec![format!(
                    "has a value that does not fit the server's schema {schema}"
                )]
            }
            _ => Vec::new(),
        };
        for problem in problems {
            let message = format!("the argument {} {problem}", wording.name(name));
            found.push(span.unwrap_or(forward.span).with_value(message));
        }
    }
    let is_new = |it: &&Argument| forward.words.is_some() && !it.required && !is_sent(forward, it);
    for argument in definition.arguments.iter().filter(is_new) {
        let sides = wording.sides(None, Some(&argument.schema));
        let message = format!(
            "the argument {} is only the server's: {sides}",
            wording.name(&argument.name)
        );
        found.push(forward.span.with_value(message));
    }
    found
}

/// `is_shown` says whether agents see this argument's schema in place of the server's.
fn compare_param(
    param: &Param,
    is_shown: bool,
    takes_json: bool,
    argument: &Argument,
    wording: Wording,
) -> Vec<String> {
    let (ours, theirs) = (&param.schema.json, &argument.schema);
    let mut problems = Vec::new();
    let always_has_value =
        param.required || param.is_filled() || !is_shown && param.default.is_some();
    if argument.required && !always_has_value {
        problems.push("is optional in the map, and the server requires it".into());
    } else if is_shown && param.required && !argument.required {
        problems.push("is required in the map, and optional on the server".into());
    }
    if is_shown {
        let differences = wording.differences(Some(ours), Some(theirs)).into_iter();
        problems.extend(differences.map(|it| format!("has another schema{it}")));
    } else if let (Some(ours), Some(theirs)) = (ours.get("type"), theirs.get("type"))
        && takes_json
        && !have_common_type(ours, theirs)
    {
        problems.push(format!(
            "has another type: {}",
            wording.sides(Some(ours), Some(theirs))
        ));
    }
    problems
}

fn have_common_type(ours: &Value, theirs: &Value) -> bool {
    let is_number = |name: &Value| name == "integer" || name == "number";
    let is_taken = |name: &Value| {
        items(theirs)
            .iter()
            .any(|other| name == other || is_number(name) && is_number(other))
    };
    items(ours).iter().any(is_taken)
}

fn is_refused(value: &Value, argument: &Argument) -> bool {
    Schema::new(argument.schema.clone()).is_ok_and(|it| !it.validator.is_valid(value))
}
