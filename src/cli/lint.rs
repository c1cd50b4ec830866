//! `routegate lint`: checks maps, or explains a rule.

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::json;

use super::{CommandResult, Exit, print};
use crate::compile::{check_license, check_safeguards, compile_edited};
use crate::diagnostic::{Report, Rule, Severity, nearest, sarif};
use crate::disk::Disk;
use crate::runtime::connect;

/// Check maps and report every mistake, with no server, database or secret
///
/// Exits with 1 if there is an error. To allow one warning at one place, put
/// `# routegate-allow RULE: REASON` on its line or just above it.
#[derive(clap::Args)]
pub struct Lint {
    /// The maps to check [default: the one that -c names]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t = LintFormat::Text)]
    format: LintFormat,
    /// Exit with 1 for a warning too
    #[arg(long)]
    deny_warnings: bool,
    /// Also have each real database prepare the statements, and check `data` against its tables. No statement is run.
    /// Also start or reach each MCP server, and compare its definitions with the map
    #[arg(long)]
    connect: bool,
    /// Also warn of each tool that writes with no confirmation, approval or undo
    #[arg(long)]
    unguarded_writes: bool,
    /// Say what a rule means, and check nothing
    #[arg(long, value_name = "RULE", conflicts_with_all = ["files", "format", "deny_warnings", "connect", "unguarded_writes"])]
    explain: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LintFormat {
    Text,
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// SARIF 2.1.0
    Sarif,
}

impl Lint {
    pub fn run(mut self, map: PathBuf, map_was_named: bool) -> CommandResult {
        if let Some(rule) = &self.explain {
            return explain(rule);
        }
        if self.files.is_empty() || (map_was_named && !self.files.contains(&map)) {
            self.files.insert(0, map);
        }
        let reports: Vec<_> = self.files.iter().map(|file| self.check(file)).collect();
        let with_summary = |findings: String| format!("{findings}{}\n", summary(&reports));
        print(&match self.format {
            LintFormat::Text => with_summary(
                reports
                    .iter()
                    .map(|report| report.to_text(&io::stdout()))
                    .collect(),
            ),
            LintFormat::Github => with_summary(reports.iter().map(Report::to_github).collect()),
            LintFormat::Json => {
                let diagnostics: Vec<_> = reports.iter().flat_map(Report::to_json).collect();
                format!("{}\n", json!({ "diagnostics": diagnostics }))
            }
            LintFormat::Sarif => format!("{:#}\n", sarif(&reports)),
        })?;
        let fails = |report: &Report| {
            report.has_errors() || self.deny_warnings && !report.diagnostics().is_empty()
        };
        if reports.iter().any(fails) {
            Err(Exit::Findings)
        } else {
            Ok(())
        }
    }

    fn check(&self, map: &Path) -> Report {
        let (plan, mut report) = compile_edited(map, &mut Disk::default(), |_| {});
        if let Some(plan) = plan {
            check_license(&plan.gate, Timestamp::now(), &mut report);
            if self.unguarded_writes && !report.has_errors() {
                check_safeguards(&plan, &mut report);
            }
            if self.connect && !report.has_errors() {
                connect(&plan, &mut report);
            }
        }
        report
    }
}

fn explain(name: &str) -> CommandResult {
    let rule = Rule::named(name).ok_or_else(|| {
        let names = || Rule::all().map(|rule| rule.name);
        let advice = nearest(name, names()).map_or_else(
            || format!("the rules are {}", names().collect::<Vec<_>>().join(", ")),
            |meant| format!("did you mean `{meant}`?"),
        );
        Exit::Usage(format!("no rule is named `{name}`; {advice}"))
    })?;
    let text = rule
        .explanation
        .replace("```yaml fails", "Reported:")
        .replace("```yaml passes", "Accepted:")
        .replace("\n```", "");
    print(&format!("{} ({})\n\n{text}\n", rule.name, rule.severity()))
}

fn summary(reports: &[Report]) -> String {
    let diagnostics: Vec<_> = reports.iter().flat_map(Report::diagnostics).collect();
    if diagnostics.is_empty() {
        return "No problems found.".into();
    }
    let count_of = |severity, noun| {
        let matching = diagnostics
            .iter()
            .filter(|found| found.severity == severity);
        match matching.count() {
            1 => format!("1 {noun}"),
            count => format!("{count} {noun}s"),
        }
    };
    let errors = count_of(Severity::Error, "error");
    let warnings = count_of(Severity::Warning, "warning");
    format!("{errors}, {warnings}.")
}
