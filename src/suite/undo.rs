//! The step `undo`, which takes back the latest write of a test as `routegate undo --call` does.

use serde_json::Value;

use super::compare::Mismatch;
use crate::call::{Argument, ArgumentValue, CallResult, Failure, Reply};
use crate::diagnostic::Span;
use crate::pipeline::{self, Context};
use crate::plan::UndoMethod;
use crate::store::{Filter, Record, WriteOutcome};
use crate::writes::undo::report::SKIP;

const MAX_WRITES: usize = 10_000;

/// The outer error is a mistake in the test. A call that is skipped fails with `CONFLICT`.
pub async fn run(
    cx: &mut Context<'_>,
    span: Span,
) -> Result<Result<CallResult, Failure>, Mismatch> {
    let filter = Filter {
        only_writes: true,
        ..Filter::default()
    };
    let store = cx.snapshot.state.store();
    let records = match store.latest_records(&filter, MAX_WRITES, |it| it).await {
        Ok(records) => records,
        Err(failure) => return Ok(Err(failure)),
    };
    let Some(id) = latest_write(&records) else {
        let message = "no earlier step has made a write that is left to undo";
        return Err(Mismatch::new(
            span,
            message.into(),
            "put it after a call that writes",
        ));
    };
    Ok(undo(cx, id).await.map(CallResult::Done))
}

/// Returns the latest write that may have changed a source, and that no undo has taken back.
fn latest_write(records: &[Record]) -> Option<&str> {
    let mut undone = Vec::new();
    for record in records {
        if !record
            .write_outcome
            .is_some_and(WriteOutcome::may_have_changed_data)
        {
            continue;
        }
        if record.is_undo() {
            undone.push(record.to_json()["arguments"]["call"].take());
        } else if record.reversal != Some(UndoMethod::NotNeeded)
            && !undone.iter().any(|id| *id == record.id)
        {
            return Some(&record.id);
        }
    }
    None
}

async fn undo(cx: &mut Context<'_>, id: &str) -> Result<Reply, Failure> {
    let plan = &cx.snapshot.plan;
    cx.record.caller = Some(plan.operator.clone());
    let route = plan.route(plan.undo.ok_or(Failure::NoRoute)?);
    let arguments = [("call", id.into()), ("apply", true.into())].map(|(name, value)| Argument {
        name: name.into(),
        location: None,
        value: ArgumentValue::Json(value),
    });
    let result = pipeline::run(cx, route, async |_| Ok(arguments.into())).await?;
    let CallResult::Done(reply) = result else {
        return Err(Failure::nobody_to_ask());
    };
    let report: Value = serde_json::from_slice(&reply.body).map_err(Failure::internal)?;
    let row = &report["rows"][0];
    if row["action"] == SKIP {
        return Err(Failure::NotUndone(
            row["reason"].as_str().unwrap_or_default().into(),
        ));
    }
    Ok(reply)
}
