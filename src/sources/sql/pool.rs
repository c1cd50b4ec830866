//! Connections to a database server, and the life of a job on one.
//!
//! A job runs as a task of its own. If its caller leaves, the task continues for long enough to
//! stop the statement in the database and to clean up the connection.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit, mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::affected_rows::AffectedRows;
use super::error::DriverError;
use super::rows::RowWriter;
use super::{Job, MAX_CONNECTIONS, QueryResult, already_ended};
use crate::call::Failure;
use crate::plan::Statement;
use crate::sources::{BACKGROUND, CONNECT_TIMEOUT};

/// BEGIN and ROLLBACK are quick, so a connection that takes longer than this for one of them is
/// closed.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(2);
const COMMIT_TIMEOUT: Duration = Duration::from_secs(30);

/// One connection to a server.
pub trait Link: Sized + Send + 'static {
    type Settings: Send + Sync;

    fn open(settings: &Self::Settings) -> impl Future<Output = Result<Self, DriverError>> + Send;

    /// Starts a transaction in which the database restricts the job to its role.
    fn begin(&mut self, job: &Job) -> impl Future<Output = Result<(), DriverError>> + Send;

    /// Returns how many rows the statement changed.
    fn execute(
        &mut self,
        statement: &Statement,
        job: &Job,
        writer: Option<&mut RowWriter>,
    ) -> impl Future<Output = Result<u64, DriverError>> + Send;

    /// Makes the database parse and plan the statement, without running it.
    fn check(
        &mut self,
        statement: &Statement,
        job: &Job,
    ) -> impl Future<Output = Result<(), DriverError>> + Send;

    /// Returns whether a part of a failed job may remain in the database, even after a rollback.
    fn may_have_kept_writes(
        &mut self,
        job: &Job,
        error: &DriverError,
    ) -> impl Future<Output = bool> + Send;

    fn command(&mut self, text: &str) -> impl Future<Output = Result<(), DriverError>> + Send;

    /// Clears the settings, variables, locks and temporary tables of one call before the next.
    fn reset(&mut self) -> impl Future<Output = Result<(), DriverError>> + Send;

    /// Stops the connection's running statement, and closes the connection.
    fn abandon(self, settings: &Self::Settings) -> impl Future<Output = ()> + Send;
}

pub struct Pool<L: Link> {
    name: String,
    settings: L::Settings,
    idle: Mutex<Vec<L>>,
    permits: Semaphore,
    /// When and why connecting last failed.
    outage: Mutex<Option<(Instant, String)>>,
}

pub struct Transaction {
    sender: mpsc::UnboundedSender<Message>,
    task: JoinHandle<Result<(), Failure>>,
}

enum Message {
    Run(Job, ResultSender),
    Commit,
}

type ResultSender = oneshot::Sender<Result<QueryResult, Failure>>;

impl<L: Link> Pool<L> {
    pub fn new(name: &str, settings: L::Settings) -> Arc<Self> {
        let permits = Semaphore::new(MAX_CONNECTIONS);
        Arc::new(Self {
            name: name.into(),
            settings,
            idle: Mutex::default(),
            permits,
            outage: Mutex::default(),
        })
    }

    pub async fn run(self: &Arc<Self>, job: Job) -> Result<(QueryResult, Transaction), Failure> {
        let (sender, inbox) = mpsc::unbounded_channel();
        let first = Transaction::send_job(&sender, job);
        let task = BACKGROUND.spawn(self.clone().serve(inbox));
        Ok((first.await?, Transaction { sender, task }))
    }

    /// Returns the database's error, if any, for each statement of the job. It fails if the
    /// database is unavailable.
    pub async fn check(&self, job: &Job) -> Result<Vec<Option<String>>, DriverError> {
        let mut statement_errors = Vec::new();
        for statement in &job.sql.statements {
            let (mut link, _permit) = self.begin(job).await?;
            let checked = with_timeout(COMMIT_TIMEOUT, link.check(statement, job)).await;
            statement_errors.push(DriverError::statement_error(checked)?);
            with_timeout(COMMAND_TIMEOUT, link.command("ROLLBACK")).await?;
            self.idle.lock().push(link);
        }
        Ok(statement_errors)
    }

    /// Returns the number of connections in use and the number of idle ones.
    pub fn connections(&self) -> (usize, usize) {
        (
            MAX_CONNECTIONS - self.permits.available_permits(),
            self.idle.lock().len(),
        )
    }

    pub fn close(&self) {
        if self.permits.available_permits() < MAX_CONNECTIONS {
            let _ = BACKGROUND.block_on(async {
                timeout(
                    COMMAND_TIMEOUT,
                    self.permits.acquire_many(MAX_CONNECTIONS as u32),
                )
                .await
            });
        }
        self.idle.lock().clear();
    }

