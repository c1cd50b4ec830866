//! Decides the outcome of a write. The journal, the cache and idempotency keys all follow this one
//! decision.

use std::time::Duration;

use crate::call::{Failure, Reply};
use crate::handlers::{Call, Effect, HandlerOutput};
use crate::plan::{Operation, SourceId, WriteEffect};
use crate::store::WriteOutcome;

/// How long a call waits for the database to say what a write may have left.
pub(super) const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);

/// Commits the transaction that the handler left open. Returns the outcome, and the result for the
/// caller.
pub async fn finish(
    output: Result<HandlerOutput, Failure>,
) -> (WriteOutcome, Result<Reply, Failure>) {
    let failure = match output {
        Ok(HandlerOutput {
            reply,
            effect: Effect::None,
            ..
        }) => return (WriteOutcome::NotMade, Ok(reply)),
        Ok(HandlerOutput {
            reply,
            effect: Effect::Permanent,
            ..
        }) => return (WriteOutcome::Made, Ok(reply)),
        Ok(HandlerOutput {
            reply,
            effect: Effect::Uncertain,
            ..
        }) => return (WriteOutcome::Unknown, Ok(reply)),
        Ok(HandlerOutput {
            reply,
            effect: Effect::Uncommitted(transaction),
            ..
        }) => match transaction.commit().await {
            Ok(()) => return (WriteOutcome::Made, Ok(reply)),
            Err(failure) => failure,
        },
        Ok(HandlerOutput {
            reply,
            effect: Effect::Staged(write),
            ..
        }) => match write.commit().await {
            Ok(()) => return (WriteOutcome::Made, Ok(reply)),
            Err(failure) => failure,
        },
        Err(failure) => failure,
    };
    (WriteOutcome::of_failure(&failure), Err(failure))
}

/// The outcome of a write whose caller left while its handler ran.
pub fn of_abandoned_write(call: &Call) -> WriteOutcome {
    match call.route.operation().write_effect(&call.snapshot.plan) {
        WriteEffect::Transactional if may_commit_in_parts(call) => WriteOutcome::Unknown,
        WriteEffect::ReadsOnly | WriteEffect::Transactional => WriteOutcome::NotMade,
        WriteEffect::MayCommitEarly | WriteEffect::Irreversible | WriteEffect::Staged { .. } => {
            WriteOutcome::Unknown
        }
    }
}

/// Whether the call applies an undo that may turn out to be too large for one transaction.
pub(super) fn may_commit_in_parts(call: &Call<'_>) -> bool {
    call.snapshot.plan.undo == Some(call.route.id)
        && *call.argument("apply") == true
        && call.argument("call").is_null()
}

/// Whether a rollback is sure to leave nothing of the write behind, apart from the requests of steps.
pub async fn can_roll_back(call: &Call<'_>, timeout: Duration) -> Result<bool, Failure> {
    can_roll_back_operation(call, call.route.operation(), timeout).await
}

/// Like [`can_roll_back`], for the route's own handler or for that of its `undo`.
pub async fn can_roll_back_operation(
    call: &Call<'_>,
    operation: &dyn Operation,
    timeout: Duration,
) -> Result<bool, Failure> {
    match operation.write_effect(&call.snapshot.plan) {
        WriteEffect::ReadsOnly => return Ok(true),
        WriteEffect::MayCommitEarly
        | WriteEffect::Irreversible
        | WriteEffect::Staged {
            may_commit_early: true,
        } => return Ok(false),
        WriteEffect::Transactional | WriteEffect::Staged { .. } => {}
    }
    for source in operation.written_sources(&call.snapshot.plan) {
        if let SourceId::Database(index) = source {
            let database = &call.snapshot.databases[index];
            return database.is_fully_transactional(timeout).await;
        }
    }
    Ok(true)
}

/// Marks a failure as one that may have left the write behind, if a rollback cannot rule that out.
///
/// The driver does this for a statement that fails. It does not see a timeout, or a response that
/// fails after the statement has run.
pub async fn mark_if_uncertain(
    call: &Call<'_>,
    operation: &dyn Operation,
    failure: Failure,
) -> Failure {
    let may_follow_write = matches!(
        failure,
        Failure::Timeout { .. }
            | Failure::ResponseTooLarge { .. }
            | Failure::NoMemory(_)
            | Failure::Internal { .. }
    );
    // An irreversible handler marks its own failures.
    if !may_follow_write || operation.write_effect(&call.snapshot.plan) == WriteEffect::Irreversible
    {
        return failure;
    }
    if is_surely_rolled_back(call, operation).await {
        failure
    } else {
        failure.after_write(false)
    }
}

/// Like [`can_roll_back_operation`], after a failure. A database that does not say counts as no.
pub(super) async fn is_surely_rolled_back(call: &Call<'_>, operation: &dyn Operation) -> bool {
    let can_roll_back = can_roll_back_operation(call, operation, LOOKUP_TIMEOUT).await;
    can_roll_back.unwrap_or(false)
}
