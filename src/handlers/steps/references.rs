//! Binds a statement's `:step.member` to the results of earlier steps.

use std::sync::Arc;

use serde_json::Value;

use crate::call::{Args, Failure, Variables};
use crate::plan::{LATEST_RESULT, Scalar, Sql};

/// Returns the SQL to run, and the values of its slots.
pub fn bind(
    sql: &Arc<Sql>,
    args: &Args,
    variables: &Variables,
) -> Result<(Arc<Sql>, Args), Failure> {
    let mut values: Vec<_> = args.iter().cloned().map(Some).collect();
    let mut decimals = Vec::new();
    for slot in sql.statements.iter().flat_map(|statement| &statement.slots) {
        let Some((step, members)) = slot.reference() else {
            continue;
        };
        let result = match step {
            LATEST_RESULT => variables.result.as_ref(),
            id => variables.steps.get(id),
        };
        if values.len() <= slot.param {
            values.resize(slot.param + 1, None);
        }
        // A step that `when` has skipped gives NULL.
        values[slot.param] = result.map(|it| member(&it.value, members)).transpose()?;
        if result.is_some_and(|result| result.decimals.iter().any(|column| column == members)) {
            decimals.push(slot.param);
        }
    }
    let mut sql = sql.clone();
    if !decimals.is_empty() {
        let statements = &mut Arc::make_mut(&mut sql).statements;
        let slots = statements.iter_mut().flat_map(|it| &mut it.slots);
        for slot in slots.filter(|slot| decimals.contains(&slot.param)) {
            slot.declared = Some(Scalar::Decimal);
        }
    }
    Ok((sql, values.into_iter().collect()))
}

/// A missing member fails, because a misspelt column must not be written as NULL.
fn member(result: &Value, path: &str) -> Result<Value, Failure> {
    let found = path.split('.').try_fold(result, Value::get);
    let missing = || Failure::internal(format!("an earlier step's result has no `{path}`"));
    found.cloned().ok_or_else(missing)
}
