//! The connections to a database server.
//!
//! A job runs on its caller's thread, on a leased connection. Work that must go on after the caller
//! has left runs in the background: connecting, committing, cleaning up and stopping a statement.

use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::error::DriverError;
use super::link::{COMMAND_TIMEOUT, Link, More, Position, with_timeout};
use super::span::Spans;
use super::{Job, QueryResult, already_ended};
use crate::call::Failure;
use crate::sources::{BACKGROUND, CONNECT_TIMEOUT};

const COMMIT_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Pool<L: Link> {
    pub name: String,
    pub spans: Spans,
    settings: L::Settings,
    size: usize,
    /// Each idle connection, after the thread that used it last.
    idle: Mutex<Vec<(ThreadId, L)>>,
    permits: Arc<Semaphore>,
    /// When and why connecting last failed.
    outage: Mutex<Option<(Instant, String)>>,
}

/// One use of a connection. Dropping it rolls back what is not committed.
pub struct Lease<L: Link> {
    pool: Arc<Pool<L>>,
    /// This is `None` once the connection has been given up.
    held: Option<(L, OwnedSemaphorePermit)>,
    /// Whether the server may still be working, because the caller did not wait for its answer.
    is_running: bool,
    was_idle: bool,
}

pub struct Transaction<L: Link> {
    pub pool: Arc<Pool<L>>,
    state: State<L>,
    pub met_changed_table: bool,
}

enum State<L: Link> {
    /// The transaction begins together with its first jobs.
    NotBegun,
    /// The job is the latest one. It decides how a failure of the commit is reported.
    Open(Box<Lease<L>>, Job),
    Ended,
}

impl<L: Link> Pool<L> {
    pub fn new(name: &str, settings: L::Settings, size: usize) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            spans: Spans::default(),
            settings,
            size,
            idle: Mutex::default(),
            permits: Arc::new(Semaphore::new(size)),
            outage: Mutex::default(),
        })
    }

    /// Sends nothing yet.
    pub fn transaction(self: &Arc<Self>) -> Transaction<L> {
        Transaction {
            pool: self.clone(),
            state: State::NotBegun,
            met_changed_table: false,
        }
    }

    /// Returns the database's error, if any, for each statement of the job. It fails if the
    /// database is unavailable.
    pub async fn check(self: &Arc<Self>, job: &Job) -> Result<Vec<Option<String>>, DriverError> {
        let mut statement_errors = Vec::new();
        for statement in &job.sql.statements {
            let (mut lease, checked) = loop {
                let mut lease = self.lease().await?;
                let checked =
                    with_timeout(COMMIT_TIMEOUT, lease.link().check(statement, job)).await;
                if !lease.was_closed(&checked) {
                    break (lease, checked);
                }
            };
            statement_errors.push(DriverError::statement_error(checked)?);
            // The next statement then finds this connection idle.
            with_timeout(COMMAND_TIMEOUT, lease.link().clean_up()).await?;
        }
        Ok(statement_errors)
    }

    /// Returns the number of connections in use and the number of idle ones.
    pub fn connections(&self) -> (usize, usize) {
        let in_use = self.size - self.permits.available_permits();
        (in_use, self.idle.lock().len())
    }

    /// Returns whether a connection is free beyond the quarter that no single caller may use.
    pub fn has_spare_connection(&self) -> bool {
        self.permits.available_permits() > self.size / 4
    }

    pub fn close(&self) {
        if self.permits.available_permits() < self.size {
            let all_permits = self.permits.acquire_many(self.size as u32);
            let _ = BACKGROUND.block_on(async { timeout(COMMAND_TIMEOUT, all_permits).await });
        }
        self.idle.lock().clear();
    }

    pub async fn lease(self: &Arc<Self>) -> Result<Lease<L>, DriverError> {
        let arrived = Instant::now();
        let permits = self.permits.clone();
        let permit = permits.acquire_owned().await.map_err(Failure::internal)?;
        if let Some(link) = self.take_idle() {
            return Ok(self.leased(link, permit, true));
        }
        // Jobs that queued behind a failed attempt to connect share its failure, so that they do
        // not each wait for a timeout.
        if let Some((failed, cause)) = &*self.outage.lock()
            && *failed > arrived
        {
            return Err(DriverError::Unreachable(cause.clone()));
        }
        let opening = BACKGROUND.spawn(self.clone().open(permit));
        opening.await.map_err(Failure::internal)?
    }

    /// Prefers a connection that this thread used last, whose socket this thread already watches.
    fn take_idle(&self) -> Option<L> {
        let here = thread::current().id();
        let mut idle = self.idle.lock();
        let nearest = idle.iter().rposition(|(thread, _)| *thread == here);
        let index = nearest.or(idle.len().checked_sub(1))?;
        Some(idle.remove(index).1)
    }

    fn put_idle(&self, link: L) {
        self.idle.lock().push((thread::current().id(), link));
    }

    async fn open(self: Arc<Self>, permit: OwnedSemaphorePermit) -> Result<Lease<L>, DriverError> {
        match with_timeout(CONNECT_TIMEOUT, L::open(&self.settings)).await {
            Ok(link) => Ok(self.leased(link, permit, false)),
            Err(error) => {
                *self.outage.lock() = Some((Instant::now(), error.to_string()));
                Err(DriverError::Unreachable(error.to_string()))
            }
        }
    }

    fn leased(self: &Arc<Self>, link: L, permit: OwnedSemaphorePermit, was_idle: bool) -> Lease<L> {
        Lease {
            pool: self.clone(),
            held: Some((link, permit)),
            is_running: false,
            was_idle,
        }
    }

    /// Makes a used connection idle again, or closes it.
    async fn recover(&self, mut link: L, is_running: bool) {
        if !is_running && with_timeout(COMMAND_TIMEOUT, link.clean_up()).await.is_ok() {
            self.put_idle(link);
        } else {
            let _ = timeout(CONNECT_TIMEOUT, link.abandon(&self.settings)).await;
        }
    }
}

