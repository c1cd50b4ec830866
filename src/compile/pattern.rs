//! A YAML value whose strings are templates.

use serde_json::Value;

use super::Compiler;
use crate::map::{Kind, Node};
use crate::plan::{Param, Pattern};

impl Compiler<'_> {
    /// `name` is for the log. A string that is just `{{ args.NAME }}`, for one of `params`, is that argument.
    pub(super) fn pattern(&mut self, node: &Node, name: &str, params: &[Param]) -> Pattern {
        let compiled = match &node.kind {
            Kind::List(items) => Some(Pattern::List(
                items
                    .iter()
                    .map(|item| self.pattern(item, name, params))
                    .collect(),
            )),
            Kind::Map(entries) => Some(Pattern::Object(
                entries
                    .iter()
                    .map(|entry| {
                        (
                            entry.key.to_string(),
                            self.pattern(&entry.value, name, params),
                        )
                    })
                    .collect(),
            )),
            Kind::Text(text) if let Some(expression) = only_expression(text) => {
                let argument = expression.trim().strip_prefix("args.");
                match params
                    .iter()
                    .position(|param| argument == Some(&param.name))
                {
                    Some(index) => Some(Pattern::Argument(index)),
                    None => self
                        .inline_template(
                            &node.span.holding(text.trim_end().to_owned()),
                            &format!("{name}.json"),
                        )
                        .map(Pattern::Json),
                }
            }
            Kind::Text(text) if is_template(text) => self
                .inline_template(
                    &node.span.holding(text.to_string()),
                    &format!("{name} text"),
                )
                .map(Pattern::Text),
            _ => Some(Pattern::Literal(node.to_json())),
        };
        compiled.unwrap_or(Pattern::Literal(Value::Null))
    }
}

pub(super) fn is_template(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

/// What stands between the braces of a text that is one `{{ expression }}`.
pub(super) fn only_expression(text: &str) -> Option<&str> {
    let inside = text
        .trim_end_matches('\n')
        .strip_prefix("{{")?
        .strip_suffix("}}")?;
    (!is_template(inside)).then_some(inside)
}
