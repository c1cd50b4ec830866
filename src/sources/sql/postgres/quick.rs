//! Quick reads that are ready together share one connection and one round trip.
//!
//! Waking a server process costs more than such a read does, on both sides. Each read still has a
//! transaction of its own. A read that gets no result here is run again alone, which is safe
//! because it changes nothing.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::Link;
use super::batch::Memory;
use crate::call::Failure;
use crate::sources::sql::error::DriverError;
use crate::sources::sql::link::Position;
use crate::sources::sql::pool::Pool;
use crate::sources::sql::{Job, QueryResult, ReadTiming};

/// The server runs the reads one after another, so the last waits for all the others.
const MAX_READS: usize = 16;
/// How long reads wait for one that has turned slow, beyond the time that the network takes.
const PATIENCE: Duration = Duration::from_millis(50);

thread_local! {
    static WAITING: Arc<Mutex<Vec<PendingRead>>> = Arc::default();
}

struct PendingRead {
    pool: Arc<Pool<Link>>,
    job: Job,
    timing: Arc<ReadTiming>,
    caller: oneshot::Sender<Result<QueryResult, Failure>>,
}

/// Returns `None` if the read must be run alone.
pub async fn read(
    pool: &Arc<Pool<Link>>,
    job: &Job,
    timing: &Arc<ReadTiming>,
) -> Result<Option<QueryResult>, Failure> {
    let (caller, result) = oneshot::channel();
    WAITING.with(|waiting| {
        let mut reads = waiting.lock();
        reads.push(PendingRead {
            pool: pool.clone(),
            job: job.clone(),
            timing: timing.clone(),
            caller,
        });
        if reads.len() == 1 {
            tokio::spawn(send_waiting(waiting.clone()));
        }
    });
    let result = async { result.await.ok().transpose() };
    job.deadline.bound(result).await
}

/// This task runs after the worker's other ready calls have queued their reads.
async fn send_waiting(waiting: Arc<Mutex<Vec<PendingRead>>>) {
    tokio::task::yield_now().await;
    let mut reads = std::mem::take(&mut *waiting.lock());
    while let Some(pool) = reads.first().map(|read| read.pool.clone()) {
        let of_pool = reads.extract_if(.., |read| Arc::ptr_eq(&read.pool, &pool));
        let group: Vec<_> = of_pool.take(MAX_READS).collect();
        if group.len() > 1 {
            tokio::spawn(run_together(pool, group));
        }
    }
}

async fn run_together(pool: Arc<Pool<Link>>, mut reads: Vec<PendingRead>) {
    let mut lease = match pool.lease().await {
        Ok(lease) => lease,
        Err(error) => {
            for read in reads {
                let error = DriverError::Unreachable(error.to_string());
                let _ = read
                    .caller
                    .send(Err(error.into_failure(&pool.name, &read.job)));
            }
            return;
        }
    };
    reads.retain(|read| !read.caller.is_closed());
    let jobs: Vec<_> = reads.iter().map(|read| read.job.clone()).collect();
    if jobs.is_empty() {
        return;
    }

    let link = lease.link();
    let patience = PATIENCE + 2 * link.round_trip;
    let mut batch = link.batch(&jobs, Position::Only, Memory::Use);
    let outcome = timeout(patience, batch.run_separately()).await;
    let mut results = batch.into_results().into_iter();
    match outcome {
        Ok(_) => drop(lease),
        Err(_) => lease.abandon(),
    }
    for read in reads {
        match results.next() {
            Some(result) => drop(read.caller.send(result)),
            None => read.timing.distrust(),
        }
    }
}
