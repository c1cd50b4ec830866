//! Runs a writing route: recorded before it starts, once for each idempotency key, and committed last.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::secrets::Secrets;
use super::{Context, RecordedOutcome, handler, idempotency, outcome};
use crate::call::{Failure, Language, Reply};
use crate::handlers::{self, Call, Handled};
use crate::limits::Traffic;
use crate::runtime::State;
use crate::store::{Claim, Earlier, Record, WriteOutcome};

/// How long a repeat waits for the first call's answer, and how often it looks.
const REPLAY_TIMEOUT: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// A write that was cut off may still land at its source: for this long, or for its timeout if that is longer.
const MIN_UNCERTAIN_TIME: Duration = Duration::from_secs(30);

/// A write that the store knows has begun. Dropping it records that its caller left.
struct StartedWrite {
    write: Option<PendingWrite>,
    if_dropped: WriteOutcome,
}

#[derive(Clone)]
struct PendingWrite {
    state: Arc<State>,
    record: Option<Record>,
    claim: Option<Claim>,
    source: Option<(String, Arc<Traffic>)>,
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
            reversal: Some(route.operation().undo_method(route, &snapshot.plan)),
            ..record
        }),
        claim: cx
            .idempotency_key
            .as_deref()
            .map(|key| idempotency::claim(key, call))
            .transpose()?,
        source: snapshot
            .plan
            .source_of(route)
            .map(str::to_owned)
            .zip(snapshot.traffic[route.id].clone()),
        timeout: call.limits.timeout,
        language: snapshot.plan.project.language,
    };
    let started = Instant::now();
    let mut started_write = loop {
        cx.record.is_journalled = true;
        let started_write = run_detached(&write.state, write.clone().begin()).await;
        cx.record.is_journalled = matches!(started_write, Ok(Some(_)));
        let claim = match (started_write?, &write.claim) {
            (Some(started_write), _) => break started_write,
            (None, Some(claim)) => claim,
            (None, None) => return Err(Failure::internal("the journal took no record")),
        };
        match write.state.store().earlier(claim).await? {
            Earlier::OtherRights => return Err(Failure::KeyOfOtherRights),
            Earlier::AnsweredWithUnknownRights(reply)
                if !handlers::may_be_shown_again(call, &reply).await? =>
            {
                return Err(Failure::KeyOfOtherRights);
            }
            Earlier::Answered(reply) | Earlier::AnsweredWithUnknownRights(reply) => {
                cx.record.write_outcome = WriteOutcome::Replayed;
                cx.record.comment = Some("a repeat, given the first answer".into());
                return Ok(reply);
            }
            Earlier::OtherArguments => return Err(Failure::KeyReused),
            Earlier::Unanswered if started.elapsed() < REPLAY_TIMEOUT => {
                tokio::time::sleep(POLL_INTERVAL).await
            }
            Earlier::Unanswered => return Err(Failure::KeyUnsettled),
        }
    };
    started_write.if_dropped = outcome::of_abandoned_write(call);
    let handled = match handler::run(call).await {
        Err(failure) => Err(outcome::mark_if_uncertain(call, failure).await),
        handled => handled,
    };
    run_detached(
        &write.state,
        started_write.finish(handled, Secrets::of(call)),
    )
    .await
}

/// Awaits work that goes on to its end even if the caller leaves.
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
    /// Nothing if another call has its key.
    async fn begin(self) -> Result<Option<StartedWrite>, Failure> {
        let is_first = self
            .state
            .store()
            .begin_write(self.record.clone(), self.claim.as_ref())
            .await;
        if let (Err(_), Some(claim)) = (&is_first, &self.claim) {
            // The store may have taken the key and failed to say so.
            self.state.journal.push_key(claim.released());
        }
        Ok(is_first?.then(|| StartedWrite {
            write: Some(self),
            if_dropped: WriteOutcome::NotMade,
        }))
    }

    /// `result` is absent when the caller left before there was one.
    async fn end(self, outcome: WriteOutcome, result: Option<&Result<Reply, Failure>>) {
        let (recorded, comment) = match result {
            Some(Ok(reply)) => (RecordedOutcome::OK, reply.summary.clone()),
            Some(Err(failure)) => (
                RecordedOutcome::of(failure),
                Some(failure.for_journal(self.language)),
            ),
            None => (RecordedOutcome::ABANDONED, None),
        };
        if outcome.may_have_changed_data() {
            self.invalidate_cache(
                (outcome == WriteOutcome::Unknown).then(|| self.timeout.max(MIN_UNCERTAIN_TIME)),
            )
            .await;
        }
        // With neither an answer nor a certain failure, the key stays taken.
        let key = self.claim.and_then(|claim| match result {
            Some(Ok(reply)) => claim.answered(reply),
            _ => (!outcome.may_have_changed_data()).then(|| claim.released()),
        });
        let record = self.record.map(|record| {
            recorded.conclude(
                Record {
                    write_outcome: Some(outcome),
                    ..record
                },
                comment,
            )
        });
        // The write is already on record, so its caller is told the truth even if its outcome must wait.
        if self
            .state
            .store()
            .conclude(record.as_slice(), key.as_slice())
            .await
            .is_err()
        {
            key.into_iter()
                .for_each(|key| self.state.journal.push_key(key));
            record
                .into_iter()
                .for_each(|record| self.state.journal.push(record));
        }
    }

    /// Nothing more is cached from the source while the `doubt` lasts.
    async fn invalidate_cache(&self, uncertain_for: Option<Duration>) {
        let Some((source, traffic)) = &self.source else {
            return;
        };
        traffic.count_write(uncertain_for);
        if let Some(redis) = self.state.redis() {
            redis.tell_of_write(source, uncertain_for).await;
        }
    }
}

impl StartedWrite {
    async fn finish(
        mut self,
        handled: Result<Handled, Failure>,
        secrets: Secrets,
    ) -> Result<Reply, Failure> {
        let was_handled = handled.is_ok();
        let (outcome, result) = outcome::finish(handled).await;
        // A failure of the handler has been concealed already.
        let result = result.map_err(|failure| {
            if was_handled {
                secrets.redact_in(failure)
            } else {
                failure
            }
        });
        if let Some(write) = self.write.take() {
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
