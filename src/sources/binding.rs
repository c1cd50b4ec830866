//! Expands a source's settings, and reports a source that cannot be used.

use super::environment::{Environment, NoValue};
use crate::diagnostic::{Report, Span, Spanned};
use crate::plan::{Expanded, Reference, Setting};

/// Reports the problems that are found while the source `name` is bound to its driver.
pub struct Binding<'a> {
    pub name: &'a str,
    pub environment: &'a mut Environment,
    pub report: &'a mut Report,
}

impl Binding<'_> {
    /// Expands the setting. If a variable or a file has no value, it reports that and returns
    /// `None`.
    pub fn expand(&mut self, setting: &Spanned<Setting>) -> Option<Expanded> {
        self.expand_at(setting, setting.span)
    }

    /// Returns the text of a setting that must not be empty.
    pub fn expand_non_empty(&mut self, setting: &Spanned<Setting>) -> Option<String> {
        let text = Some(self.expand(setting)?.text()).filter(|text| !text.is_empty());
        self.usable(setting.span, text.ok_or_else(|| "this is empty".into()))
    }

    pub fn expand_at(&mut self, setting: &Setting, span: Span) -> Option<Expanded> {
        let expansion = setting.expand(|reference| self.value(reference, span));
        let name = self.name;
        let report = |missing| match &missing {
            NoValue::Variable(unset) => {
                let message = format!("the source `{name}` needs `{unset}`, which is not set");
                self.report
                    .error("unset-variable", span, message)
                    .hint(format!("set it, or give a default: ${{{unset}:-value}}"));
            }
            NoValue::File { .. } => {
                let message = format!("the source `{name}` {missing}");
                self.report
                    .error("unreadable-file", span, message)
                    .hint("a path is relative to the file that names it");
            }
        };
        expansion.map_err(report).ok()
    }

    /// A file can be missing or empty in the middle of a rotation. The source then keeps the text
    /// that it has, so that this one file does not hold back the rest of a reload.
    fn value(&mut self, reference: &Reference, span: Span) -> Result<String, NoValue> {
        self.environment.shared_value(reference).or_else(|missing| {
            let NoValue::File { path, .. } = &missing else {
                return Err(missing);
            };
            let Some(text) = self.environment.keep_served_text(path) else {
                return Err(missing);
            };
            let message = format!("the source `{}` {missing}", self.name);
            self.report
                .warning("stale-secret", span, message)
                .hint("its last text stays in use, but a restart needs the file");
            Ok(text)
        })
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
