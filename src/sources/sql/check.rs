//! Checks a map's statements against their databases without running them, and creates the database
//! files that are missing.
//!
//! While serving, every problem is only a warning. A missing file or a renamed table must not block
//! a reload that revokes a right.

use std::sync::Arc;

use tempfile::TempDir;

use super::{Database, Readers, run_script};
use crate::diagnostic::{Report, Severity, Span};
use crate::plan::{self, Plan};

const SCRATCH_FILE: &str = "init.db";

/// A temporary database that is used in place of a missing file. Dropping it deletes it.
pub struct ScratchFile(TempDir);

impl ScratchFile {
    /// Runs the source's `init`, which can reach no other database. Returns `None` if the file
    /// exists, or if there is no `init`.
    pub fn from_init(source: &plan::Database, address: &str) -> Result<Option<Self>, String> {
        let Some(script) = &source.init else {
            return Ok(None);
        };
        if source.folder.join(address).exists() {
            return Ok(None);
        }
        let folder = tempfile::tempdir().map_err(|error| error.to_string())?;
        run_script(&folder.path().join(SCRATCH_FILE), script)
            .map_err(|cause| init_failed(&cause))?;
        Ok(Some(Self(folder)))
    }

    pub fn address(&self) -> String {
        self.0.path().join(SCRATCH_FILE).to_string_lossy().into()
    }
}

/// Creates each missing database file that has an `init`.
pub fn create_files(plan: &Plan, databases: &[Arc<Database>], report: &mut Report) {
    for (source, database) in plan.databases.iter().zip(databases) {
        if let Some(script) = &source.init
            && let Err(cause) = database.create_if_missing(script, Readers::Umask)
        {
            report_unavailable(source, &init_failed(&cause), Severity::Warning, report);
        }
    }
}

/// Checks the statements of each database that is a file. Servers are left out, because a server
/// may take seconds to fail.
pub fn check_files(plan: &Plan, databases: &[Arc<Database>], report: &mut Report) {
    let not_created = report.spans_of(&["source-unavailable"]);
    for (index, (source, database)) in plan.databases.iter().zip(databases).enumerate() {
        if database.dialect().location().is_file() && !not_created.contains(&source.span) {
            check_database(plan, index, database, Severity::Warning, report);
        }
    }
}

/// Checks the statements of the plan's database with this index. Returns false if the database is
/// unavailable.
pub fn check_database(
    plan: &Plan,
    index: usize,
    database: &Database,
    severity: Severity,
    report: &mut Report,
) -> bool {
    let checked = check_statements(plan, index, database, severity, report);
    if let Err(cause) = &checked {
        report_unavailable(&plan.databases[index], cause, severity, report);
    }
    checked.is_ok()
}

pub fn report_unavailable(
    source: &plan::Database,
    cause: &str,
    severity: Severity,
    report: &mut Report,
) {
    let message = format!("the source `{}` is unavailable: {cause}", source.name);
    let hint = "its routes answer 503 until it is there; \
                a missing file is created only by a working `init`";
    report
        .add(severity, "source-unavailable", source.span, message)
        .hint(hint);
}

fn init_failed(cause: &str) -> String {
    format!("`init` failed: {cause}")
}

fn check_statements(
    plan: &Plan,
    index: usize,
    database: &Database,
    severity: Severity,
    report: &mut Report,
) -> Result<(), String> {
    let all: Vec<_> = plan
        .routes
        .iter()
        .flat_map(|route| route.operation().sql())
        .filter(|sql| sql.database == index)
        .collect();
    if all.is_empty() {
        return Ok(());
    }
    for (sql, errors) in all.iter().zip(database.check(&all)?) {
        for (statement, error) in sql.statements.iter().zip(errors) {
            if let Some(error) = error {
                let span = offending_word(&error, statement.span, report).unwrap_or(statement.span);
                report
                    .add(
                        severity,
                        "sql-rejected",
                        span,
                        format!("the database rejects this statement: {error}"),
                    )
                    .hint("the route answers 500 until the statement and the database agree");
            }
            // Later statements may use what this one creates, so they cannot be checked.
            if statement.changes_schema {
                break;
            }
        }
    }
    Ok(())
}

/// Finds the word of the statement that a database's message is about. It is the first word in
/// quotes, or else the last word of the message's subject.
fn offending_word(error: &str, statement: Span, report: &Report) -> Option<Span> {
    let named = match error.split(['"', '\'']).nth(1) {
        Some(quoted) => quoted.split(' ').next()?,
        None => error
            .trim_end_matches(" does not exist")
            .split('(')
            .next()?
            .rsplit(' ')
            .next()?,
    };
    let file = report.file(statement.file);
    file.find_word(statement, named)
        .or_else(|| file.find_word(statement, named.rsplit('.').next()?))
}
