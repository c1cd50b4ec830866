//! `${NAME}` where no variable is expanded.

use super::yaml::{Kind, Node};
use crate::diagnostic::{Report, Span};
use crate::plan::Setting;

/// For a value that is sent or stored as it is written, so that a variable in any part of it is a mistake.
pub fn warn_of_variables(node: &Node, report: &mut Report) {
    match &node.kind {
        Kind::List(items) => items
            .iter()
            .for_each(|item| warn_of_variables(item, report)),
        Kind::Map(entries) => entries
            .iter()
            .for_each(|entry| warn_of_variables(&entry.value, report)),
        Kind::Text(text) if holds_variable(text) => warn(node.span, report),
        _ => {}
    }
}

/// For any other text. It may be prose that speaks of a variable, so only one that stands alone counts.
pub fn warn_if_only_a_variable(text: &str, span: Span, report: &mut Report) {
    if text.starts_with("${") && text.ends_with('}') && !text.starts_with("${{") {
        warn(span, report);
    }
}

pub fn holds_variable(text: &str) -> bool {
    let mut candidates = text
        .split("${")
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('}')?.0));
    candidates.any(|inside| Setting::parse(&format!("${{{inside}}}")).is_ok())
}

fn warn(span: Span, report: &mut Report) {
    report
        .warning("unexpanded-variable", span, "a variable is not expanded here")
        .hint("write the value itself: variables work only in `sources`, `auth`, `state` and users' credentials");
}
