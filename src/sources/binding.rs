//! Expands the variables in a source's settings, and reports a source that cannot be used.

use crate::diagnostic::{Report, Span, Spanned};
use crate::plan::Setting;

/// Returns the value of the environment variable, for `${NAME}`.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

pub struct Binding<'a> {
    pub name: &'a str,
    pub report: &'a mut Report,
}

impl Binding<'_> {
    pub fn expanded(
        &mut self,
        setting: &Spanned<Setting>,
        expansion: Result<String, &str>,
    ) -> Option<String> {
        let report = |unset| {
            let message = format!(
                "the source `{}` needs `{unset}`, which is not set",
                self.name
            );
            self.report
                .error("unset-variable", setting.span, message)
                .hint(format!("set it, or give a default: ${{{unset}:-value}}"));
        };
        expansion.map_err(report).ok()
    }

    pub fn usable<T>(&mut self, span: Span, made: Result<T, String>) -> Option<T> {
        let report = |problem| {
            let message = format!("the source `{}` cannot be used: {problem}", self.name);
            self.report.error("invalid-source", span, message).hint(
                "check the value and its variables; in a URL, percent-encode a password's signs",
            );
        };
        made.map_err(report).ok()
    }
}
