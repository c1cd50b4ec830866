//! Describes the calls that only the journal knows of. Undo cannot take them back, so a person must.

use serde_json::Value;

use super::report::{SKIP, call_row};
use crate::call::{Failure, Language, phrase};
use crate::plan::{Plan, Route, UndoMethod};
use crate::store::{Filter, OK, PENDING, Record, Store, WriteOutcome};

/// Returns the records of the writes by `user` that may have been made, and that have no versions.
pub async fn unversioned_writes(
    journal: &Store,
    plan: &Plan,
    user: &str,
    since: i64,
) -> Result<Vec<Record>, Failure> {
    let filter = Filter {
        user: Some(user.into()),
        since,
        only_writes: true,
        ..Filter::default()
    };
    let is_unversioned = |record: &&Record| {
        let method = undo_method(record, plan);
        record
            .write_outcome
            .is_some_and(WriteOutcome::may_have_changed_data)
            && !matches!(method, UndoMethod::Versions | UndoMethod::NotNeeded)
    };
    let mut records = Vec::new();
    let mut page = journal.records(&filter, None).await?;
    while !page.is_empty() {
        records.extend(page.iter().filter(is_unversioned).cloned());
        page = journal.records(&filter, page.last()).await?;
    }
    Ok(records)
}

/// Returns the row of a write that has left nothing to be undone from, in a list of a user's writes.
pub fn listed_row(record: &Record, plan: &Plan) -> Value {
    let mut row = explain(record, plan);
    // An id would suggest that `--call` can do more about it.
    if let (UndoMethod::Manual, Some(row)) = (undo_method(record, plan), row.as_object_mut()) {
        row.shift_remove("call");
    }
    row
}

/// A record of an earlier format does not store how its write is undone. The current map then
/// decides, if it still has the route.
pub fn undo_method(record: &Record, plan: &Plan) -> UndoMethod {
    if let Some(method) = record.reversal {
        return method;
    }
    match plan.routes.iter().find(|route| route.key == record.route) {
        Some(route) => route.undo_method(plan),
        None => UndoMethod::Manual,
    }
}

/// Returns the row that says why a call for which nothing else was found is not undone.
pub fn explain(record: &Record, plan: &Plan) -> Value {
    let language = plan.project.language;
    let reason = match record.write_outcome {
        None => phrase!(
            language,
            "It is a read, so there is nothing to undo.",
            "Это чтение, и отменять нечего."
        ),
        Some(WriteOutcome::NotMade) => phrase!(
            language,
            "It wrote nothing, so there is nothing to undo.",
            "Вызов ничего не записал, и отменять нечего."
        ),
        Some(WriteOutcome::Replayed) => phrase!(
            language,
            "It only repeated the answer of an earlier call. Undo that call.",
            "Вызов лишь повторил ответ на более ранний вызов. Отмените тот вызов."
        ),
        Some(WriteOutcome::Made | WriteOutcome::Unknown) => {
            let advice = advice(record, plan);
            if record.outcome == OK {
                advice
            } else {
                format!("{}. {advice}", record.outcome)
            }
        }
    };
    skipped_row(record, reason)
}

/// If the call was held for approval, or has decided a request, returns the row that says under
/// which id the request has run.
pub async fn explain_request(
    record: &Record,
    plan: &Plan,
    store: &Store,
) -> Result<Option<Value>, Failure> {
    let Some(id) = request_of(record, plan) else {
        return Ok(None);
    };
    let language = plan.project.language;
    let reason = match store
        .request(id)
        .await?
        .filter(|it| it.unreadable.is_none())
    {
        Some(request) => match (&request.call_id, request.status.name()) {
            (Some(call), _) => phrase!(
                language,
                "Its request {id} ran as call {call}. Undo that call.",
                "Его заявка {id} выполнялась как вызов {call}. Отмените тот вызов."
            ),
            (None, status) => phrase!(
                language,
                "Its request {id} has not run ({status}), so there is nothing to undo.",
                "Его заявка {id} не выполнялась ({status}), и отменять нечего."
            ),
        },
        None => phrase!(
            language,
            "Its request {id} is gone or cannot be read. If it ran, undo the call whose comment in the journal names that request and its approver.",
            "Его заявка {id} удалена или не читается. Если она выполнялась, отмените вызов, у которого в журнале названы эта заявка и согласовавший."
        ),
    };
    Ok(Some(skipped_row(record, reason)))
}

