//! Quick reads stay on their worker, and those that are ready together share one lock of the file.
//!
//! Taking the lock costs ten system calls, which is more than such a read does. Each call has
//! arrived before the lock is taken, so it sees every change that was made before it was sent.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::Database;
use super::link::{Link, StopSignal};
use crate::plan::Deadline;
use crate::sources::sql::error::DriverError;
use crate::sources::sql::{Job, QueryResult, ReadTiming};

/// How long a read that used to be quick may block its worker before it is moved to another thread.
/// Reads also share a lock for at most this long.
const WORKER_BUDGET: Duration = Duration::from_millis(1);

thread_local! {
    static WAITING: Arc<Mutex<Vec<PendingRead>>> = Arc::default();
}

struct PendingRead {
    database: Arc<Database>,
    job: Job,
    timing: Arc<ReadTiming>,
    caller: oneshot::Sender<Result<QueryResult, DriverError>>,
}

/// The errors `Locked` and `Stopped` mean that the read must start again on a thread that may
/// block.
pub async fn read(
    database: Arc<Database>,
    job: Job,
    timing: Arc<ReadTiming>,
) -> Result<QueryResult, DriverError> {
    let (caller, result) = oneshot::channel();
    WAITING.with(|waiting| {
        let mut reads = waiting.lock();
        reads.push(PendingRead {
            database,
            job,
            timing,
            caller,
        });
        if reads.len() == 1 {
            // This task runs after the worker's other ready calls have reached this point.
            let waiting = waiting.clone();
            tokio::spawn(async move {
                let reads = std::mem::take(&mut *waiting.lock());
                run_all(reads);
            });
        }
    });
    result.await.unwrap_or(Err(DriverError::Stopped))
}

fn run_all(mut reads: Vec<PendingRead>) {
    reads.sort_by_key(|read| Arc::as_ptr(&read.database));
    let mut reads = reads.into_iter().peekable();
    while let Some(first) = reads.next() {
        let database = first.database.clone();
        let started = Instant::now();
        let mut next = || {
            reads.next_if(|read| {
                Arc::ptr_eq(&read.database, &database) && started.elapsed() < WORKER_BUDGET
            })
        };
        let second = next();
        // A read that gets no result here starts again on another thread, and reports the error
        // from there.
        let _ = database.with_reader(|link| {
            if let Some(second) = second {
                link.begin()?;
                for read in [first, second].into_iter().chain(std::iter::from_fn(next)) {
                    read.run(link);
                }
            } else {
                first.run(link);
            }
            Ok(())
        });
    }
}

impl PendingRead {
    fn run(self, link: &mut Link) {
        let result = self
            .timing
            .measure(|| link.read(&self.job, &StopSignal::at(Deadline::after(WORKER_BUDGET))));
        let _ = self.caller.send(result);
    }
}
