//! The rules of `errors`, which find an error in a service's answer.

use serde_json::{Value, json};

use super::{Expression, Template};
use crate::call::RuleCode;

pub struct ErrorRule {
    pub when: Expression,
    pub code: RuleCode,
    pub message: Option<Template>,
}

impl ErrorRule {
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        std::iter::once(&self.when.0).chain(&self.message)
    }

    /// Returns a value that changes when any of the rules does, or their order.
    pub fn fingerprint(rules: &[Self], of_template: impl Fn(&Template) -> Value) -> Value {
        let of_rule = |rule: &Self| {
            let Self {
                when,
                code,
                message,
            } = rule;
            let message = message.as_ref().map(&of_template);
            json!([of_template(&when.0), code.name, message])
        };
        rules.iter().map(of_rule).collect()
    }
}
