//! Reports a source that cannot be used, because a variable is not set or a setting is invalid.

use crate::diagnostic::{Report, Span, Spanned};
use crate::plan::Setting;

/// Returns the value of the environment variable, for `${NAME}`.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// Reports the problems that are found while the source `name` is bound to its driver.
pub struct Binding<'a> {
    pub name: &'a str,
    pub report: &'a mut Report,
}

impl Binding<'_> {
    /// Returns the expanded text. If a variable is not set, it reports that and returns `None`.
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

    /// Returns the driver. If creating it failed, it reports that and returns `None`.
    pub fn usable<T>(&mut self, span: Span, driver: Result<T, String>) -> Option<T> {
        let report = |problem| {
            let message = format!("the source `{}` cannot be used: {problem}", self.name);
            self.report.error("invalid-source", span, message).hint(
                "check the value and its variables; in a URL, percent-encode a password's signs",
            );
        };
        driver.map_err(report).ok()
    }
}
