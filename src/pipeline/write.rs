//! Runs a writing route. The write is journalled before it starts, runs once for each idempotency
//! key, and is committed last.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::secrets::Secrets;
use super::{Context, RecordedOutcome, handler, idempotency, memory, outcome};
use crate::call::{Failure, Language, Reply};
use crate::handlers::undo::{self, EndedCall};
use crate::handlers::{self, Call, Effect, HandlerOutput};
use crate::plan::WriteEffect;
use crate::runtime::State;
use crate::store::{Claim, Record, Storing, UndoRecord, WriteOutcome};

/// How long a repeated call waits for the first call's reply.
const REPLAY_TIMEOUT: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A write whose start is stored. Dropping it records that its caller left.
struct StartedWrite {
    write: Option<PendingWrite>,
    if_dropped: WriteOutcome,
}

/// What is needed to store a write's start and outcome, even after its request has ended.
#[derive(Clone)]
struct PendingWrite {
    state: Arc<State>,
    record: Option<Record>,
    claim: Option<Claim>,
    /// The row for the route's `undo` handler, if it has one.
    undo: Option<Box<UndoRecord>>,
    /// What that handler will see, once the call is whole.
    undo_values: Option<Box<EndedCall>>,
    /// The name of each source that the route may change.
    sources: Vec<String>,
    timeout: Duration,
    language: Language,
}

pub async fn run(cx: &mut Context<'_>, call: &Call<'_>) -> Result<Reply, Failure> {
    let Call {
        snapshot, route, ..
    } = call;
    let write = PendingWrite {
        state: snapshot.state.clone(),
        record: cx.record.journal_record().map(|record| Record {
            write_outcome: Some(WriteOutcome::Unknown),
            reversal: Some(route.undo_method(&snapshot.plan)),
            ..record
        }),
        claim: cx
            .idempotency_key
            .as_deref()
            .map(|key| idempotency::claim(key, call))
            .transpose()?,
        undo: undo::begin_record(call, cx.record.event(route)).map(Box::new),
        undo_values: None,
        sources: written_sources(call),
        timeout: call.limits.timeout,
        language: snapshot.plan.project.language,
    };
    let waiting_since = Instant::now();
    let started_write = loop {
        cx.record.is_journalled = true;
        let started_write = run_detached(&write.state, write.clone().begin()).await;
        cx.record.is_journalled = matches!(started_write, Ok(Some(_)));
        cx.record.may_be_journalled = started_write.is_err();
        let claim = match (started_write?, &write.claim) {
            (Some(started_write), _) => break started_write,
            (None, Some(claim)) => claim,
            (None, None) => return Err(Failure::internal("the journal took no record")),
        };
        match idempotency::earlier_reply(call, claim).await? {
            Some(reply) => {
                memory::take_for_repeat(call, &reply)?;
                cx.record.write_outcome = WriteOutcome::Replayed;
                cx.record.comment = Some("a repeat, given the first answer".into());
                return Ok(reply);
            }
            None if waiting_since.elapsed() < REPLAY_TIMEOUT => {
                tokio::time::sleep(POLL_INTERVAL).await
            }
            None => return Err(Failure::KeyUnsettled),
        }
    };
    match route.operation().write_effect(&snapshot.plan) {
        WriteEffect::Staged { .. } => {
            handlers::run_to_its_end(call, async |call| started_write.run(call).await).await
        }
        _ => started_write.run(call).await,
    }
}

fn written_sources(call: &Call) -> Vec<String> {
    let plan = &call.snapshot.plan;
    let written = call.route.operation().written_sources(plan).into_iter();
    written
        .map(|source| plan.source_name(source).into())
        .collect()
}

/// Awaits work that runs to its end even if the caller leaves.
async fn run_detached<T: Send + 'static>(
    state: &State,
    work: impl Future<Output = Result<T, Failure>> + Send + 'static,
) -> Result<T, Failure> {
    state
        .detach(work)
        .await
        .map_err(|error| Failure::internal(error).after_write(false))?
}

