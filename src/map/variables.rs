//! Warns about `${NAME}` in values where variables are not expanded.

use super::yaml::{Node, NodeKind};
use crate::diagnostic::{Report, Span};
use crate::plan::Setting;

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
        NodeKind::Text(text) if contains_variable(text) => warn(node.span, report),
        _ => {}
    }
}

/// Warns only if the whole text is a variable. Use it for text that may be prose that mentions a
/// variable.
pub fn warn_if_only_a_variable(text: &str, span: Span, report: &mut Report) {
    if text.starts_with("${") && text.ends_with('}') && !text.starts_with("${{") {
        warn(span, report);
    }
}

/// Returns whether the text contains `${NAME}` or `${NAME:-default}`.
pub fn contains_variable(text: &str) -> bool {
    let mut candidates = text
        .split("${")
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('}')?.0));
    candidates.any(|inside| Setting::parse(&format!("${{{inside}}}")).is_ok())
}

fn warn(span: Span, report: &mut Report) {
    report
        .warning(
            "unexpanded-variable",
            span,
            "a variable is not expanded here",
        )
        .hint(
            "write the value itself: \
             variables work only in `sources`, `auth`, `state` and users' credentials",
        );
}
