//! Compiles a YAML value whose strings are templates into a `Pattern`.

use serde_json::Value;

use super::Compiler;
use crate::map::{Node, NodeKind};
use crate::plan::{Param, Pattern};

impl Compiler<'_> {
    /// Compiles `node`. A string that is only `{{ args.NAME }}`, for one of `params`, becomes that
    /// argument. `name` identifies the value in the log.
    pub(super) fn pattern(&mut self, node: &Node, name: &str, params: &[Param]) -> Pattern {
        let compiled = match &node.kind {
            NodeKind::List(items) => {
                let items = items.iter().map(|item| self.pattern(item, name, params));
                Some(Pattern::List(items.collect()))
            }
            NodeKind::Map(entries) => {
                let members = entries.iter().map(|entry| {
                    let value = self.pattern(&entry.value, name, params);
                    (entry.key.to_string(), value)
                });
                Some(Pattern::Object(members.collect()))
            }
            NodeKind::Text(text) if let Some(expression) = only_expression(text) => {
                let argument = expression.trim().strip_prefix("args.");
                let index = params
                    .iter()
                    .position(|param| argument == Some(&param.name));
                if let Some(index) = index {
                    return Pattern::Argument(index);
                }
                let source = node.span.with_value(text.trim_end().to_owned());
                self.inline_template(&source, &format!("{name}.json"))
                    .map(Pattern::Json)
            }
            NodeKind::Text(text) if is_template(text) => {
                let source = node.span.with_value(text.to_string());
                self.inline_template(&source, &format!("{name} text"))
                    .map(Pattern::Text)
            }
            _ => Some(Pattern::Literal(node.to_json())),
        };
        compiled.unwrap_or(Pattern::Literal(Value::Null))
    }
}

pub(super) fn is_template(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

/// If the text is a single `{{ expression }}`, returns the part between the braces.
pub(super) fn only_expression(text: &str) -> Option<&str> {
    let inside = text
        .trim_end_matches('\n')
        .strip_prefix("{{")?
        .strip_suffix("}}")?;
    (!is_template(inside)).then_some(inside)
}
