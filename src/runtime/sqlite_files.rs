//! Creates each missing SQLite file, and asks it about its statements.
//!
//! What a database says is only ever a warning: a file that is missing or a table that was
//! renamed must not hold back a reload that takes somebody's right away. Servers are not asked at
//! all, since one may take seconds to fail.

use std::sync::Arc;

use crate::backends::{self, sqlite};
use crate::diagnostic::Report;
use crate::plan::{Database, Handler, Plan, Statement};

pub fn inspect(plan: &Plan, databases: &[Arc<backends::Database>], report: &mut Report) {
    for (index, (source, database)) in plan.databases.iter().zip(databases).enumerate() {
        if let backends::Database::Sqlite(file) = &**database
            && let Err(cause) = create(source, file).and_then(|()| check(&statements_on(plan, index), file, report))
        {
            report
                .warning(
                    "source-unavailable",
                    source.span,
                    format!("the source `{}` is unavailable: {cause}", source.name),
                )
                .hint("its routes answer 503 until it is there; a missing file is created only by a working `init`");
        }
    }
}

fn create(source: &Database, database: &sqlite::Database) -> Result<(), String> {
    let Some(script) = &source.init else { return Ok(()) };
    database.create(script, sqlite::Readers::Usual).map_err(|cause| format!("`init` failed: {cause}"))
}

fn statements_on(plan: &Plan, database: usize) -> Vec<&Statement> {
    let handlers = plan.routes.iter().filter_map(|route| match &route.handler {
        Handler::Sql(sql) if sql.database == database => Some(sql),
        _ => None,
    });
    handlers.flat_map(|sql| &sql.statements).collect()
}

fn check(statements: &[&Statement], database: &sqlite::Database, report: &mut Report) -> Result<(), String> {
    let objections = database.check(statements.iter().map(|statement| statement.text.as_str()))?;
    for (statement, objection) in statements.iter().zip(objections) {
        if let Some(objection) = objection {
            report
                .warning("sql-rejected", statement.span, format!("the database rejects this statement: {objection}"))
                .hint("the route answers 500 until the statement and the database agree");
        }
    }
    Ok(())
}
