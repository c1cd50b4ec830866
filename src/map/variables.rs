//! Warns about `${NAME}` in values where variables are not expanded.

use super::yaml::{Node, NodeKind};
use crate::diagnostic::{Report, Span};
use crate::plan::Setting;

const WHERE_VARIABLES_WORK: &str = "write the value itself: \
    variables work only in `sources`, `auth`, `state` and users' credentials";
const WHERE_SECRETS_WORK: &str = "`${secret:NAME}` works only in a source's `headers`, `env`, \
    `user` and `password`, and in the path or query of its URL";

/// Warns about a variable in any part of the node. Use it for a value that is sent or stored
/// exactly as it is written.
pub fn warn_of_variables(node: &Node, report: &mut Report) {
    match &node.kind {
        NodeKind::List(items) => {
            for item in items.iter() {
                warn_of_variables(item, report);
            }
        }
        NodeKind::Map(entries) => {
            for entry in entries.iter() {
                warn_of_variables(&entry.value, report);
            }
        }
        NodeKind::Text(text) if contains_variable(text) => warn(text, node.span, report),
        _ => {}
    }
}

/// Warns only if the whole text is a variable. Use it for text that may be prose that mentions a
/// variable.
pub fn warn_if_only_a_variable(text: &str, span: Span, report: &mut Report) {
    if text.starts_with("${") && text.ends_with('}') && !text.starts_with("${{") {
        warn(text, span, report);
    }
}

/// Returns whether the text contains a variable, a file or a secret.
pub fn contains_variable(text: &str) -> bool {
    references_in(text).next().is_some()
}

/// Returns each well-formed `${...}` of a text that may also have malformed ones.
fn references_in(text: &str) -> impl Iterator<Item = Setting> {
    let candidates = text
        .split("${")
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('}')?.0));
    candidates.filter_map(|inside| Setting::parse(&format!("${{{inside}}}")).ok())
}

pub fn report_misplaced_secret(span: Span, report: &mut Report) {
    report
        .error(
            "misplaced-secret",
            span,
            "a caller's secret cannot be used here",
        )
        .hint(WHERE_SECRETS_WORK);
}

fn warn(text: &str, span: Span, report: &mut Report) {
    let has_secret = references_in(text).any(|reference| reference.secrets().next().is_some());
    let (message, hint) = if has_secret {
        ("a caller's secret is not expanded here", WHERE_SECRETS_WORK)
    } else {
        ("a variable is not expanded here", WHERE_VARIABLES_WORK)
    };
    report
        .warning("unexpanded-variable", span, message)
        .hint(hint);
}
