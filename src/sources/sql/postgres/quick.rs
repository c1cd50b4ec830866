//! Quick reads that are ready together share one connection and one round trip.
//!
//! Waking a server process costs more than such a read does, on both sides. Each read still has a
//! transaction of its own. A read that gets no result here is run again alone, which is safe
//! because it changes nothing.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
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

/// Reads that arrive while others are under way wait for those, but no longer than this. They can
/// then go together too.
const MAX_GATHERING: Duration = Duration::from_millis(2);

thread_local! {
    static WAITING: Arc<Mutex<Waiting>> = Arc::default();
}

/// The reads of one worker that are not sent yet.
#[derive(Default)]
struct Waiting {
    reads: Vec<PendingRead>,
    has_sender: bool,
}

struct PendingRead {
    pool: Arc<Pool<Link>>,
    job: Job,
    timing: Arc<ReadTiming>,
    caller: oneshot::Sender<Result<QueryResult, Failure>>,
}

/// Returns `None` if the read must be run alone.
pub async fn read_shared(
    pool: &Arc<Pool<Link>>,
    job: &Job,
    timing: &Arc<ReadTiming>,
) -> Result<Option<QueryResult>, Failure> {
    let (caller, result) = oneshot::channel();
    WAITING.with(|waiting| {
        let Waiting { reads, has_sender } = &mut *waiting.lock();
        reads.push(PendingRead {
            pool: pool.clone(),
            job: job.clone(),
            timing: timing.clone(),
            caller,
        });
        if !std::mem::replace(has_sender, true) {
            tokio::spawn(send_waiting(waiting.clone()));
        }
    });
    let result = async { result.await.ok().transpose() };
    job.deadline.bound(result).await
}

async fn send_waiting(waiting: Arc<Mutex<Waiting>>) {
    loop {
        // The worker's other ready calls queue their reads meanwhile.
        tokio::task::yield_now().await;
        let mut reads = {
            let Waiting { reads, has_sender } = &mut *waiting.lock();
            *has_sender = !reads.is_empty();
            std::mem::take(reads)
        };
        if reads.is_empty() {
            return;
        }
        let mut under_way = Vec::new();
        while let Some(pool) = reads.first().map(|read| read.pool.clone()) {
            let of_pool = reads.extract_if(.., |read| Arc::ptr_eq(&read.pool, &pool));
            let group: Vec<_> = of_pool.take(MAX_READS).collect();
            if group.len() > 1 {
                under_way.push(tokio::spawn(run_together(pool, group)));
            }
        }
        let _ = timeout(MAX_GATHERING, join_all(under_way)).await;
    }
}

async fn run_together(pool: Arc<Pool<Link>>, mut reads: Vec<PendingRead>) {
    // These reads have not waited for their callers' turns, so they must leave room for others.
    if !pool.has_spare_connection() {
        return;
    }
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
    let mut batch = link.batch(&jobs, Position::ONLY, Memory::Use);
    let outcome = timeout(patience, batch.run_separately()).await;
    let mut results = batch.into_results().into_iter();
    match outcome {
        Ok(_) => drop(lease),
        Err(_) => lease.abandon(),
    }
    for read in reads {
        match results.next() {
            Some(result) => {
                if let Ok(result) = &result {
                    read.timing.record_server_time(result);
                }
                let _ = read.caller.send(result);
            }
            None => read.timing.distrust(),
        }
    }
}
