//! The `sql` handler, which runs a route's statements on its database.

mod bookmark;
#[cfg(any(fuzzing, test))]
pub mod fuzz;
mod page;

use std::sync::Arc;

use super::{Call, Effect, HandlerOutput};
use crate::call::{Advice, Args, Failure, Problem, Reply, Truncation, WriteEvidence};
use crate::plan::{MAX_ROWS, Shape, SlotKind, Sql};
use crate::sources::sql::{Job, QueryResult, Role, SqlAuthor};

/// The maximum total number of items in the arrays that one statement expands. It is safely below
/// SQLite's limit of 32,766 parameters.
const MAX_LIST_ITEMS: usize = 30_000;

pub async fn run(sql: &Arc<Sql>, call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    let job = Job {
        enough_bytes: call.enough_bytes(),
        ..job(sql, call.args.clone(), call)?
    };
    if let Some(page) = &call.route.page {
        // This future is boxed, so that the future of other reads stays small.
        return Box::pin(page::read(page, job, call)).await;
    }
    let max_rows = job.max_rows;
    let (result, transaction) = call.run_sql(job).await?;
    Ok(HandlerOutput {
        reply: reply(sql, result, max_rows, call),
        effect: transaction.map_or(Effect::None, Effect::Uncommitted),
        cursors: None,
    })
}

/// Returns the job that runs the statements with these values, within the call's limits.
pub(super) fn job(sql: &Arc<Sql>, args: Args, call: &Call) -> Result<Job, Failure> {
    check_list_sizes(sql, &args)?;
    let limit = match sql.shape {
        Shape::Rows { limit: Some(index) } => args[index]
            .as_u64()
            .and_then(|limit| usize::try_from(limit).ok()),
        _ => None,
    };
    let database = &call.snapshot.databases[sql.database];
    Ok(Job {
        sql: sql.with_filters_decided(&args, database.dialect()),
        args,
        role: if call.route.writes {
            Role::Writer
        } else {
            Role::Reader
        },
        author: SqlAuthor::Map,
        max_rows: limit.unwrap_or(MAX_ROWS),
        max_bytes: call.limits.max_response,
        enough_bytes: None,
        deadline: call.deadline,
        memory: call.memory.clone(),
    })
}

pub(super) fn reply(sql: &Sql, result: QueryResult, max_rows: usize, call: &Call) -> Reply {
    let truncation = result.truncated.then(|| {
        if call.route.writes {
            return Truncation::to_rows(max_rows, Advice::DoNotRepeat);
        }
        Truncation::First {
            rows: max_rows,
            can_raise: max_rows < MAX_ROWS,
        }
    });
    let changed_rows = changed_rows(sql, &result.affected);
    Reply {
        truncation,
        summary: summary(&changed_rows),
        changed_rows,
        evidence: WriteEvidence {
            has_uncounted_write: call.route.writes && sql.may_write_uncounted(),
            ..WriteEvidence::default()
        },
        ..Reply::json(result.json)
    }
}

fn changed_rows(sql: &Sql, affected: &[u64]) -> Vec<(String, u64)> {
    sql.statements
        .iter()
        .filter(|statement| !statement.only_queries)
        .zip(affected)
        .filter_map(|(statement, count)| Some((statement.target.clone()?, *count)))
        .collect()
}

/// Describes a write for the journal, such as `rows changed: 1 in orders, 3 in order_lines`.
fn summary(changed_rows: &[(String, u64)]) -> Option<String> {
    changed_rows
        .iter()
        .map(|(table, count)| format!("{count} in {table}"))
        .reduce(|all, next| format!("{all}, {next}"))
        .map(|all| format!("rows changed: {all}"))
}

fn check_list_sizes(sql: &Sql, args: &Args) -> Result<(), Failure> {
    for statement in &sql.statements {
        let mut remaining = MAX_LIST_ITEMS;
        for slot in statement
            .slots
            .iter()
            .filter(|slot| slot.kind == SlotKind::List)
        {
            let items = args[slot.param].as_array().map_or(0, Vec::len);
            let too_many = || Problem::Items {
                sign: "<=",
                limit: remaining as u64,
            };
            remaining = remaining
                .checked_sub(items)
                .ok_or_else(|| Failure::invalid(&slot.name, too_many()))?;
        }
    }
    Ok(())
}
