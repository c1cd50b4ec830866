//! A comment that allows one warning at one place: `# routegate-allow RULE: REASON`.

use super::{Diagnostic, FileId, Report, Rule, Severity, Span};

const MARKER: &str = "routegate-allow";

pub struct Allowance {
    rule: &'static str,
    file: FileId,
    /// The comment's own line if it follows something, or else the next line that is no comment.
    line: usize,
}

impl Report {
    /// Reads the comments of every file, once all the rules have run.
    pub fn take_allowances(&mut self) {
        for file in (0..self.files.len()).map(FileId) {
            let text = self.file(file).text.clone();
            for (start, _) in text.match_indices(MARKER) {
                let line = self.file(file).line_at(start);
                let before = text[line.start..start].trim_end();
                let Some(code) = ["{#", "#", "--"]
                    .iter()
                    .find_map(|opening| before.strip_suffix(opening))
                else {
                    continue;
                };
                let is_comment = |line: &&str| {
                    ["#", "--", "{#"]
                        .iter()
                        .any(|opening| line.trim_start().starts_with(opening))
                };
                let skipped = if code.trim().is_empty() {
                    1 + text[start..].lines().skip(1).take_while(is_comment).count()
                } else {
                    0
                };
                let (end, number) = (line.start + line.text.len(), line.number + skipped);
                self.add_allowance(
                    file.span(start..end),
                    &text[start + MARKER.len()..end],
                    number,
                );
            }
        }
    }

    pub(super) fn is_allowed(&self, diagnostic: &Diagnostic) -> bool {
        self.allowances
            .iter()
            .any(|allowance| self.covers(allowance, diagnostic))
    }

    fn add_allowance(&mut self, span: Span, text: &str, line: usize) {
        let (name, reason) = text
            .trim_end_matches("#}")
            .split_once(':')
            .unwrap_or((text, ""));
        let (name, usage) = (name.trim(), "write `# routegate-allow RULE: REASON`");
        let Some(rule) = Rule::named(name) else {
            let unknown = self.warning("invalid-allow", span, format!("no rule is named `{name}`"));
            unknown.suggest(name, Rule::all().map(|rule| rule.name), usage);
            return;
        };
        let allowance = Allowance {
            rule: rule.name,
            file: span.file,
            line,
        };
        let is_used = self
            .diagnostics
            .iter()
            .any(|diagnostic| self.covers(&allowance, diagnostic));
        let (problem, hint) = match () {
            () if !rule.is_warning() => ("only a warning can be allowed", "correct the error"),
            () if reason.trim().is_empty() => ("this gives no reason, so it allows nothing", usage),
            () if !is_used && rule.needs_only_the_map() && !self.has_errors() => (
                "there is no such warning here",
                "remove it, or put it on or just above the line that the warning names",
            ),
            () => return self.allowances.push(allowance),
        };
        self.warning("invalid-allow", span, problem).hint(hint);
    }

    fn covers(&self, allowance: &Allowance, diagnostic: &Diagnostic) -> bool {
        (diagnostic.severity, diagnostic.rule, diagnostic.span.file)
            == (Severity::Warning, allowance.rule, allowance.file)
            && self
                .file(diagnostic.span.file)
                .line_at(diagnostic.span.start)
                .number
                == allowance.line
    }
}
