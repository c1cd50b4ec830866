//! Findings about a route map, each tied to the text that caused it.
//!
//! Everything that checks a map adds to a [`Report`]. Only `render` and `ci` decide how a report
//! looks.

mod allowance;
mod ci;
mod manual;
mod redact;
mod render;
mod source;

pub use allowance::{ALLOW_MARKER, AllowedWarning, ESCAPED_ALLOW_MARKER};
pub use ci::sarif;
pub use manual::Rule;
pub use source::{FileId, SourceFile, Span, Spanned};

use std::path::{Path, PathBuf};

/// The file name that diagnostics give for the maps that are built into the gateway.
pub const BUILT_IN: &str = "<built-in>";

/// An error stops a map from being served, and a warning does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

/// One finding about a map.
#[derive(Debug, PartialEq)]
pub struct Diagnostic {
    pub rule: &'static str,
    pub severity: Severity,
    pub span: Span,
    pub message: String,
    pub hint: Option<String>,
    /// A second span that explains the first, such as an earlier definition, and its label.
    pub related: Option<(Span, &'static str)>,
}

impl Diagnostic {
    pub fn hint(&mut self, hint: impl Into<String>) -> &mut Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn related(&mut self, span: Span, label: &'static str) -> &mut Self {
        self.related = Some((span, label));
        self
    }

    /// Sets a hint that suggests the known name nearest to `wrong`. If no name is near, the hint is
    /// `otherwise`.
    pub fn suggest<'a>(
        &mut self,
        wrong: &str,
        known: impl IntoIterator<Item = &'a str>,
        otherwise: impl Into<String>,
    ) -> &mut Self {
        match nearest(wrong, known) {
            Some(name) => self.hint(format!("did you mean `{name}`?")),
            None => self.hint(otherwise),
        }
    }
}

/// The files that were read, and all diagnostics about them.
#[derive(Default)]
pub struct Report {
    files: Vec<SourceFile>,
    diagnostics: Vec<Diagnostic>,
    secrets: Vec<Span>,
    plain_keys: Vec<Span>,
    /// The files that another map extends.
    bases: Vec<FileId>,
    allowances: Vec<allowance::Allowance>,
}

impl Report {
    pub fn add_file(&mut self, path: PathBuf, text: &str) -> FileId {
        self.files.push(SourceFile::new(path, text));
        FileId(self.files.len() - 1)
    }

    pub fn file(&self, id: FileId) -> &SourceFile {
        &self.files[id.0]
    }

    /// Returns the folder of the file that `span` is in. Paths in that file are relative to it.
    pub fn folder_of(&self, span: Span) -> &Path {
        self.file(span.file).folder()
    }

    /// Returns the folder of the first file, which is the one that the command line names.
    pub fn root_folder(&self) -> &Path {
        self.file(FileId::default()).folder()
    }

    pub fn error(
        &mut self,
        rule: &'static str,
        span: Span,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        self.add(Severity::Error, rule, span, message.into())
    }

    pub fn warning(
        &mut self,
        rule: &'static str,
        span: Span,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        self.add(Severity::Warning, rule, span, message.into())
    }

    /// Keeps the text at `span` out of every excerpt.
    pub fn redact(&mut self, span: Span) {
        self.secrets.push(span);
    }

    pub fn is_redacted(&self, span: Span) -> bool {
        self.secrets.contains(&span)
    }

    /// Lets excerpts show the value of the key at `span`, although its name looks like a secret's.
    pub fn show_value_of(&mut self, span: Span) {
        self.plain_keys.push(span);
    }

    /// Adds the diagnostics of another report. Their spans must refer to this report's files.
    pub fn merge(&mut self, other: Self) {
        self.diagnostics.extend(other.diagnostics);
    }

    pub fn first_error(&self) -> Option<&Diagnostic> {
        let mut sorted = self.diagnostics().into_iter();
        sorted.find(|diagnostic| diagnostic.severity == Severity::Error)
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics
            .iter()
            .any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Returns whether any of these rules has reported. A rule uses it to avoid repeating their
    /// findings.
    pub fn has_any(&self, rules: &[&str]) -> bool {
        self.diagnostics
            .iter()
            .any(|diagnostic| rules.contains(&diagnostic.rule))
    }

    /// Returns the spans of these rules' diagnostics, in reading order.
    pub fn spans_of(&self, rules: &[&str]) -> Vec<Span> {
        self.diagnostics()
            .into_iter()
            .filter(|diagnostic| rules.contains(&diagnostic.rule))
            .map(|diagnostic| diagnostic.span)
            .collect()
    }

    /// Returns `false` for a span in the built-in routes, which a map's author cannot edit.
    pub fn is_in_user_file(&self, span: Span) -> bool {
        self.file(span.file).path.as_os_str() != BUILT_IN
    }

    /// Returns the diagnostics in reading order, without the allowed warnings. A mistake under a
    /// YAML anchor is found at every alias, but is listed once.
    pub fn diagnostics(&self) -> Vec<&Diagnostic> {
        let mut sorted: Vec<_> = self
            .diagnostics
            .iter()
            .filter(|diagnostic| !self.is_allowed(diagnostic))
            .collect();
        sorted.sort_by_key(|diagnostic| (diagnostic.span, diagnostic.rule, &diagnostic.message));
        sorted.dedup();
        sorted
    }

    pub fn add(
        &mut self,
        severity: Severity,
        rule: &'static str,
        span: Span,
        message: String,
    ) -> &mut Diagnostic {
        self.diagnostics.push_mut(Diagnostic {
            rule,
            severity,
            span,
            message,
            hint: None,
            related: None,
        })
    }
}

/// Returns the name in `known` that `wrong` is most likely a typo of.
pub fn nearest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let normalize = |name: &str| name.trim().to_lowercase().replace(['_', '-', ' '], "");
    let wrong = normalize(wrong);
    let length = wrong.chars().count();
    let tolerance = (length / 3).clamp(1, 3);
    known
        .into_iter()
        .filter_map(|name| {
            let normalized = normalize(name);
            (normalized.chars().count().abs_diff(length) <= tolerance)
                .then(|| (strsim::osa_distance(&wrong, &normalized), name))
        })
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

/// Formats names for a message, such as "`a`, `b`, `c`".
pub fn quoted_list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names
        .into_iter()
        .map(|name| format!("`{name}`"))
        .collect::<Vec<_>>()
        .join(", ")
}
