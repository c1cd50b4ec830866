//! Lists the writes that have no versions. Undo cannot revert them, so the operator must.

use serde_json::{Value, json};

use super::report::SKIP;
use crate::call::{Failure, Language, phrase};
use crate::plan::{Plan, UndoMethod};
use crate::store::{Filter, OK, Record, Store, WriteOutcome, iso_time};

/// Returns a row of the report for each such write in the journal.
pub async fn list_unversioned_writes(
    journal: &Store,
    plan: &Plan,
    user: &str,
    since: i64,
) -> Result<Vec<Value>, Failure> {
    let filter = Filter {
        user: Some(user.into()),
        since,
        only_writes: true,
        ..Filter::default()
    };
    let mut rows = Vec::new();
    let mut page = journal.records(&filter, None).await?;
    while !page.is_empty() {
        for record in &page {
            let may_have_changed_data = record
                .write_outcome
                .is_some_and(WriteOutcome::may_have_changed_data);
            if may_have_changed_data && undo_method(record, plan) == UndoMethod::Manual {
                rows.push(report_row(record, plan.project.language));
            }
        }
        page = journal.records(&filter, page.last()).await?;
    }
    Ok(rows)
}

/// A record of an earlier format does not store how its write is undone. The current map then
/// decides, if it still has the route.
fn undo_method(record: &Record, plan: &Plan) -> UndoMethod {
    if let Some(method) = record.reversal {
        return method;
    }
    match plan.routes.iter().find(|route| route.key == record.route) {
        Some(route) => route.undo_method(plan),
        None => UndoMethod::Manual,
    }
}

fn report_row(record: &Record, language: Language) -> Value {
    let advice = if record.write_outcome == Some(WriteOutcome::Made) {
        phrase!(
            language,
            "It has no versions: take it back by hand.",
            "У неё нет версий: отмените её вручную."
        )
    } else {
        phrase!(
            language,
            "It may have been made, and has no versions: check, and take it back by hand.",
            "Она могла быть выполнена, и у неё нет версий: проверьте это и отмените её вручную."
        )
    };
    let reason = if record.outcome == OK {
        advice
    } else {
        format!("{}. {advice}", record.outcome)
    };
    json!({
        "time": iso_time(record.time),
        "event": record.event,
        "object": record.subject,
        "action": SKIP,
        "reason": reason,
        "write_outcome": record.write_outcome.map(WriteOutcome::name),
    })
}
