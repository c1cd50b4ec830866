//! SQLite: a pool of reading connections and one writing connection to a file.

mod create;
mod execute;
mod link;
mod mathematics;
mod transaction;
mod trouble;

pub use create::{Readers, copy, run_script};
pub use transaction::Transaction;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use self::link::{Link, Stop};
use super::trouble::Trouble;
use super::{Answer, Job, Role};
use crate::call::Failure;
use crate::plan::{Deadline, Statement};

const MOST_READERS: usize = 16;
/// A read this short costs less than handing it to another thread and back.
const QUICK: Duration = Duration::from_micros(300);
/// How long a read that used to be quick may hold up its worker before it is moved.
const WORKER_BUDGET: Duration = Duration::from_millis(1);

pub struct Database {
    name: String,
    path: PathBuf,
    idle_readers: Mutex<Vec<Link>>,
    reader_turns: Arc<Semaphore>,
    /// SQLite has one writer at a time; waiting here is fair, and waiting on its lock is not.
    writer: Arc<tokio::sync::Mutex<Option<Link>>>,
}

/// Whether a route's last read was quick.
#[derive(Default)]
pub struct Pace(AtomicBool);

impl Database {
    /// Opens nothing yet: a file that is missing now may be there for the next call.
    pub fn new(name: &str, path: &Path) -> Self {
        Self {
            name: name.into(),
            path: std::path::absolute(path).unwrap_or_else(|_| path.into()),
            idle_readers: Mutex::default(),
            reader_turns: Arc::new(Semaphore::new(MOST_READERS)),
            writer: Arc::default(),
        }
    }

    /// Creates the file from `script` if it is missing.
    pub fn create(&self, script: &str, readers: Readers) -> Result<(), String> {
        create::if_missing(&self.path, script, readers)
    }

    pub(super) fn check(&self, job: &Job) -> Result<Vec<Option<String>>, Trouble> {
        let idle = self.idle_readers.lock().pop();
        let link = Link::reuse(idle, &self.path, Role::Reader)?;
        // A connection learns of a changed schema only when it reads.
        link.connection.execute_batch("SELECT 1 FROM sqlite_schema LIMIT 1")?;
        let check = |statement: &Statement| {
            Trouble::objection(link.connection.prepare(&statement.text).map(drop).map_err(Trouble::from))
        };
        let objections = job.sql.statements.iter().map(check).collect();
        self.idle_readers.lock().push(link);
        objections
    }

    pub async fn read(self: &Arc<Self>, job: Job, pace: &Arc<Pace>) -> Result<Answer, Failure> {
        if pace.0.load(Relaxed) {
            match self.read_once(&job, &Stop::at(Deadline::after(WORKER_BUDGET)), pace) {
                // A read changes nothing, so it can start over where it may wait.
                Err(Trouble::Locked | Trouble::Stopped) => {}
                done => return done.map_err(|trouble| trouble.into_failure(&self.name, &job)),
            }
        }
        let (database, pace) = (self.clone(), pace.clone());
        let deadline = job.deadline;
        let work = async {
            let turn = self.reader_turns.clone().acquire_owned().await.map_err(Failure::internal)?;
            off_worker(deadline, move |stop| {
                let _turn = turn;
                let answer = stop.waiting_for_locks(|| database.read_once(&job, stop, &pace));
                answer.map_err(|trouble| trouble.into_failure(&database.name, &job))
            })
            .await
        };
        deadline.bound(work).await
    }

    /// How many connections are in use, and how many idle.
    pub fn connections(&self) -> (usize, usize) {
        let (writing, idle_writers) = self.writer.try_lock().map_or((1, 0), |link| (0, usize::from(link.is_some())));
        (MOST_READERS - self.reader_turns.available_permits() + writing, self.idle_readers.lock().len() + idle_writers)
    }

    /// The last connection to close folds a write-ahead log back into the file.
    pub fn close(&self) {
        self.idle_readers.lock().clear();
        drop(self.writer.try_lock().map(|mut link| link.take()));
    }

    fn read_once(&self, job: &Job, stop: &Stop, pace: &Pace) -> Result<Answer, Trouble> {
        let idle = self.idle_readers.lock().pop();
        let mut link = Link::reuse(idle, &self.path, Role::Reader)?;
        let started = Instant::now();
        let answer = link.read(job, stop);
        pace.0.store(started.elapsed() < QUICK, Relaxed);
        if link.reset() {
            self.idle_readers.lock().push(link);
        }
        answer
    }
}

/// Runs blocking work on another thread, and tells it to stop when nobody waits for it any more.
async fn off_worker<T: Send + 'static>(
    deadline: Deadline,
    work: impl FnOnce(&Stop) -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let (stop, _waiting) = Stop::at_or_when_dropped(deadline);
    tokio::task::spawn_blocking(move || work(&stop)).await.map_err(Failure::internal)?
}
