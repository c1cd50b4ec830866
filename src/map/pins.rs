//! Reads a source's `pins`.

use super::param::read_caller_attribute;
use super::scalar::FromNode;
use super::secret::mark_secret;
use super::section::expect_mapping;
use super::yaml::{MapEntry, Node};
use crate::diagnostic::{Report, Spanned};
use crate::plan::{Setting, is_credential_name};

/// One entry of a source's `pins`, as it is written.
pub struct Pin {
    pub source: String,
    pub name: Spanned<String>,
    pub value: Spanned<PinValue>,
}

/// What a pin fills its arguments with.
#[derive(PartialEq)]
pub enum PinValue {
    Text(String),
    /// A text with at least one variable.
    Variable(Setting),
    /// The attribute that `caller.NAME` names.
    Attribute(String),
    /// What a test sends in place of a variable. It is text, whatever the type of the argument.
    StandIn(String),
}

impl Pin {
    /// Replaces the pin's variables with their defaults, or else with their names.
    pub fn replace_variables(&mut self) {
        if let PinValue::Variable(setting) = &self.value.value {
            let names = || setting.with_names_for_values().written_with("");
            self.value.value = setting
                .literal()
                .map_or_else(|| PinValue::StandIn(names()), PinValue::Text);
        }
    }
}

/// Reads the pins of one entry of `sources`. A key that starts with `x-` is a pin too, because it
/// may be the name of a header.
pub fn read(source: &str, node: &Node, report: &mut Report) -> Vec<Pin> {
    let entries = node
        .get("pins")
        .and_then(|pins| expect_mapping(pins, report))
        .unwrap_or_default();
    let pin = |entry: &MapEntry| {
        if is_credential_name(&entry.key) {
            mark_secret(&entry.value, report);
        }
        Some(Pin {
            source: source.into(),
            name: entry.span.with_value(entry.key.to_string()),
            value: Spanned::read(&entry.value, report)?,
        })
    };
    entries.iter().filter_map(pin).collect()
}

impl FromNode for PinValue {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        match node.text() {
            Some(text) if text.starts_with("caller.") => {
                Some(Self::Attribute(read_caller_attribute(node, report)?.value))
            }
            Some(text) if text.contains("{{") || text.trim().is_empty() => {
                report
                    .error(
                        "invalid-value",
                        node.span,
                        "a pin cannot be empty or a template",
                    )
                    .hint("write its text, \"${NAME}\" or `caller.ATTR`");
                None
            }
            Some(text) if !text.contains("${") => Some(Self::Text(text.into())),
            _ => Setting::read(node, report).map(Self::Variable),
        }
    }
}
