//! Runs a writing route: recorded before it starts, once for each idempotency key, and committed last.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::secrets::Secrets;
use super::{Context, Ending, handler, idempotency, outcome};
use crate::call::{Failure, Language, Reply};
use crate::handlers::{self, Call, Handled};
use crate::limits::Traffic;
use crate::runtime::State;
use crate::store::{Claim, Earlier, Record, WriteOutcome};

/// How long a repeat waits for the first call's answer, and how often it looks.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// A write that was cut off may still land at its source: for this long, or for its timeout if that is longer.
const SHORTEST_DOUBT: Duration = Duration::from_secs(30);

/// A write that the store knows has begun. Dropping it records that its caller left.
struct Begun {
    write: Option<Write>,
    if_dropped: WriteOutcome,
}

#[derive(Clone)]
struct Write {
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
    let write = Write {
        state: snapshot.state.clone(),
        record: cx.entry.record().map(|record| Record {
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
    let mut begun = loop {
        cx.entry.is_journalled = true;
        let begun = finished(&write.state, write.clone().begin()).await;
        cx.entry.is_journalled = matches!(begun, Ok(Some(_)));
        let claim = match (begun?, &write.claim) {
            (Some(begun), _) => break begun,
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
                cx.entry.write_outcome = WriteOutcome::Replayed;
                cx.entry.comment = Some("a repeat, given the first answer".into());
                return Ok(reply);
            }
            Earlier::OtherArguments => return Err(Failure::KeyReused),
            Earlier::Unanswered if started.elapsed() < LONGEST_WAIT => {
                tokio::time::sleep(LOOK_EVERY).await
            }
            Earlier::Unanswered => return Err(Failure::KeyUnsettled),
        }
    };
    begun.if_dropped = outcome::when_abandoned(call);
    let handled = match handler::run(call).await {
        Err(failure) => Err(outcome::with_doubt(call, failure).await),
        handled => handled,
    };
    finished(&write.state, begun.finish(handled, Secrets::of(call))).await
}

/// Awaits work that goes on to its end even if the caller leaves.
async fn finished<T: Send + 'static>(
    state: &State,
    work: impl Future<Output = Result<T, Failure>> + Send + 'static,
) -> Result<T, Failure> {
    state
        .detach(work)
        .await
        .map_err(|error| Failure::internal(error).after_write(false))?
}

impl Write {
    /// Nothing if another call has its key.
    async fn begin(self) -> Result<Option<Begun>, Failure> {
        let is_first = self
            .state
            .store()
            .begin_write(self.record.clone(), self.claim.as_ref())
            .await;
        if let (Err(_), Some(claim)) = (&is_first, &self.claim) {
            // The store may have taken the key and failed to say so.
            self.state.journal.push_key(claim.released());
        }
        Ok(is_first?.then(|| Begun {
            write: Some(self),
            if_dropped: WriteOutcome::NotMade,
        }))
    }

    /// `result` is absent when the caller left before there was one.
    async fn end(self, outcome: WriteOutcome, result: Option<&Result<Reply, Failure>>) {
        let (ending, comment) = match result {
            Some(Ok(reply)) => (Ending::OK, reply.summary.clone()),
            Some(Err(failure)) => (
                Ending::of(failure),
                Some(failure.for_journal(self.language)),
            ),
            None => (Ending::ABANDONED, None),
        };
        if outcome.may_have_changed_data() {
            self.outdate_cache(
                (outcome == WriteOutcome::Unknown).then(|| self.timeout.max(SHORTEST_DOUBT)),
            )
            .await;
        }
        // With neither an answer nor a certain failure, the key stays taken.
        let key = self.claim.and_then(|claim| match result {
            Some(Ok(reply)) => claim.answered(reply),
            _ => (!outcome.may_have_changed_data()).then(|| claim.released()),
        });
        let record = self.record.map(|record| {
            ending.conclude(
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
    async fn outdate_cache(&self, doubt: Option<Duration>) {
        let Some((source, traffic)) = &self.source else {
            return;
        };
        traffic.count_write(doubt);
        if let Some(redis) = self.state.redis() {
            redis.tell_of_write(source, doubt).await;
        }
    }
}

impl Begun {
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

impl Drop for Begun {
    fn drop(&mut self) {
        if let Some(write) = self.write.take() {
            write.state.clone().detach(write.end(self.if_dropped, None));
        }
    }
}