/// The journal has the request's id only in the comment. That ends with it for a held call, and is
/// `request ID: STATUS` for a decision.
fn request_of<'a>(record: &'a Record, plan: &Plan) -> Option<&'a str> {
    let comment = record.comment.as_deref()?;
    if record.outcome == PENDING {
        return comment.trim_end_matches('.').rsplit(' ').next();
    }
    let mut routes = plan.routes.iter();
    routes
        .find(|route| route.key == record.route)?
        .request_task()?;
    Some(comment.strip_prefix("request ")?.split_once(':')?.0)
}

pub fn skipped_row(record: &Record, reason: String) -> Value {
    let mut row = call_row(&record.id, record.time, &record.event, SKIP, Some(reason));
    row["object"] = record.subject.clone().into();
    row["write_outcome"] = record.write_outcome.map(WriteOutcome::name).into();
    row
}

fn advice(record: &Record, plan: &Plan) -> String {
    let language = plan.project.language;
    let still_records = || {
        plan.own_route(&record.route)
            .and_then(Route::undo_tables)
            .is_some()
    };
    let is_made = record.write_outcome == Some(WriteOutcome::Made);
    match undo_method(record, plan) {
        UndoMethod::NotNeeded => changed_nothing(language),
        UndoMethod::Versions if record.is_undo() => phrase!(
            language,
            "It is an undo, and cannot be undone itself.",
            "Это отмена, и её саму отменить нельзя."
        ),
        UndoMethod::Versions => phrase!(
            language,
            "The journal does not tell which version it made. Undo by user and time to take it back.",
            "Из журнала не видно, какую версию он создал. Отмените записи по пользователю и времени."
        ),
        UndoMethod::Manual if is_made => phrase!(
            language,
            "It has no versions: take it back by hand.",
            "У неё нет версий: отмените её вручную."
        ),
        UndoMethod::Manual => phrase!(
            language,
            "It may have been made, and has no versions: check, and take it back by hand.",
            "Она могла быть выполнена, и у неё нет версий: проверьте это и отмените её вручную."
        ),
        UndoMethod::Tables if !still_records() && !is_made => phrase!(
            language,
            "It may have been made, and the map no longer has its route, with `undo: {{ tables }}`: check, and take it back by hand.",
            "Вызов мог быть выполнен, а в карте больше нет его маршрута с `undo: {{ tables }}`: проверьте это и отмените его вручную."
        ),
        // Its database may not have been searched, so the call may even be undone already.
        UndoMethod::Tables if !still_records() => phrase!(
            language,
            "The map no longer has its route, with `undo: {{ tables }}`. Put that back, and try again.",
            "В карте больше нет его маршрута с `undo: {{ tables }}`. Верните его и повторите."
        ),
        UndoMethod::Tables | UndoMethod::Handler => missing_record(is_made, language),
    }
}

/// Returns the advice for a call of a route with `undo` that has left nothing to be undone from.
pub fn missing_record(is_made: bool, language: Language) -> String {
    if is_made {
        phrase!(
            language,
            "It was made, but the record that its undo needs is missing: take it back by hand.",
            "Вызов выполнен, но нет записи, нужной для его отмены: отмените его вручную."
        )
    } else {
        phrase!(
            language,
            "It may have been made, and has no record for its undo: check, and take it back by hand.",
            "Вызов мог быть выполнен, и записи для его отмены нет: проверьте это и отмените его вручную."
        )
    }
}

pub fn changed_nothing(language: Language) -> String {
    phrase!(
        language,
        "It changed nothing at any source, so there is nothing to undo.",
        "Вызов ничего не изменил в источниках, и отменять нечего."
    )
}

pub fn already_undone(language: Language) -> String {
    phrase!(
        language,
        "It has already been undone.",
        "Вызов уже отменён."
    )
}
