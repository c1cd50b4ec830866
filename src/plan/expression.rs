//! A condition that is written in MiniJinja without braces, such as a rule's `when`.

use super::Template;

/// It is kept as a template that writes something if the condition holds. So it has the limits,
/// the lint checks and the analysis of every other template.
#[derive(Clone)]
pub struct Expression(pub Template);

impl Expression {
    /// Returns the text of the template. `expression` must be one valid expression.
    pub fn template_source(expression: &str) -> String {
        format!("{{% if ({expression}) %}}1{{% endif %}}")
    }
}