impl PendingWrite {
    /// Stores the start of the write. Returns `None` if another call has its idempotency key.
    async fn begin(self) -> Result<Option<StartedWrite>, Failure> {
        let is_first = self
            .state
            .store()
            .begin_write(
                self.record.clone(),
                self.claim.as_ref(),
                self.undo.as_deref(),
            )
            .await;
        if let (Err(_), Some(claim)) = (&is_first, &self.claim) {
            // The store may have saved the key even though it reported an error.
            self.state.journal.push_key(claim.release());
        }
        Ok(is_first?.then(|| StartedWrite {
            write: Some(self),
            if_dropped: WriteOutcome::NotMade,
        }))
    }

    /// Stores the outcome. `result` is `None` if the caller left before there was a result.
    async fn end(self, outcome: WriteOutcome, result: Option<&Result<Reply, Failure>>) {
        let (recorded, comment) = match result {
            Some(Ok(reply)) => (RecordedOutcome::OK, reply.summary.clone()),
            Some(Err(failure)) => (
                RecordedOutcome::of(failure),
                Some(failure.for_journal(self.language)),
            ),
            None => (RecordedOutcome::ABANDONED, None),
        };
        for source in &self.sources {
            self.state.expire_cache(source, outcome, self.timeout).await;
        }
        if let Some(undo) = &self.undo {
            let values = self.undo_values.as_deref();
            undo::end_record(&self.state, &undo.id, outcome, values).await;
        }
        // If there is no reply and the write may have been made, the key stays claimed.
        let key = self.claim.and_then(|claim| match result {
            Some(Ok(reply)) => claim.settle_with(reply),
            _ => (!outcome.may_have_changed_data()).then(|| claim.release()),
        });
        let record = self.record.and_then(|record| {
            let record = Record {
                write_outcome: Some(outcome),
                storing: Storing::Replace,
                ..record
            };
            let record = recorded.conclude(record, comment);
            // A user's write that has run keeps its record, even if its source reports a limit.
            match record.caller {
                Some(_) => Some(record),
                None => self.state.journal.count_refusal(record),
            }
        });
        // The start of the write is already in the journal. So the caller gets the true result,
        // even if the outcome can only be stored later.
        let store = self.state.store();
        if store
            .save_outcomes(record.as_slice(), key.as_slice())
            .await
            .is_err()
        {
            if let Some(key) = key {
                self.state.journal.push_key(key);
            }
            if let Some(record) = record {
                self.state.journal.push_as_it_is(record);
            }
        }
    }
}

impl StartedWrite {
    async fn run(mut self, call: &Call<'_>) -> Result<Reply, Failure> {
        self.if_dropped = outcome::of_abandoned_write(call);
        call.memory.begin_write();
        let mut values = None;
        let mut is_permanent = false;
        let keep_values = |reply: &Reply, effect: &Effect| {
            values = EndedCall::of(call, reply, effect);
            is_permanent = matches!(effect, Effect::Permanent);
        };
        let output = match handler::run_and_inspect(call, keep_values).await {
            Err(failure) => {
                Err(outcome::mark_if_uncertain(call, call.route.operation(), failure).await)
            }
            output => output,
        };
        if let Some(ended) = &mut values {
            Box::pin(ended.find_changes(call)).await;
        }
        if let Some(write) = &mut self.write {
            write.undo_values = values;
        }
        let finishing = self.finish(output, is_permanent, Secrets::of(call));
        run_detached(&call.snapshot.state, finishing).await
    }

    /// `is_permanent` says that the whole write stands, whatever has failed after the handler.
    async fn finish(
        mut self,
        output: Result<HandlerOutput, Failure>,
        is_permanent: bool,
        secrets: Secrets,
    ) -> Result<Reply, Failure> {
        let handler_succeeded = output.is_ok();
        let (outcome, result) = outcome::finish(output).await;
        // The secrets in a failure of the handler are already redacted.
        let result = result.map_err(|failure| {
            if handler_succeeded {
                secrets.redact_in(failure)
            } else {
                failure
            }
        });
        if let Some(mut write) = self.write.take() {
            // An undo handler is not for a call that was made only in part.
            write
                .undo_values
                .take_if(|_| result.is_err() && !is_permanent);
            write.end(outcome, Some(&result)).await;
        }
        result
    }
}

impl Drop for StartedWrite {
    fn drop(&mut self) {
        if let Some(write) = self.write.take() {
            write.state.clone().detach(write.end(self.if_dropped, None));
        }
    }
}
