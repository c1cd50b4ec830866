//! Binds a plan's sources to databases.
//!
//! What a database says is only ever a warning: a file that is missing or a table that was
//! renamed must not hold back a reload that takes somebody's right away.

use std::path::PathBuf;
use std::sync::Arc;

use super::{State, variable};
use crate::backends::sqlite::Database;
use crate::diagnostic::Report;
use crate::plan::{Handler, Plan, Source, Statement};

/// The file of each source, unless a variable is missing.
pub fn locate(plan: &Plan, report: &mut Report) -> Option<Vec<PathBuf>> {
    let locate = |source: &Source| match source.file.expand(variable) {
        Ok(file) => {
            let path = source.folder.join(file);
            Some(std::path::absolute(&path).unwrap_or(path))
        }
        Err(unset) => {
            report
                .error(
                    "unset-variable",
                    source.file.span,
                    format!("the source `{}` needs `{unset}`, which is not set", source.name),
                )
                .hint(format!("set it, or give a default: ${{{unset}:-value}}"));
            None
        }
    };
    plan.sources.iter().map(locate).collect::<Vec<_>>().into_iter().collect()
}

pub fn open(plan: &Plan, paths: Vec<PathBuf>, state: &State, report: &mut Report) -> Vec<Arc<Database>> {
    let open = |(index, (source, path)): (usize, (&Source, PathBuf))| {
        let database = state.database(&source.name, path);
        if let Err(cause) =
            create(source, &database).and_then(|()| check(&statements_on(plan, index), &database, report))
        {
            report
                .warning(
                    "source-unavailable",
                    source.span,
                    format!("the source `{}` is unavailable: {cause}", source.name),
                )
                .hint("its routes answer 503 until it is there; a missing file is created only by a working `init`");
        }
        database
    };
    plan.sources.iter().zip(paths).enumerate().map(open).collect()
}

fn create(source: &Source, database: &Database) -> Result<(), String> {
    let Some(script) = &source.init else { return Ok(()) };
    database.create(script).map_err(|cause| format!("`init` failed: {cause}"))
}

fn statements_on(plan: &Plan, source: usize) -> Vec<&Statement> {
    let handlers = plan.routes.iter().filter_map(|route| match &route.handler {
        Handler::Sql(sql) if sql.source == source => Some(sql),
        _ => None,
    });
    handlers.flat_map(|sql| &sql.statements).collect()
}

fn check(statements: &[&Statement], database: &Database, report: &mut Report) -> Result<(), String> {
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
