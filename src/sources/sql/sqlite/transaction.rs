//! A transaction keeps one connection from BEGIN to its end, and lends it to a blocking thread for
//! each job.

use std::sync::Arc;

use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit};

use super::link::{Link, Stop};
use super::{Database, execute, off_worker};
use crate::call::Failure;
use crate::sources::sql::error::DriverError;
use crate::sources::sql::{Job, QueryResult, Role, RowBatch, already_ended};

pub struct Transaction {
    first: Job,
    /// This is `None` after a job was abandoned halfway, which rolls everything back.
    seat: Option<Box<Seat>>,
}

struct Seat {
    database: Arc<Database>,
    link: Option<Link>,
    turn: Turn,
}

enum Turn {
    Reader { _permit: OwnedSemaphorePermit },
    Writer(OwnedMutexGuard<Option<Link>>),
}

impl Transaction {
    pub async fn begin(database: &Arc<Database>, job: Job) -> Result<(QueryResult, Self), Failure> {
        let deadline = job.deadline;
        let work = async {
            let turn = match job.role {
                Role::Writer => Turn::Writer(database.writer.clone().lock_owned().await),
                Role::Reader => {
                    let permit = database.reader_turns.clone().acquire_owned().await;
                    Turn::Reader {
                        _permit: permit.map_err(Failure::internal)?,
                    }
                }
            };
            let mut seat = Box::new(Seat {
                database: database.clone(),
                link: None,
                turn,
            });
            off_worker(deadline, move |stop| {
                seat.link = Some(
                    stop.waiting_for_locks(|| seat.open())
                        .map_err(|error| seat.failure(error, &job))?,
                );
                let answer = seat.run(&job, stop)?;
                let transaction = Self {
                    first: job,
                    seat: Some(seat),
                };
                Ok((answer, transaction))
            })
            .await
        };
        deadline.bound(work).await
    }

    pub async fn run(&mut self, job: Job) -> Result<QueryResult, Failure> {
        let mut seat = self.seat.take().ok_or_else(already_ended)?;
        let deadline = job.deadline;
        let (answer, seat) = deadline
            .bound(off_worker(deadline, move |stop| {
                Ok((seat.run(&job, stop), seat))
            }))
            .await?;
        self.seat = Some(seat);
        answer
    }

    pub async fn insert(mut self, rows: Arc<RowBatch>) -> Result<Self, Failure> {
        off_worker(self.first.deadline, move |_| {
            let seat = self.seat.as_mut().ok_or_else(already_ended)?;
            let inserted = execute::insert(&seat.open_link()?.connection, &rows);
            inserted
                .map_err(|error| seat.failure(error, &self.first))
                .map(|()| self)
        })
        .await
    }

    pub async fn commit(self) -> Result<(), Failure> {
        let mut seat = self.seat.ok_or_else(already_ended)?;
        off_worker(self.first.deadline, move |stop| {
            let link = seat.open_link()?;
            let committed =
                stop.waiting_for_locks(|| Ok(link.connection.execute_batch("COMMIT")?));
            committed.map_err(|error| seat.failure(error, &self.first))
        })
        .await
    }
}

impl Seat {
    fn open(&mut self) -> Result<Link, DriverError> {
        let (idle, role, begin) = match &mut self.turn {
            Turn::Reader { .. } => (self.database.idle_reader(), Role::Reader, "BEGIN"),
            Turn::Writer(idle) => (idle.take(), Role::Writer, "BEGIN IMMEDIATE"),
        };
        let link = Link::reuse(idle, &self.database.path, role)?;
        link.connection.execute_batch(begin)?;
        Ok(link)
    }

    fn run(&mut self, job: &Job, stop: &Stop) -> Result<QueryResult, Failure> {
        let link = self.open_link()?;
        let answer = match job.role {
            Role::Reader => stop.waiting_for_locks(|| link.run(job, stop)),
            Role::Writer => link.run(job, stop),
        };
        answer.map_err(|error| self.failure(error, job))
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

impl Drop for Seat {
    fn drop(&mut self) {
        let link = self.link.take().filter(Link::reset);
        match &mut self.turn {
            Turn::Reader { .. } => self.database.idle_readers.lock().extend(link),
            Turn::Writer(idle) => **idle = link,
        }
    }
}
