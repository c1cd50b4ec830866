//! Applies the rate limits, the concurrency limits and the source's queue to a call.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::Context;
use crate::call::Failure;
use crate::handlers::Call;
use crate::limits::{Permit, Traffic};
use crate::plan::{Caller, Limits, Route, SourceId};
use crate::runtime::State;
use crate::store::Verdict;

/// Counts a call against the limits on concurrent calls, until it is released or dropped.
pub struct ConcurrencyPermit {
    state: Arc<State>,
    counters: Vec<String>,
    /// The call's id in Redis, if the call is counted there.
    redis_id: Option<String>,
}

pub async fn charge(
    cx: &Context<'_>,
    route: &Route,
    caller: &Caller,
    limits: Limits,
) -> Result<Option<ConcurrencyPermit>, Failure> {
    let state = &cx.snapshot.state;
    let mut charges = cx.snapshot.plan.charges(route, caller, cx.record.address);
    if cx.is_resumed {
        charges.retain_mut(|charge| {
            charge.quota.rate = None;
            charge.quota.concurrent.is_some()
        });
    }
    if charges.is_empty() {
        return Ok(None);
    }
    let shared = match state.redis() {
        // Reading the body and running the handler each have the timeout.
        Some(redis) => {
            redis
                .charge(&charges, &cx.record.id, limits.timeout * 2)
                .await
        }
        None => None,
    };
    let redis_id = shared.is_some().then(|| cx.record.id.clone());
    match shared.unwrap_or_else(|| state.counters.charge(&charges)) {
        Verdict::Admitted => {
            let counted = charges
                .into_iter()
                .filter(|charge| charge.quota.concurrent.is_some());
            Ok(Some(ConcurrencyPermit {
                state: state.clone(),
                counters: counted.map(|charge| charge.counter).collect(),
                redis_id,
            }))
        }
        Verdict::TooManyRunning => Err(Failure::TooManyRunning),
        Verdict::Wait(wait) => Err(Failure::RateLimited { wait }),
    }
}

/// Waits for the caller's turn at each of the route's sources. Returns the place at the first apart,
/// so that a route with one source allocates nothing.
pub async fn acquire_permits<'a>(
    call: &Call<'a>,
) -> Result<(Option<Permit<'a>>, Vec<Permit<'a>>), Failure> {
    let (mut first, mut others) = (None, Vec::new());
    for (source, traffic) in &call.snapshot.traffic[call.route.id] {
        let permit = acquire_permit(call, *source, traffic).await?;
        match first {
            None => first = Some(permit),
            Some(_) => others.push(permit),
        }
    }
    Ok((first, others))
}

async fn acquire_permit<'a>(
    call: &Call<'a>,
    source: SourceId,
    traffic: &'a Traffic,
) -> Result<Permit<'a>, Failure> {
    let Call {
        snapshot, route, ..
    } = call;
    let plan = &snapshot.plan;
    let (connections, may_share) = match source {
        SourceId::Database(index) => (
            Some(plan.databases[index].connections),
            snapshot.databases[index].shares_reads(&snapshot.read_timings[route.id]),
        ),
        SourceId::Service(index) => (plan.services[index].connections, false),
        SourceId::Server(index) => (plan.servers[index].connections, false),
    };
    // The rest of a source's connections are left for the other callers.
    let max_concurrent = connections.map_or(Semaphore::MAX_PERMITS, |all| (all * 3 / 4).max(1));
    let permit = traffic.queue.admit(call.sender, max_concurrent)?;
    // A read that may share a connection waits only if it turns out to need one of its own.
    if !may_share {
        permit.wait_for_turn(call.deadline).await?;
    }
    Ok(permit)
}

/// Await this before the response is sent, so that the caller's next call can get the permit on any
/// replica.
pub async fn release(permit: Option<ConcurrencyPermit>) {
    if let Some(mut permit) = permit
        && let Some(releasing) = permit.start_release()
    {
        let _ = releasing.await;
    }
}

impl ConcurrencyPermit {
    /// Returns the task that releases the permit in Redis, if the call is counted there.
    fn start_release(&mut self) -> Option<tokio::task::JoinHandle<()>> {
        let state = self.state.clone();
        let counters = std::mem::take(&mut self.counters);
        match self.redis_id.take() {
            _ if counters.is_empty() => None,
            Some(call) => Some(self.state.detach(async move {
                if let Some(redis) = state.redis() {
                    redis.release(counters, call).await;
                }
            })),
            None => {
                state.counters.release(&counters);
                None
            }
        }
    }
}

impl Drop for ConcurrencyPermit {
    fn drop(&mut self) {
        self.start_release();
    }
}
