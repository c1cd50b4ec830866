//! Compiles the rules of `errors`.

use minijinja::UndefinedBehavior;

use super::Compiler;
use crate::map;
use crate::plan::{ErrorRule, Expression, ResultForm};

impl Compiler<'_> {
    /// `key` names the rules in the log.
    pub(super) fn error_rules(&mut self, written: &[map::ErrorRule], key: &str) -> Vec<ErrorRule> {
        let compile = |(index, rule): (usize, &map::ErrorRule)| {
            let name = |part| format!("{key}[{index}].{part}");
            // A rule is tried on answers of every shape, so a missing member is no mistake.
            let when = self.expression(&rule.when, &name("when"), UndefinedBehavior::Chainable);
            let message = rule.message.as_ref();
            let message = message.and_then(|text| self.inline_template(text, &name("message")));
            Some(ErrorRule {
                when: Expression(when?.0.reading(ResultForm::Data)),
                code: rule.code,
                message: message.map(|message| message.reading(ResultForm::Data)),
            })
        };
        written.iter().enumerate().filter_map(compile).collect()
    }
}