impl<L: Link> Lease<L> {
    pub fn link(&mut self) -> &mut L {
        let (link, _) = self.held.as_mut().expect("a lease holds its link");
        link
    }

    /// Stops what the connection is running, and closes it.
    pub fn abandon(mut self) {
        self.is_running = true;
    }

    /// Returns whether the connection turned out to have closed while it was idle. If so, it is
    /// discarded. So are the other idle connections, which have probably closed too.
    fn was_closed<T>(&mut self, result: &Result<T, DriverError>) -> bool {
        let was_closed = self.was_idle && matches!(result, Err(DriverError::NotBegun(_)));
        if was_closed {
            self.pool.idle.lock().clear();
            self.held = None;
        }
        was_closed
    }
}

impl<L: Link> Drop for Lease<L> {
    fn drop(&mut self) {
        let Some((link, permit)) = self.held.take() else {
            return;
        };
        if !self.is_running && link.is_clean() {
            return self.pool.put_idle(link);
        }
        let pool = self.pool.clone();
        let is_running = self.is_running;
        BACKGROUND.spawn(async move {
            pool.recover(link, is_running).await;
            drop(permit);
        });
    }
}

impl<L: Link> Transaction<L> {
    /// Runs jobs that have the same role, author and deadline. If the deadline passes or the future
    /// is dropped, the statement is stopped and the transaction ends.
    pub async fn run(&mut self, jobs: &[Job], more: More) -> Result<Vec<QueryResult>, Failure> {
        match jobs.first() {
            Some(job) => {
                job.deadline
                    .bound(self.run_unbounded(job, jobs, more))
                    .await
            }
            None => Ok(Vec::new()),
        }
    }

    async fn run_unbounded(
        &mut self,
        job: &Job,
        jobs: &[Job],
        more: More,
    ) -> Result<Vec<QueryResult>, Failure> {
        let failure = |error: DriverError| error.into_failure(&self.pool.name, job);
        let position = Position {
            begins: matches!(self.state, State::NotBegun),
            ends: more == More::None,
        };
        let (mut lease, results) = match std::mem::replace(&mut self.state, State::Ended) {
            // Nothing is committed yet, so this is the one place where trying again is safe.
            State::NotBegun => loop {
                let mut lease = Box::new(self.pool.lease().await.map_err(failure)?);
                lease.is_running = true;
                let results = lease.link().run(jobs, position).await;
                if !lease.was_closed(&results) {
                    break (lease, results);
                }
            },
            State::Open(mut lease, _) => {
                lease.is_running = true;
                let results = lease.link().run(jobs, position).await;
                (lease, results)
            }
            State::Ended => return Err(already_ended()),
        };
        self.met_changed_table |= matches!(results, Err(DriverError::TableChanged));
        let results = match results {
            Ok(results) => Ok(results),
            Err(error) if lease.link().may_have_kept_writes(job, &error).await => {
                Err(failure(error).after_write(false))
            }
            Err(error) => Err(failure(error)),
        };
        lease.is_running = false;
        self.state = State::Open(lease, job.clone());
        results
    }

    pub async fn commit(self) -> Result<(), Failure> {
        let (mut lease, job) = match self.state {
            State::NotBegun => return Ok(()),
            State::Open(lease, job) => (lease, job),
            State::Ended => return Err(already_ended()),
        };
        let committing = BACKGROUND.spawn(async move {
            let committed = with_timeout(COMMIT_TIMEOUT, lease.link().commit()).await;
            lease.is_running = matches!(committed, Err(DriverError::Unreachable(_)));
            committed
        });
        match committing.await {
            Ok(Ok(())) => Ok(()),
            Ok(Err(lost @ DriverError::Unreachable(_))) => {
                Err(lost.into_failure(&self.pool.name, &job).after_write(false))
            }
            Ok(Err(refusal)) => Err(refusal.into_failure(&self.pool.name, &job)),
            Err(panic) => Err(Failure::internal(panic).after_write(false)),
        }
    }
}
