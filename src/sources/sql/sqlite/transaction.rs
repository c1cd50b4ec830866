//! A transaction keeps one connection from BEGIN to its end, and lends it to a blocking thread for
//! each job.

use std::sync::Arc;

use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit};

use super::link::{Link, StopSignal};
use super::{Database, execute, run_off_worker};
use crate::call::Failure;
use crate::plan::Deadline;
use crate::sources::sql::changed_rows::{Capture, TableChanges};
use crate::sources::sql::error::DriverError;
use crate::sources::sql::{Job, QueryResult, Role, RowBatch, already_ended};

pub struct Transaction {
    first: Job,
    /// This is `None` after a job was abandoned halfway, which rolls everything back.
    lease: Option<Box<Lease>>,
}

struct Lease {
    database: Arc<Database>,
    link: Option<Link>,
    permit: Permit,
}

enum Permit {
    Reader {
        _permit: OwnedSemaphorePermit,
    },
    Writer(OwnedMutexGuard<Option<Link>>),
    RecordingWriter {
        _lock: OwnedMutexGuard<Option<Link>>,
    },
}

impl Transaction {
    pub async fn begin(database: &Arc<Database>, job: Job) -> Result<(QueryResult, Self), Failure> {
        Self::begin_with(database, job, None).await
    }

    /// Begins a writer's transaction on the connection that keeps its triggers between calls.
    pub async fn begin_capture(
        database: &Arc<Database>,
        job: Job,
        capture: Capture,
    ) -> Result<Self, Failure> {
        let (_, transaction) = Self::begin_with(database, job, Some(capture)).await?;
        Ok(transaction)
    }

    async fn begin_with(
        database: &Arc<Database>,
        job: Job,
        capture: Option<Capture>,
    ) -> Result<(QueryResult, Self), Failure> {
        let deadline = job.deadline;
        let work = async {
            let permit = match job.role {
                Role::Writer if capture.is_some() => Permit::RecordingWriter {
                    _lock: database.writer.clone().lock_owned().await,
                },
                Role::Writer => Permit::Writer(database.writer.clone().lock_owned().await),
                Role::Reader => {
                    let permit = database.reader_permits.clone().acquire_owned().await;
                    Permit::Reader {
                        _permit: permit.map_err(Failure::internal)?,
                    }
                }
            };
            let mut lease = Box::new(Lease {
                database: database.clone(),
                link: None,
                permit,
            });
            run_off_worker(deadline, move |stop| {
                lease.link = Some(
                    stop.retry_while_locked(|| lease.open())
                        .map_err(|error| lease.failure(error, &job))?,
                );
                if let Some(capture) = &capture {
                    lease.use_link(&job, |link| start_capture(link, capture))?;
                }
                let result = lease.run(&job, stop)?;
                let transaction = Self {
                    first: job,
                    lease: Some(lease),
                };
                Ok((result, transaction))
            })
            .await
        };
        deadline.bound(work).await
    }

    /// Returns `None` once the transaction has ended by itself.
    pub fn database(&self) -> Option<&Database> {
        Some(&self.lease.as_ref()?.database)
    }

    pub async fn run(&mut self, job: Job) -> Result<QueryResult, Failure> {
        self.lend(job.deadline, move |lease, stop| lease.run(&job, stop))
            .await
    }

    /// Starts to capture changes in a transaction that is already open.
    pub async fn start_capture(&mut self, capture: Capture) -> Result<(), Failure> {
        let job = self.first.clone();
        let start = move |link: &mut Link| start_capture(link, &capture);
        self.lend(job.deadline, move |lease, _| lease.use_link(&job, start))
            .await
    }

