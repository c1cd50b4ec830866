//! Reports in the formats that CI systems show beside the code.

use serde_json::{Value, json};

use super::{Diagnostic, Report, Rule};
use crate::call::url_encoded;

/// Where a finding is, with lines and columns from one.
struct Place {
    path: String,
    start: (usize, usize),
    end: (usize, usize),
}

impl Report {
    /// GitHub's workflow commands. Nothing from the map can end a line, and so start another command.
    pub fn to_github(&self) -> String {
        let data = |text: &str| {
            text.replace('%', "%25")
                .replace('\r', "%0D")
                .replace('\n', "%0A")
        };
        let command = |found: &Diagnostic| {
            let Place {
                path,
                start: (line, column),
                end: (end_line, end_column),
            } = self.place(found);
            let file = data(&path).replace(':', "%3A").replace(',', "%2C");
            let columns = if line == end_line {
                format!("col={column},endColumn={end_column}")
            } else {
                format!("endLine={end_line}")
            };
            format!(
                "::{} file={file},line={line},{columns},title={}::{}\n",
                found.severity.name(),
                found.rule,
                data(&found.whole_text())
            )
        };
        self.diagnostics().into_iter().map(command).collect()
    }

    fn sarif_result(&self, found: &Diagnostic) -> Value {
        let Place { path, start, end } = self.place(found);
        let uri = path
            .split('/')
            .map(url_encoded)
            .collect::<Vec<_>>()
            .join("/");
        json!({
            "ruleId": found.rule,
            "level": found.severity.name(),
            // In SARIF, braces mark a placeholder.
            "message": { "text": found.whole_text().replace('{', "{{").replace('}', "}}") },
            "locations": [{ "physicalLocation": {
                "artifactLocation": { "uri": if path.starts_with('/') { format!("file://{uri}") } else { uri } },
                "region": { "startLine": start.0, "startColumn": start.1, "endLine": end.0, "endColumn": end.1 },
            } }],
        })
    }

    fn place(&self, found: &Diagnostic) -> Place {
        let (span, file) = (found.span, self.file(found.span.file));
        let path = file
            .path
            .strip_prefix(".")
            .unwrap_or(&file.path)
            .to_string_lossy();
        Place {
            path: path.replace(std::path::MAIN_SEPARATOR, "/"),
            start: file.position(span.start),
            end: file.position(span.end.max(span.start)),
        }
    }
}

pub fn sarif(reports: &[Report]) -> Value {
    let results = reports.iter().flat_map(|report| {
        report
            .diagnostics()
            .into_iter()
            .map(|found| report.sarif_result(found))
    });
    let rule = |rule: Rule| {
        json!({
            "id": rule.name,
            "shortDescription": { "text": rule.summary() },
            "help": { "text": rule.summary(), "markdown": rule.explanation },
            "defaultConfiguration": { "level": if rule.is_warning() { "warning" } else { "error" } },
        })
    };
    let driver = json!({ "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION"), "rules": Rule::all().map(rule).collect::<Value>() });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "columnKind": "unicodeCodePoints", "results": results.collect::<Value>() }],
    })
}

impl Diagnostic {
    fn whole_text(&self) -> String {
        self.hint.as_ref().map_or_else(
            || self.message.clone(),
            |hint| format!("{}\nhelp: {hint}", self.message),
        )
    }
}
