//! Checks each route's `undo: { tables }` against its database, for `lint --connect`.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use super::{RowUndo, recording, referrers};
use crate::call::Failure;
use crate::diagnostic::{Report, Spanned};
use crate::dialect::lex::lex;
use crate::dialect::{Dialect, Reference, TableShape};
use crate::plan::{Deadline, Plan, Route, UndoTables};
use crate::sources::BACKGROUND;
use crate::sources::sql::{Database, Role};

const TIMEOUT: Duration = Duration::from_secs(60);

/// Checks the routes that record rows in the plan's database with this index. It begins to record
/// as a call would, and rolls that back.
pub fn lint(plan: &Plan, index: usize, database: &Database, report: &mut Report) {
    let mut checked = HashSet::new();
    let mut unusable = HashSet::new();
    for table in plan.recorded_tables(index) {
        if checked.insert(table.as_str())
            && let Err(failure) = BACKGROUND.block_on(try_to_record(table, database))
        {
            unusable.insert(table.as_str());
            report_unusable(table, &failure, report);
        }
    }
    for route in &plan.routes {
        if let Some(undo) = route.undo_tables()
            && undo.database == index
            && undo
                .tables
                .iter()
                .all(|table| !unusable.contains(table.as_str()))
            && may_delete(route, database.dialect())
        {
            match BACKGROUND.block_on(unlisted_children(undo, database)) {
                Ok(children) => warn_of_cascades(undo, &children, report),
                Err(failure) => report_unusable(&undo.tables[0], &failure, report),
            }
        }
    }
}

async fn try_to_record(table: &str, database: &Database) -> Result<(), Failure> {
    let deadline = Deadline::after(TIMEOUT);
    let begun = recording::begin(database, vec![table.into()], deadline).await;
    begun.map(drop)
}

async fn unlisted_children(undo: &UndoTables, database: &Database) -> Result<Vec<String>, Failure> {
    let deadline = Deadline::after(TIMEOUT);
    let Some(mut rows) = RowUndo::new(database, Role::Reader, deadline) else {
        return Ok(Vec::new());
    };
    let mut transaction = database.begin(Role::Reader, deadline).await?;
    let acts = |reference: &Reference, listed: &[Arc<TableShape>]| {
        reference.acts_on_delete && listed.iter().any(|table| table.ids.contains(&reference.to))
    };
    referrers::unlisted_children(&mut rows.session(&mut transaction), &undo.names(), acts).await
}

/// A query or a procedure may delete through a function. The database's triggers are not read.
fn may_delete(route: &Route, dialect: &dyn Dialect) -> bool {
    let all = route.operation().sql();
    let mut statements = all.iter().flat_map(|sql| &sql.statements);
    let only_calls = statements
        .clone()
        .all(|statement| statement.target.is_none());
    only_calls
        || statements.any(|statement| {
            let lexemes = lex(&statement.text, dialect).map(|lexed| lexed.lexemes);
            let mut lexemes = lexemes.iter().flatten();
            lexemes.any(|lexeme| lexeme.is_any(&["DELETE", "REPLACE", "CALL"]))
        })
}

fn report_unusable(table: &Spanned<String>, failure: &Failure, report: &mut Report) {
    let cause = failure.for_operator();
    let message = format!("this table's rows cannot be recorded: {cause}");
    report
        .error("unrecordable-table", table.span, message)
        .hint("the route answers 503 and writes nothing until they can be");
}

fn warn_of_cascades(undo: &UndoTables, children: &[String], report: &mut Report) {
    for child in children {
        let message = format!("a delete here also changes `{child}`, which `tables` does not list");
        report
            .warning("unrecorded-cascade", undo.tables[0].span, message)
            .hint(format!(
                "add `{child}`, or undo will not bring its rows back"
            ));
    }
}
