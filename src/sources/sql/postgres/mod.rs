//! The PostgreSQL driver.
//!
//! It speaks the protocol itself, so that a transaction's start, its statements and its cleanup can
//! share one round trip. Behind a pooler such as PgBouncer, it keeps nothing on the server from one
//! transaction to the next.

mod batch;
mod bind;
mod columns;
mod description;
mod endpoint;
mod error;
mod login;
mod prepared;
mod quick;
mod settings;
mod test_transaction;
mod timeouts;
mod wire;

pub use quick::read_shared;
pub use settings::Settings;
pub use test_transaction::isolate;

use std::sync::Arc;
use std::time::{Duration, Instant};

use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;
use tokio::time::timeout;

use self::batch::{Batch, Memory};
use self::description::Descriptions;
use self::login::{CancelKey, Session};
use self::prepared::Prepared;
use self::test_transaction::TestTransaction;
use self::timeouts::Timeouts;
use self::wire::Wire;
use super::error::DriverError;
use super::link::{self, COMMAND_TIMEOUT, Position, with_timeout};
use super::{Job, QueryResult, already_ended};
use crate::plan::Statement;

/// What the driver sets in every session.
const SETTINGS: [&str; 2] = [
    // Otherwise bytes could not be read back from the server's JSON.
    "bytea_output = hex",
    // A server that is set to round its floats would give a cursor the wrong position.
    "extra_float_digits = 3",
];

/// What the connections of one pool share.
pub struct Server {
    settings: Settings,
    descriptions: Arc<Descriptions>,
    test: Option<Arc<TestTransaction>>,
}

pub struct Link {
    wire: Wire,
    cancel_key: CancelKey,
    /// See [`Session::is_direct`].
    is_direct: bool,
    round_trip: Duration,
    may_unlock: bool,
    timeouts: Option<Timeouts>,
    descriptions: Arc<Descriptions>,
    prepared: Prepared,
    is_clean: bool,
    /// This is `None` on a new connection.
    last_used: Option<Instant>,
    /// This is set only by `routegate test`, whose calls never commit.
    test: Option<Arc<TestTransaction>>,
}

impl Server {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            descriptions: Arc::default(),
            test: None,
        }
    }
}

impl link::Link for Link {
    type Settings = Server;

    async fn open(server: &Server) -> Result<Self, DriverError> {
        let Session {
            mut wire,
            cancel_key,
            is_direct,
            round_trip,
            may_unlock,
            timeouts,
        } = login::log_in(&server.settings).await?;
        if is_direct {
            wire.script(&settings_script())?;
            wire.finish().await?;
        }
        let mut link = Self {
            wire,
            cancel_key,
            is_direct,
            round_trip,
            may_unlock,
            // A test's transaction outlasts its calls.
            timeouts: timeouts.filter(|_| server.test.is_none()),
            descriptions: server.descriptions.clone(),
            prepared: Prepared::new(),
            is_clean: true,
            last_used: None,
            test: server.test.clone(),
        };
        if let Some(test) = &server.test {
            link.begin_test(test).await?;
        }
        Ok(link)
    }

    async fn run(
        &mut self,
        jobs: &[Job],
        mut position: Position,
    ) -> Result<Vec<QueryResult>, DriverError> {
        self.wire.settle().await?;
        if self.test.is_some() {
            if position.begins {
                Box::pin(self.begin_test_call(jobs[0].role)).await?;
            }
            position = Position::INSIDE;
        }
        // Outside a transaction, each statement would commit by itself.
        if !position.begins && !self.wire.is_in_transaction() {
            return Err(already_ended().into());
        }
        // What a job's own change of the schema has made is new at each call.
        let mut statements = jobs.iter().flat_map(|job| &job.sql.statements);
        let memory = if self.test.is_some() || statements.any(|statement| statement.changes_schema)
        {
            Memory::Ignore
        } else {
            Memory::Use
        };
        let mut batch = self.batch(jobs, position, memory);
        let mut outcome = batch.run().await;
        if batch.may_be_outdated && position.begins {
            self.clean_up().await?;
            batch = self.batch(jobs, position, Memory::Ignore);
            outcome = batch.run().await;
        }
        outcome?;
        let results = batch.into_results().into_iter();
        results.map(|result| Ok(result?)).collect()
    }

