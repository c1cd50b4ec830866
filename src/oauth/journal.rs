//! The journal's records of sign-ins and grants.

use serde_json::json;

use super::sign_in::ClientRequest;
use crate::call::{Failure, SignInProblem};
use crate::pipeline::{Context, RecordedOutcome};
use crate::plan::UndoMethod;
use crate::store::{Grant, Record, WriteOutcome};

/// Returns `None` if the journal is off.
pub fn new_grant(cx: &Context, grant: &Grant) -> Option<Record> {
    let arguments = json!({
        "id": grant.id,
        "client_id": grant.client_id,
        "redirect_uri": grant.redirect_uri,
        "read_only": grant.is_read_only(),
    });
    let record = Record {
        arguments: Some(arguments.to_string()),
        ..of_grant(cx, "grant create", grant)?
    };
    Some(RecordedOutcome::OK.conclude(record, Some(grant.description())))
}

/// Returns `None` if the journal is off.
pub fn ended_grant(cx: &Context, grant: &Grant, why: String, is_warning: bool) -> Option<Record> {
    let record = Record {
        arguments: Some(json!({ "id": grant.id }).to_string()),
        ..of_grant(cx, "grant revoke", grant)?
    };
    let mut record = RecordedOutcome::OK.conclude(record, Some(why));
    if is_warning {
        record.level = "warning".into();
    }
    Some(record)
}

/// The name that was typed is left out, because it may be a password in the wrong field.
pub fn refused_sign_in(cx: &Context, request: &ClientRequest, why: String) {
    let Some(record) = cx.record.record_of_event("sign-in") else {
        return;
    };
    let record = Record {
        client: Some(request.client_name.clone()),
        ..record
    };
    let outcome = RecordedOutcome::of(&Failure::Unauthorized(SignInProblem::WrongPassword));
    cx.snapshot
        .state
        .journal
        .push(outcome.conclude(record, Some(why)));
}

fn of_grant(cx: &Context, event: &str, grant: &Grant) -> Option<Record> {
    Some(Record {
        caller: Some(grant.caller.clone()),
        client: Some(grant.client_label()),
        writes: 1,
        write_outcome: Some(WriteOutcome::Made),
        reversal: Some(UndoMethod::NotNeeded),
        ..cx.record.record_of_event(event)?
    })
}
