//! Asks each database about the map's statements, and runs none of them.

use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use crate::diagnostic::{Report, Severity, Span};
use crate::objects::sql::check;
use crate::plan::{Database, Engine, Plan};
use crate::sources::sql::{self, sqlite};
use crate::sources::{Binding, variable};

const PATIENCE: Duration = Duration::from_secs(60);
const SCRATCH_FILE: &str = "init.db";

/// Creates each missing SQLite file that has an `init`.
///
/// Here and in [`files`], all is only a warning: a file that is missing or a table that was renamed must not hold
/// back a reload that takes somebody's right away.
pub fn create_files(plan: &Plan, databases: &[Arc<sql::Database>], report: &mut Report) {
    for (source, database) in plan.databases.iter().zip(databases) {
        if let Err(cause) = create(source, database) {
            unavailable(source, &cause, Severity::Warning, report);
        }
    }
}

/// Asks each SQLite file. Servers are not asked, since one may take seconds to fail.
pub fn files(plan: &Plan, databases: &[Arc<sql::Database>], report: &mut Report) {
    let not_created = report.spans_of(&["source-unavailable"]);
    for (index, (source, database)) in plan.databases.iter().zip(databases).enumerate() {
        if source.engine == Engine::Sqlite && !not_created.contains(&source.span) {
            inspect(plan, index, database, Severity::Warning, report);
        }
    }
}

/// For `lint --connect`, where every objection is an error. It creates no file but in a temporary folder.
pub fn connect(plan: &Plan, report: &mut Report) {
    for (index, source) in plan.databases.iter().enumerate() {
        let mut binding = Binding {
            name: &source.name,
            report,
        };
        let Some(mut address) =
            binding.expanded(&source.address, source.address.expand_url(variable))
        else {
            continue;
        };
        let scratch = match rehearse_init(source, &address) {
            Ok(scratch) => scratch,
            Err(cause) => {
                unavailable(source, &cause, Severity::Error, report);
                continue;
            }
        };
        if let Some(scratch) = &scratch {
            address = scratch.path().join(SCRATCH_FILE).to_string_lossy().into();
        }
        let database = sql::Database::new(&source.name, source.engine, &address, &source.folder);
        let Some(database) = binding.usable(source.address.span, database) else {
            continue;
        };
        if inspect(plan, index, &database, Severity::Error, report)
            && let Some(data) = plan.data.as_ref().filter(|data| data.database == index)
        {
            check::lint(data, &database, PATIENCE, report);
        }
        database.close();
    }
}

/// False if the database cannot be asked.
fn inspect(
    plan: &Plan,
    index: usize,
    database: &sql::Database,
    severity: Severity,
    report: &mut Report,
) -> bool {
    let source = &plan.databases[index];
    let asked = check(plan, index, database, severity, report);
    asked
        .inspect_err(|cause| unavailable(source, cause, severity, report))
        .is_ok()
}

fn unavailable(source: &Database, cause: &str, severity: Severity, report: &mut Report) {
    report
        .add(
            severity,
            "source-unavailable",
            source.span,
            format!("the source `{}` is unavailable: {cause}", source.name),
        )
        .hint("its routes answer 503 until it is there; a missing file is created only by a working `init`");
}

/// The folder of what `init` would make of a missing file. The script can reach no other database.
fn rehearse_init(source: &Database, address: &str) -> Result<Option<TempDir>, String> {
    let Some(script) = source
        .init
        .as_ref()
        .filter(|_| !source.folder.join(address).exists())
    else {
        return Ok(None);
    };
    let scratch = tempfile::tempdir().map_err(|error| error.to_string())?;
    sqlite::run_script(&scratch.path().join(SCRATCH_FILE), script)
        .map_err(|cause| format!("`init` failed: {cause}"))?;
    Ok(Some(scratch))
}

fn create(source: &Database, database: &sql::Database) -> Result<(), String> {
    let (Some(script), sql::Database::Sqlite(file)) = (&source.init, database) else {
        return Ok(());
    };
    file.create(script, sqlite::Readers::Usual)
        .map_err(|cause| format!("`init` failed: {cause}"))
}

fn check(
    plan: &Plan,
    index: usize,
    database: &sql::Database,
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
    for (sql, objections) in all.iter().zip(database.check(&all)?) {
        for (statement, objection) in sql.statements.iter().zip(objections) {
            if let Some(objection) = objection {
                let span = culprit(&objection, statement.span, report).unwrap_or(statement.span);
                report
                    .add(
                        severity,
                        "sql-rejected",
                        span,
                        format!("the database rejects this statement: {objection}"),
                    )
                    .hint("the route answers 500 until the statement and the database agree");
            }
            // Those after it may use what it makes.
            if statement.changes_schema {
                break;
            }
        }
    }
    Ok(())
}

/// The word that a database's message names: the first in quotes, or else the one that its phrase points at.
fn culprit(objection: &str, statement: Span, report: &Report) -> Option<Span> {
    let named = match objection.split(['"', '\'']).nth(1) {
        Some(quoted) => quoted.split(' ').next()?,
        None => objection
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