    async fn check(&mut self, statement: &Statement, job: &Job) -> Result<(), DriverError> {
        let mut batch = self.batch(std::slice::from_ref(job), Position::ONLY, Memory::Ignore);
        batch.check(statement).await
    }

    async fn may_have_kept_writes(&mut self, _: &Job, _: &DriverError) -> bool {
        false
    }

    async fn commit(&mut self) -> Result<(), DriverError> {
        self.wire.settle().await?;
        if !self.wire.is_in_transaction() {
            return Err(already_ended().into());
        }
        if self.test.is_some() {
            return Box::pin(self.commit_test_call()).await;
        }
        self.wire
            .script(&format!("COMMIT; {}", self.reset_script()))?;
        match self.wire.receive().await? {
            Message::CommandComplete(done) if done.tag().is_ok_and(|tag| tag == "COMMIT") => {}
            // The server rolls back a transaction in which a statement has failed.
            _ => return Err(already_ended().into()),
        }
        // The write is made, whatever becomes of the reset.
        let _ = with_timeout(COMMAND_TIMEOUT, self.finish_reset()).await;
        Ok(())
    }

    fn is_clean(&self) -> bool {
        self.is_clean
    }

    async fn clean_up(&mut self) -> Result<(), DriverError> {
        self.wire.settle().await?;
        if self.test.is_some() {
            return Box::pin(self.roll_back_test_call()).await;
        }
        let rollback = if self.wire.is_in_transaction() {
            "ROLLBACK; "
        } else {
            ""
        };
        self.wire
            .script(&format!("{rollback}{}", self.reset_script()))?;
        self.finish_reset().await
    }

    /// It waits for the session to end, because until then the server counts it against its limits.
    async fn abandon(mut self, server: &Server) {
        /// The server ignores a cancel that arrives between two statements.
        const CANCEL_INTERVAL: Duration = Duration::from_millis(250);
        // A pooler forgets the cancel key when the connection ends, so the cancel comes first.
        while self.cancel_key.cancel(&server.settings).await.is_ok() {
            if timeout(CANCEL_INTERVAL, self.wire.settle()).await.is_ok() {
                frontend::terminate(&mut self.wire.queued);
                self.wire.send();
                return self.wire.closed().await;
            }
        }
    }
}

impl Link {
    fn batch<'a>(&'a mut self, jobs: &'a [Job], position: Position, memory: Memory) -> Batch<'a> {
        self.is_clean = false;
        Batch::new(self, jobs, position, memory)
    }

    /// This does what DISCARD ALL does, but keeps the driver's own settings and statements. It is
    /// sent in one message with the end of the transaction, so a pooler gives it to that session.
    fn reset_script(&self) -> String {
        let own_settings = if self.is_direct {
            &settings_script()
        } else {
            // A pooler sets this with SET, so RESET ALL undoes it.
            "SET client_encoding = 'UTF8'"
        };
        let deallocate = if self.prepared.is_in_doubt {
            "; DEALLOCATE ALL"
        } else {
            ""
        };
        format!(
            "CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ALL; UNLISTEN *; \
             SELECT pg_catalog.pg_advisory_unlock_all(); \
             DISCARD TEMP; DISCARD SEQUENCES; {own_settings}{deallocate}"
        )
    }

    async fn finish_reset(&mut self) -> Result<(), DriverError> {
        self.wire.finish().await?;
        if self.prepared.is_in_doubt {
            self.prepared = Prepared::new();
        }
        self.mark_clean();
        Ok(())
    }

    fn mark_clean(&mut self) {
        self.is_clean = true;
        self.last_used = Some(Instant::now());
    }
}

fn settings_script() -> String {
    SETTINGS.map(|setting| format!("SET {setting}")).join("; ")
}