    /// Runs the jobs of one transaction. It rolls back if the channel closes before a commit.
    async fn serve(
        self: Arc<Self>,
        mut inbox: mpsc::UnboundedReceiver<Message>,
    ) -> Result<(), Failure> {
        let Some(Message::Run(first, mut caller)) = inbox.recv().await else {
            return Ok(());
        };
        let failure = |error: DriverError| error.into_failure(&self.name, &first);
        let (mut link, _permit) = tokio::select! {
            () = caller.closed() => return Ok(()),
            begun = self.begin(&first) => match begun {
                Ok(begun) => begun,
                Err(error) => return caller.send(Err(failure(error))).or(Ok(())),
            },
        };
        let mut message = Some(Message::Run(first.clone(), caller));
        while let Some(Message::Run(job, mut caller)) = message {
            tokio::select! {
                () = caller.closed() => {
                    self.abandon(link).await;
                    return Ok(());
                }
                result = self.run_job(&mut link, &job) => drop(caller.send(result)),
            }
            message = inbox.recv().await;
        }

        let (ending, duration) = if message.is_some() {
            ("COMMIT", COMMIT_TIMEOUT)
        } else {
            ("ROLLBACK", COMMAND_TIMEOUT)
        };
        let ended = with_timeout(duration, link.command(ending)).await;
        if ended.is_ok() && with_timeout(COMMAND_TIMEOUT, link.reset()).await.is_ok() {
            self.idle.lock().push(link);
        } else {
            self.abandon(link).await;
        }
        ended.map_err(|error| match error {
            DriverError::Unreachable(_) => failure(error).after_write(false),
            refusal => failure(refusal),
        })
    }

    async fn run_job(&self, link: &mut L, job: &Job) -> Result<QueryResult, Failure> {
        let error = match execute(link, job).await {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        let is_uncertain = link.may_have_kept_writes(job, &error).await;
        let failure = error.into_failure(&self.name, job);
        Err(if is_uncertain {
            failure.after_write(false)
        } else {
            failure
        })
    }

    /// BEGIN is also the test of an idle connection. Nothing of the job has been sent when it
    /// fails, so this is the one place where trying again is safe.
    async fn begin(&self, job: &Job) -> Result<(L, SemaphorePermit<'_>), DriverError> {
        let arrived = Instant::now();
        let permit = self.permits.acquire().await.map_err(Failure::internal)?;
        let idle = self.idle.lock().pop();
        if let Some(mut link) = idle {
            if with_timeout(COMMAND_TIMEOUT, link.begin(job)).await.is_ok() {
                return Ok((link, permit));
            }
            self.idle.lock().clear();
        }
        // Jobs that queued behind a failed attempt to connect share its failure, so that they do
        // not each wait for a timeout.
        if let Some((failed, cause)) = &*self.outage.lock()
            && *failed > arrived
        {
            return Err(DriverError::Unreachable(cause.clone()));
        }
        let open = async {
            let mut link = L::open(&self.settings).await?;
            link.begin(job).await.map(|()| link)
        };
        with_timeout(CONNECT_TIMEOUT, open)
            .await
            .map(|link| (link, permit))
            .map_err(|error| {
                *self.outage.lock() = Some((Instant::now(), error.to_string()));
                DriverError::Unreachable(error.to_string())
            })
    }

    async fn abandon(&self, link: L) {
        let _ = timeout(CONNECT_TIMEOUT, link.abandon(&self.settings)).await;
    }
}

impl Transaction {
    pub async fn run(&mut self, job: Job) -> Result<QueryResult, Failure> {
        Self::send_job(&self.sender, job).await
    }

    /// Sends the job at once. If the task has ended, the result's channel is closed, and the future
    /// fails.
    fn send_job(
        sender: &mpsc::UnboundedSender<Message>,
        job: Job,
    ) -> impl Future<Output = Result<QueryResult, Failure>> + use<> {
        let deadline = job.deadline;
        let (caller, result) = oneshot::channel();
        let _ = sender.send(Message::Run(job, caller));
        deadline.bound(async { result.await.map_err(|_| already_ended())? })
    }

    pub async fn commit(self) -> Result<(), Failure> {
        self.sender
            .send(Message::Commit)
            .map_err(|_| already_ended())?;
        self.task
            .await
            .map_err(|error| Failure::internal(error).after_write(false))?
    }
}

async fn execute(link: &mut impl Link, job: &Job) -> Result<QueryResult, DriverError> {
    let mut writer = RowWriter::new(job);
    let mut affected_rows = AffectedRows::default();
    for (statement, is_last) in job.sql.in_order() {
        let affected = link
            .execute(statement, job, is_last.then_some(&mut writer))
            .await?;
        affected_rows.add(affected, statement, &job.sql)?;
    }
    Ok(writer.finish(affected_rows)?)
}

async fn with_timeout<T>(
    duration: Duration,
    work: impl Future<Output = Result<T, DriverError>>,
) -> Result<T, DriverError> {
    timeout(duration, work).await.unwrap_or_else(|_| {
        Err(DriverError::Unreachable(format!(
            "no answer within {duration:?}"
        )))
    })
}
