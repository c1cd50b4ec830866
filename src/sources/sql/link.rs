//! What the pool needs from the driver of a database server.

use std::time::Duration;

use super::error::DriverError;
use super::{Job, QueryResult};
use crate::plan::{Deadline, Statement};

/// BEGIN and ROLLBACK are quick, so a connection that takes longer than this for one of them is
/// closed.
pub const COMMAND_TIMEOUT: Duration = Duration::from_secs(2);

/// A call that ends at its deadline still needs this long to commit.
const TIME_TO_COMMIT: Duration = Duration::from_secs(2);
/// Both servers refuse a longer timeout.
const MAX_SILENCE: Duration = Duration::from_secs(2_000_000);

/// Returns how long from now the server should wait for the gateway, before it ends a transaction.
pub fn silence_limit(deadline: Deadline) -> Duration {
    (deadline.time_left() + TIME_TO_COMMIT).min(MAX_SILENCE)
}

/// Where some jobs stand in their transaction.
#[derive(Clone, Copy)]
pub struct Position {
    pub begins: bool,
    /// Whether only the commit or the rollback follows them.
    pub ends: bool,
}

/// Whether a transaction may have more jobs after some.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum More {
    MayFollow,
    None,
}

impl Position {
    /// The jobs are all of the transaction's work.
    pub const ONLY: Self = Self {
        begins: true,
        ends: true,
    };

    /// The jobs neither begin nor end their transaction.
    pub const INSIDE: Self = Self {
        begins: false,
        ends: false,
    };
}

/// One connection to a server.
pub trait Link: Sized + Send + 'static {
    type Settings: Send + Sync;

    fn open(settings: &Self::Settings) -> impl Future<Output = Result<Self, DriverError>> + Send;

    /// Runs one or more jobs in order, and returns a result for each.
    ///
    /// If they begin a transaction, it is one in which the database restricts them
    /// to their role. If the server does not confirm that, the error is `NotBegun`.
    fn run(
        &mut self,
        jobs: &[Job],
        position: Position,
    ) -> impl Future<Output = Result<Vec<QueryResult>, DriverError>> + Send;

    /// Begins a transaction as `run` does, and makes the database parse the statement without
    /// running it.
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

    fn commit(&mut self) -> impl Future<Output = Result<(), DriverError>> + Send;

    /// Returns whether the connection is ready for another call with no `clean_up`.
    fn is_clean(&self) -> bool;

    /// Rolls back what is not committed, and clears the call's settings, variables, locks and
    /// temporary tables.
    fn clean_up(&mut self) -> impl Future<Output = Result<(), DriverError>> + Send;

    /// Stops the connection's running statement, and closes the connection.
    fn abandon(self, settings: &Self::Settings) -> impl Future<Output = ()> + Send;
}

pub async fn with_timeout<T>(
    duration: Duration,
    work: impl Future<Output = Result<T, DriverError>>,
) -> Result<T, DriverError> {
    let late = |_| {
        Err(DriverError::Unreachable(format!(
            "no answer within {duration:?}"
        )))
    };
    tokio::time::timeout(duration, work)
        .await
        .unwrap_or_else(late)
}
