//! Runs a writing route: recorded before it starts, once for each idempotency key, and committed last.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::secrets::Secrets;
use super::{Context, answer};
use crate::backends::Transaction;
use crate::call::{Failure, Language, Problem, Reply};
use crate::handlers::Call;
use crate::plan::Handler;
use crate::runtime::{ABANDONED, OK, State, Traffic, concluded};
use crate::store::{Claim, Earlier, Record};

const LONGEST_KEY: usize = 255;
/// How long a repeat waits for the first call's answer, and how often it looks.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// A write that was cut off may still land at its source: for this long, or for its timeout if that is longer.
const SHORTEST_DOUBT: Duration = Duration::from_secs(30);

/// A write that the store knows has begun. Dropping it records that its caller left.
struct Begun(Option<Write>);

#[derive(Clone)]
struct Write {
    state: Arc<State>,
    record: Option<Record>,
    claim: Option<Claim>,
    source: Option<(String, Arc<Traffic>)>,
    /// Whether stopping it halfway leaves its effect unknown.
    is_irrevocable: bool,
    timeout: Duration,
    language: Language,
}

pub async fn run(cx: &mut Context<'_>, call: &Call<'_>) -> Result<Reply, Failure> {
    let Call { snapshot, route, .. } = call;
    let write = Write {
        state: snapshot.state.clone(),
        record: cx.entry.record(),
        claim: cx.idempotency_key.as_deref().map(|key| claim(key, call)).transpose()?,
        source: snapshot.plan.source_of(route).map(str::to_owned).zip(snapshot.traffic[route.id].clone()),
        is_irrevocable: false,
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
            Earlier::Answered(reply) => {
                cx.entry.comment = Some("a repeat, given the first answer".into());
                return Ok(reply);
            }
            Earlier::OtherArguments => return Err(Failure::KeyReused),
            Earlier::Unanswered if started.elapsed() < LONGEST_WAIT => tokio::time::sleep(LOOK_EVERY).await,
            Earlier::Unanswered => return Err(Failure::KeyUnsettled),
        }
    };
    begun.0.iter_mut().for_each(|write| write.is_irrevocable = matches!(route.handler, Handler::Http(_)));
    let produced = answer::produce(call).await;
    finished(&write.state, begun.commit(produced, Secrets::of(call))).await
}

fn claim(key: &str, call: &Call) -> Result<Claim, Failure> {
    if !(1..=LONGEST_KEY).contains(&key.len()) {
        return Err(Failure::invalid("Idempotency-Key", Problem::Format(format!("text of 1 to {LONGEST_KEY} bytes"))));
    }
    Ok(Claim::new(call.sender, key, &call.identity()))
}

/// Awaits work that goes on to its end even if the caller leaves.
async fn finished<T: Send + 'static>(
    state: &State,
    work: impl Future<Output = Result<T, Failure>> + Send + 'static,
) -> Result<T, Failure> {
    state.detach(work).await.map_err(|error| Failure::internal(error).after_write(false))?
}

impl Write {
    /// Nothing if another call has its key.
    async fn begin(self) -> Result<Option<Begun>, Failure> {
        let is_first = self.state.store().begin_write(self.record.clone(), self.claim.as_ref()).await;
        if let (Err(_), Some(claim)) = (&is_first, &self.claim) {
            // The store may have taken the key and failed to say so.
            self.state.journal.push_key(claim.released());
        }
        Ok(is_first?.then(|| Begun(Some(self))))
    }

    /// `result` is absent when the caller left before there was one.
    async fn end(self, result: Option<&Result<Reply, Failure>>) {
        let (outcome, comment) = match result {
            Some(Ok(reply)) => (OK, reply.summary.clone()),
            Some(Err(failure)) => (failure.code(), Some(failure.for_journal(self.language))),
            None => (ABANDONED, None),
        };
        let is_made = match result {
            Some(Ok(_)) => Some(true),
            Some(Err(Failure::AfterWrite { is_known_made, .. })) => is_known_made.then_some(true),
            None if self.is_irrevocable => None,
            Some(Err(_)) | None => Some(false),
        };
        if is_made != Some(false) {
            self.outdate_cache(is_made.is_none().then(|| self.timeout.max(SHORTEST_DOUBT))).await;
        }
        // With neither an answer nor a certain failure, the key stays taken.
        let key = self.claim.and_then(|claim| match result {
            Some(Ok(reply)) => claim.answered(reply),
            _ => (is_made == Some(false)).then(|| claim.released()),
        });
        let record = self.record.map(|record| concluded(record, outcome, comment));
        // The write is already on record, so its caller is told the truth even if its outcome must wait.
        if self.state.store().conclude(record.as_slice(), key.as_slice()).await.is_err() {
            key.into_iter().for_each(|key| self.state.journal.push_key(key));
            record.into_iter().for_each(|record| self.state.journal.push(record));
        }
    }

    /// Nothing more is cached from the source while the `doubt` lasts.
    async fn outdate_cache(&self, doubt: Option<Duration>) {
        let Some((source, traffic)) = &self.source else { return };
        traffic.count_write(doubt);
        if let Some(redis) = self.state.redis() {
            redis.tell_of_write(source, doubt).await;
        }
    }
}

impl Begun {
    async fn commit(
        mut self,
        produced: Result<(Reply, Option<Transaction>), Failure>,
        secrets: Secrets,
    ) -> Result<Reply, Failure> {
        let result = match produced {
            Ok((reply, Some(transaction))) => {
                transaction.commit().await.map(|()| reply).map_err(|failure| secrets.concealed_in(failure))
            }
            other => other.map(|(reply, _)| reply),
        };
        if let Some(write) = self.0.take() {
            write.end(Some(&result)).await;
        }
        result
    }
}

impl Drop for Begun {
    fn drop(&mut self) {
        if let Some(write) = self.0.take() {
            write.state.clone().detach(write.end(None));
        }
    }
}
