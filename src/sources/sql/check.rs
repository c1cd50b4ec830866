//! Checks a map's statements against their databases without running them, and creates the database
//! files that are missing.
//!
//! While serving, every problem is only a warning. A missing file or a renamed table must not block
//! a reload that revokes a right.

use std::sync::Arc;

use tempfile::TempDir;

use super::{Database, Readers, page, run_script};
use crate::diagnostic::{Report, Severity, Span};
use crate::dialect::Seek;
use crate::plan::{self, Page, Plan, Sql};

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
        .flat_map(|route| route.sql())
        .filter(|sql| sql.database == index)
        .collect();
    if all.is_empty() {
        return Ok(());
    }
    let mut accepted = Vec::new();
    for (sql, errors) in all.iter().zip(database.check(&all)?) {
        if errors.iter().all(Option::is_none) {
            accepted.push(Arc::as_ptr(sql));
        }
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
    for route in &plan.routes {
        if let (Some(page), [sql]) = (&route.page, &route.operation().sql()[..])
            && accepted.contains(&Arc::as_ptr(sql))
            && !sql
                .statements
                .iter()
                .any(|statement| statement.changes_schema)
            && let Some(error) = page_error(page, sql, route.params.len(), database)?
        {
            let span = offending_word(&error, page.span, report).unwrap_or(page.span);
            let message = format!("the database cannot read these pages: {error}");
            let hint = "`key` and `sort` name columns of the result, \
                        and each column of the result needs a name of its own";
            report
                .add(severity, "sql-rejected", span, message)
                .hint(hint);
        }
    }
    Ok(())
}

/// Returns the database's error, if any, for a query that sorts by every column that `page` names.
fn page_error(
    page: &Page,
    sql: &Sql,
    arguments: usize,
    database: &Database,
) -> Result<Option<String>, String> {
    let mut order = page.ascending(None);
    order.columns.extend(page.sort.iter().map(String::as_str));
    let query = page::query(&order, Seek::First, 1, database.dialect());
    let paged = page::wrap(sql, &query, database.dialect(), &mut vec![None; arguments]);
    let errors = database.check(&[&Arc::new(paged)])?;
    Ok(errors.into_iter().flatten().flatten().next())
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
