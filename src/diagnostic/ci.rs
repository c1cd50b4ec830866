//! Renders a report in the formats that CI systems show beside the code: GitHub annotations and
//! SARIF.

use serde_json::{Value, json};

use super::{Diagnostic, Report, Rule};
use crate::call::url_encoded;

/// Where a diagnostic is. `start` and `end` are a line and a column, both counted from one.
struct Region {
    path: String,
    start: (usize, usize),
    end: (usize, usize),
}

impl Report {
    /// Renders GitHub workflow commands. Line breaks are escaped, so text from the map cannot start
    /// another command.
    pub fn to_github(&self) -> String {
        let escape = |text: &str| {
            text.replace('%', "%25")
                .replace('\r', "%0D")
                .replace('\n', "%0A")
        };
        let command = |diagnostic: &Diagnostic| {
            let Region {
                path,
                start: (line, column),
                end: (end_line, end_column),
            } = self.region(diagnostic);
            let file = escape(&path).replace(':', "%3A").replace(',', "%2C");
            let columns = if line == end_line {
                format!("col={column},endColumn={end_column}")
            } else {
                format!("endLine={end_line}")
            };
            format!(
                "::{} file={file},line={line},{columns},title={}::{}\n",
                diagnostic.severity.name(),
                diagnostic.rule,
                escape(&diagnostic.message_with_hint())
            )
        };
        self.diagnostics().into_iter().map(command).collect()
    }

    fn sarif_result(&self, diagnostic: &Diagnostic) -> Value {
        let Region { path, start, end } = self.region(diagnostic);
        let uri = path
            .split('/')
            .map(url_encoded)
            .collect::<Vec<_>>()
            .join("/");
        let uri = if path.starts_with('/') {
            format!("file://{uri}")
        } else {
            uri
        };
        // In SARIF, braces mark a placeholder.
        let text = diagnostic
            .message_with_hint()
            .replace('{', "{{")
            .replace('}', "}}");
        json!({
            "ruleId": diagnostic.rule,
            "level": diagnostic.severity.name(),
            "message": { "text": text },
            "locations": [{ "physicalLocation": {
                "artifactLocation": { "uri": uri },
                "region": {
                    "startLine": start.0,
                    "startColumn": start.1,
                    "endLine": end.0,
                    "endColumn": end.1,
                },
            } }],
        })
    }

    fn region(&self, diagnostic: &Diagnostic) -> Region {
        let span = diagnostic.span;
        let file = self.file(span.file);
        let path = file
            .path
            .strip_prefix(".")
            .unwrap_or(&file.path)
            .to_string_lossy();
        Region {
            path: path.replace(std::path::MAIN_SEPARATOR, "/"),
            start: file.position(span.start),
            end: file.position(span.end.max(span.start)),
        }
    }
}

/// Renders the reports as one SARIF 2.1.0 log.
pub fn sarif(reports: &[Report]) -> Value {
    let results = reports.iter().flat_map(|report| {
        report
            .diagnostics()
            .into_iter()
            .map(|diagnostic| report.sarif_result(diagnostic))
    });
    let rule = |rule: Rule| {
        let level = if rule.is_warning() {
            "warning"
        } else {
            "error"
        };
        json!({
            "id": rule.name,
            "shortDescription": { "text": rule.summary() },
            "fullDescription": { "text": rule.description() },
            "help": { "text": rule.summary(), "markdown": rule.explanation },
            "defaultConfiguration": { "level": level },
        })
    };
    let driver = json!({
        "name": env!("CARGO_PKG_NAME"),
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Rule::all().map(rule).collect::<Value>(),
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": driver },
            "columnKind": "unicodeCodePoints",
            "results": results.collect::<Value>(),
        }],
    })
}

impl Diagnostic {
    fn message_with_hint(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}\nhelp: {hint}", self.message),
            None => self.message.clone(),
        }
    }
}