    /// Ends the capture, and returns what has changed.
    pub async fn take_changes(&mut self) -> Result<Vec<TableChanges>, Failure> {
        let job = self.first.clone();
        self.lend(job.deadline, move |lease, _| {
            let keeps_triggers = matches!(lease.permit, Permit::RecordingWriter { .. });
            lease.use_link(&job, |link| {
                let (recorder, connection) = link.recorder()?;
                let changes = recorder.finish(connection)?;
                if !keeps_triggers {
                    recorder.drop_triggers(connection)?;
                }
                Ok(changes)
            })
        })
        .await
    }

    async fn lend<T: Send + 'static>(
        &mut self,
        deadline: Deadline,
        work: impl FnOnce(&mut Lease, &StopSignal) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let mut lease = self.lease.take().ok_or_else(already_ended)?;
        let (result, lease) = deadline
            .bound(run_off_worker(deadline, move |stop| {
                Ok((work(&mut lease, stop), lease))
            }))
            .await?;
        self.lease = Some(lease);
        result
    }

    pub async fn insert(mut self, rows: Arc<RowBatch>) -> Result<Self, Failure> {
        run_off_worker(self.first.deadline, move |_| {
            let lease = self.lease.as_mut().ok_or_else(already_ended)?;
            let inserted = execute::insert(&lease.open_link()?.connection, &rows);
            inserted
                .map_err(|error| lease.failure(error, &self.first))
                .map(|()| self)
        })
        .await
    }

    pub async fn commit(self) -> Result<(), Failure> {
        let mut lease = self.lease.ok_or_else(already_ended)?;
        run_off_worker(self.first.deadline, move |stop| {
            let link = lease.open_link()?;
            let committed =
                stop.retry_while_locked(|| Ok(link.connection.execute_batch("COMMIT")?));
            committed.map_err(|error| lease.failure(error, &self.first))
        })
        .await
    }
}

impl Lease {
    fn open(&mut self) -> Result<Link, DriverError> {
        let (link, begin) = match &mut self.permit {
            Permit::Reader { .. } => (self.database.reader()?, "BEGIN"),
            Permit::Writer(idle) => {
                let link = Link::reuse(idle.take(), &self.database.path, Role::Writer)?;
                (link, "BEGIN IMMEDIATE")
            }
            Permit::RecordingWriter { .. } => {
                let idle = self.database.recording_writer.lock().take();
                let link = Link::reuse(idle, &self.database.path, Role::Writer)?;
                (link, "BEGIN IMMEDIATE")
            }
        };
        link.connection.execute_batch(begin)?;
        Ok(link)
    }

    fn run(&mut self, job: &Job, stop: &StopSignal) -> Result<QueryResult, Failure> {
        let link = self.open_link()?;
        let result = match job.role {
            Role::Reader => stop.retry_while_locked(|| link.run(job, stop)),
            Role::Writer => link.run(job, stop),
        };
        result.map_err(|error| self.failure(error, job))
    }

    fn use_link<T>(
        &mut self,
        job: &Job,
        work: impl FnOnce(&mut Link) -> Result<T, DriverError>,
    ) -> Result<T, Failure> {
        work(self.open_link()?).map_err(|error| self.failure(error, job))
    }

    /// Some failures make SQLite roll back by itself, and each later statement would then commit
    /// alone.
    fn open_link(&mut self) -> Result<&mut Link, Failure> {
        self.link
            .as_mut()
            .filter(|link| !link.connection.is_autocommit())
            .ok_or_else(already_ended)
    }

    fn failure(&self, error: DriverError, job: &Job) -> Failure {
        error.into_failure(&self.database.name, job)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let link = self.link.take().filter(Link::reset);
        match &mut self.permit {
            Permit::Reader { .. } => self.database.idle_readers.lock().extend(link),
            Permit::Writer(idle) => **idle = link,
            Permit::RecordingWriter { .. } => *self.database.recording_writer.lock() = link,
        }
    }
}

fn start_capture(link: &mut Link, capture: &Capture) -> Result<(), DriverError> {
    let (recorder, connection) = link.recorder()?;
    recorder.start(connection, capture)
}
