//! A transaction keeps one connection from BEGIN to its end, and lends it to a blocking thread for
//! each job.

use std::sync::Arc;

use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit};

use super::link::{Link, StopSignal};
use super::{Database, execute, run_off_worker};
use crate::call::Failure;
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
    Reader { _permit: OwnedSemaphorePermit },
    Writer(OwnedMutexGuard<Option<Link>>),
}

impl Transaction {
    pub async fn begin(database: &Arc<Database>, job: Job) -> Result<(QueryResult, Self), Failure> {
        let deadline = job.deadline;
        let work = async {
            let permit = match job.role {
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

    pub async fn run(&mut self, job: Job) -> Result<QueryResult, Failure> {
        let mut lease = self.lease.take().ok_or_else(already_ended)?;
        let deadline = job.deadline;
        let (result, lease) = deadline
            .bound(run_off_worker(deadline, move |stop| {
                Ok((lease.run(&job, stop), lease))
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
        }
    }
}
