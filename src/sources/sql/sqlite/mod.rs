//! The SQLite driver. A file has a pool of reading connections and one writing connection.

mod create;
mod error;
mod execute;
mod functions;
mod heap;
mod link;
mod mathematics;
mod private_copy;
mod quick;
mod recorder;
pub mod scratch;
mod transaction;
// Elsewhere a lock belongs to one connection, so SQLite notices a waiting writer by itself.
#[cfg(unix)]
mod waiting_writer;

pub use create::{Readers, copy, run_script};
pub use heap::install as limit_heap;
pub use private_copy::PrivateCopy;
pub use transaction::Transaction;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use self::link::{Link, StopSignal};
use super::error::DriverError;
use super::span::Spans;
use super::{Job, QueryResult, ReadTiming, Role};
use crate::call::Failure;
use crate::plan::{Deadline, Sql, Statement};

/// Writers in other processes do not queue for the file's lock. They try again up to ten times a
/// second, so a pause of this length lets them in.
pub const TURN: Duration = Duration::from_millis(110);

pub struct Database {
    name: String,
    pub(super) spans: Spans,
    path: PathBuf,
    idle_readers: Mutex<Vec<Link>>,
    reader_permits: Arc<Semaphore>,
    max_readers: usize,
    /// SQLite allows one writer at a time. Waiting for this mutex is fair, and waiting for the
    /// file's lock is not.
    writer: Arc<tokio::sync::Mutex<Option<Link>>>,
    /// Recorded calls write through a connection of their own, so that its triggers cost other
    /// writes nothing. It is used only under the lock of `writer`.
    recording_writer: Mutex<Option<Link>>,
}

impl Database {
    /// Opens nothing yet: a file that is missing now may be there for the next call.
    pub fn new(name: &str, path: &Path, max_readers: usize) -> Self {
        Self {
            name: name.into(),
            spans: Spans::default(),
            path: std::path::absolute(path).unwrap_or_else(|_| path.into()),
            idle_readers: Mutex::default(),
            reader_permits: Arc::new(Semaphore::new(max_readers)),
            max_readers,
            writer: Arc::default(),
            recording_writer: Mutex::default(),
        }
    }

    /// Creates the file from `script` if it is missing.
    pub fn create(&self, script: &str, readers: Readers) -> Result<(), String> {
        create::if_missing(&self.path, script, readers)
    }

    pub(super) fn check(&self, all: &[&Arc<Sql>]) -> Result<Vec<Vec<Option<String>>>, DriverError> {
        self.with_reader(|Link { connection, .. }| {
            // A connection learns of a changed schema only when it reads.
            connection.execute_batch("SELECT 1 FROM sqlite_schema LIMIT 1")?;
            let check = |statement: &Statement| {
                let prepared = connection.prepare(&statement.text).map(drop);
                DriverError::statement_error(prepared.map_err(DriverError::from))
            };
            all.iter()
                .map(|sql| sql.statements.iter().map(check).collect())
                .collect()
        })
    }

    pub async fn read(
        self: &Arc<Self>,
        job: Job,
        timing: &Arc<ReadTiming>,
    ) -> Result<QueryResult, Failure> {
        if timing.is_quick() {
            match quick::read(self.clone(), job.clone(), timing.clone()).await {
                // A read changes nothing, so it can start again on a thread that may block.
                Err(DriverError::Locked | DriverError::Stopped) => {}
                done => return done.map_err(|error| error.into_failure(&self.name, &job)),
            }
        }
        // This future is boxed, so that a quick read does not need memory for it.
        Box::pin(self.clone().read_off_worker(job, timing.clone())).await
    }

    async fn read_off_worker(
        self: Arc<Self>,
        job: Job,
        timing: Arc<ReadTiming>,
    ) -> Result<QueryResult, Failure> {
        let database = self.clone();
        let deadline = job.deadline;
        let work = async {
            let permit = self
                .reader_permits
                .clone()
                .acquire_owned()
                .await
                .map_err(Failure::internal)?;
            run_off_worker(deadline, move |stop| {
                let _permit = permit;
                let result = stop.retry_while_locked(|| {
                    database.with_reader(|link| timing.measure(|| link.read(&job, stop)))
                });
                result.map_err(|error| error.into_failure(&database.name, &job))
            })
            .await
        };
        deadline.bound(work).await
    }

    /// Returns the number of connections in use and the number of idle ones.
    pub fn connections(&self) -> (usize, usize) {
        let (writing, idle_writers) = self
            .writer
            .try_lock()
            .map_or((1, 0), |link| (0, usize::from(link.is_some())));
        (
            self.max_readers - self.reader_permits.available_permits() + writing,
            self.idle_readers.lock().len()
                + idle_writers
                + self.recording_writer.lock().iter().count(),
        )
    }

    /// The last connection to close merges the write-ahead log into the file.
    pub fn close(&self) {
        self.idle_readers.lock().clear();
        *self.recording_writer.lock() = None;
        if let Ok(mut link) = self.writer.try_lock() {
            *link = None;
        }
    }

    /// Prefers a connection that this thread used last, because it is still in this core's cache.
    fn idle_reader(&self) -> Option<Link> {
        let mut idle = self.idle_readers.lock();
        let thread = Some(std::thread::current().id());
        let index = idle
            .iter()
            .rposition(|link| link.thread == thread)
            .or(idle.len().checked_sub(1))?;
        let mut link = idle.remove(index);
        link.thread = thread;
        Some(link)
    }

    /// Fails with `Locked` while another process waits to write.
    fn reader(&self) -> Result<Link, DriverError> {
        let link = Link::reuse(self.idle_reader(), &self.path, Role::Reader)?;
        #[cfg(unix)]
        if link.waiting_writer.is_present() {
            self.idle_readers.lock().push(link);
            return Err(DriverError::Locked);
        }
        Ok(link)
    }

    fn with_reader<T>(
        &self,
        read: impl FnOnce(&mut Link) -> Result<T, DriverError>,
    ) -> Result<T, DriverError> {
        let mut link = self.reader()?;
        let result = read(&mut link);
        if link.reset() {
            self.idle_readers.lock().push(link);
        }
        result
    }
}

/// Runs blocking work on another thread, and signals it to stop when its caller no longer waits.
async fn run_off_worker<T: Send + 'static>(
    deadline: Deadline,
    work: impl FnOnce(&StopSignal) -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let (stop, _waiting) = StopSignal::at_or_when_dropped(deadline);
    tokio::task::spawn_blocking(move || work(&stop))
        .await
        .map_err(Failure::internal)?
}
