//! Reads the comments that allow one warning on one line: `# routegate-allow RULE: REASON`.

use super::{Diagnostic, FileId, Report, Rule, Severity, Span};

pub const ALLOW_MARKER: &str = "routegate-allow";
/// In a quoted string this reads as the marker, and allows nothing.
pub const ESCAPED_ALLOW_MARKER: &str = r"routegate\u002Dallow";
const COMMENT_OPENERS: [&str; 3] = ["{#", "#", "--"];

/// Suppresses the warnings of one rule on one line.
pub struct Allowance {
    rule: &'static str,
    file: FileId,
    /// The comment's own line if the comment follows code, and otherwise the next line that is not
    /// a comment.
    line: usize,
    reason: String,
}

/// A warning that a comment allows, with that comment's reason.
#[derive(PartialEq)]
pub struct AllowedWarning {
    pub span: Span,
    pub rule: &'static str,
    pub reason: String,
}

impl Report {
    /// Says that another map extends this file. That map may remove the cause of a warning that the
    /// file allows.
    pub fn mark_as_base(&mut self, file: FileId) {
        self.bases.push(file);
    }

    /// Reads the `routegate-allow` comments of every file. Call it after all rules have run.
    pub fn read_allowances(&mut self) {
        for file in (0..self.files.len()).map(FileId) {
            let text = self.file(file).text.clone();
            for (start, _) in text.match_indices(ALLOW_MARKER) {
                let line = self.file(file).line_at(start);
                let before = text[line.start..start].trim_end();
                let Some(code) = COMMENT_OPENERS
                    .iter()
                    .find_map(|opening| before.strip_suffix(opening))
                else {
                    continue;
                };
                let is_comment = |line: &&str| {
                    COMMENT_OPENERS
                        .iter()
                        .any(|opening| line.trim_start().starts_with(opening))
                };
                let skipped = if code.trim().is_empty() {
                    1 + text[start..].lines().skip(1).take_while(is_comment).count()
                } else {
                    0
                };
                let end = line.start + line.text.len();
                let allowed_line = line.number + skipped;
                let after_marker = &text[start + ALLOW_MARKER.len()..end];
                self.add_allowance(file.span(start..end), after_marker, allowed_line);
            }
        }
    }

    pub fn allowed_warnings(&self) -> Vec<AllowedWarning> {
        let mut allowed = Vec::new();
        for allowance in &self.allowances {
            let covered = self
                .diagnostics
                .iter()
                .filter(|diagnostic| self.covers(allowance, diagnostic));
            allowed.extend(covered.map(|diagnostic| AllowedWarning {
                span: diagnostic.span,
                rule: allowance.rule,
                reason: allowance.reason.clone(),
            }));
        }
        allowed.dedup();
        allowed
    }

    /// Whether a comment would allow a warning of this rule at this place.
    pub fn allows(&self, rule: &str, span: Span) -> bool {
        let mut allowances = self.allowances.iter();
        allowances.any(|allowance| self.is_for(allowance, rule, span))
    }

    pub(super) fn is_allowed(&self, diagnostic: &Diagnostic) -> bool {
        self.allowances
            .iter()
            .any(|allowance| self.covers(allowance, diagnostic))
    }

    /// Parses `RULE: REASON` and adds the allowance, or reports why it is invalid.
    fn add_allowance(&mut self, span: Span, text: &str, line: usize) {
        let (name, reason) = text
            .trim_end_matches("#}")
            .split_once(':')
            .unwrap_or((text, ""));
        let name = name.trim();
        let usage = "write `# routegate-allow RULE: REASON`";
        let Some(rule) = Rule::named(name) else {
            let unknown = self.warning("invalid-allow", span, format!("no rule is named `{name}`"));
            unknown.suggest(name, Rule::all().map(|rule| rule.name), usage);
            return;
        };
        let allowance = Allowance {
            rule: rule.name,
            file: span.file,
            line,
            reason: reason.trim().into(),
        };
        let is_used = self
            .diagnostics
            .iter()
            .any(|diagnostic| self.covers(&allowance, diagnostic));
        let (problem, hint) = if !rule.is_warning() {
            ("only a warning can be allowed", "correct the error")
        } else if reason.trim().is_empty() {
            ("this gives no reason, so it allows nothing", usage)
        } else if !is_used
            && rule.needs_only_the_map()
            && !self.has_errors()
            && !self.bases.contains(&span.file)
        {
            (
                "there is no such warning here",
                "remove it, or put it on or just above the line that the warning names",
            )
        } else {
            self.allowances.push(allowance);
            return;
        };
        self.warning("invalid-allow", span, problem).hint(hint);
    }

    fn covers(&self, allowance: &Allowance, diagnostic: &Diagnostic) -> bool {
        diagnostic.severity == Severity::Warning
            && self.is_for(allowance, diagnostic.rule, diagnostic.span)
    }

    fn is_for(&self, allowance: &Allowance, rule: &str, span: Span) -> bool {
        rule == allowance.rule
            && span.file == allowance.file
            && self.file(span.file).line_at(span.start).number == allowance.line
    }
}
