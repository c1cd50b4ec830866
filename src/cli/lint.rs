use std::io;
use std::path::PathBuf;

use serde_json::json;

use super::{Exit, Format, Outcome, print};
use crate::compile::compile;
use crate::diagnostic::{Report, Severity};
use crate::runtime::Disk;

/// Check maps and report every mistake, with no server, database or secret
///
/// Exits with 1 if there is an error. Warnings alone exit with 0.
#[derive(clap::Args)]
pub struct Lint {
    /// The maps to check [default: the one that -c names]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// How to print the findings
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

impl Lint {
    pub fn run(mut self, map: PathBuf, map_was_named: bool) -> Outcome {
        if self.files.is_empty() || (map_was_named && !self.files.contains(&map)) {
            self.files.insert(0, map);
        }
        let reports: Vec<_> = self.files.iter().map(|file| compile(file, &mut Disk::default()).1).collect();
        print(&match self.format {
            Format::Text => {
                let findings: String = reports.iter().map(|report| report.to_text(&io::stdout())).collect();
                format!("{findings}{}\n", summary(&reports))
            }
            Format::Json => {
                let diagnostics: Vec<_> = reports.iter().flat_map(Report::to_json).collect();
                format!("{}\n", json!({ "diagnostics": diagnostics }))
            }
        })?;
        if reports.iter().any(Report::has_errors) { Err(Exit::Findings) } else { Ok(()) }
    }
}

fn summary(reports: &[Report]) -> String {
    let diagnostics: Vec<_> = reports.iter().flat_map(Report::diagnostics).collect();
    let counted = |severity, noun| match diagnostics.iter().filter(|found| found.severity == severity).count() {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    };
    match diagnostics.is_empty() {
        true => "No problems found.".into(),
        false => format!("{}, {}.", counted(Severity::Error, "error"), counted(Severity::Warning, "warning")),
    }
}
