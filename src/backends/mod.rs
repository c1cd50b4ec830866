//! The drivers: each runs a route's SQL on one kind of database and writes the result as JSON, or
//! sends a route's request to an HTTP service.

mod mysql;
mod plain;
mod pool;
mod postgres;
mod rows;
pub mod service;
pub mod sqlite;
mod tally;
mod tls;
mod trouble;

pub use plain::Plain;

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::runtime::Runtime;

use self::pool::Pool;
use self::sqlite::Pace;
use crate::call::{Args, Failure};
use crate::plan::{Deadline, Engine, Sql};

/// How long a server may take to accept a connection before it counts as down.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Runs what no single worker owns: shared connections, which work only while the runtime that
/// opened them runs, and work that must go on when its caller has left.
pub static BACKGROUND: LazyLock<Runtime> = LazyLock::new(|| {
    let built = tokio::runtime::Builder::new_multi_thread().thread_name("background").enable_all().build();
    built.expect("the system can start threads")
});

/// One call's work for a database.
#[derive(Clone)]
pub struct Job {
    pub sql: Arc<Sql>,
    pub args: Args,
    pub role: Role,
    pub max_rows: usize,
    pub max_bytes: usize,
    pub deadline: Deadline,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The database itself refuses its writes.
    Reader,
    Writer,
}

pub struct Answer {
    pub json: Vec<u8>,
    pub truncated: bool,
}

pub enum Database {
    Sqlite(Arc<sqlite::Database>),
    Postgres(Arc<Pool<postgres::Link>>),
    Mysql(Arc<Pool<mysql::Link>>),
}

/// Changes that are made and not yet committed. Dropping it takes them back.
pub enum Transaction {
    Sqlite(sqlite::Transaction),
    Pooled(pool::Transaction),
}

impl Database {
    /// Connects to nothing yet. The error never repeats `address`, which may hold a password.
    pub fn new(name: &str, engine: Engine, address: &str, folder: &Path) -> Result<Self, String> {
        Ok(match engine {
            Engine::Sqlite => Self::Sqlite(Arc::new(sqlite::Database::new(name, &folder.join(address)))),
            Engine::Postgres => Self::Postgres(Pool::new(name, postgres::Settings::parse(address.trim(), folder)?)),
            Engine::Mysql => Self::Mysql(Pool::new(name, mysql::Settings::parse(address.trim(), folder)?)),
        })
    }

    /// A writer's job also gives its transaction.
    pub async fn run(&self, job: Job, pace: &Arc<Pace>) -> Result<(Answer, Option<Transaction>), Failure> {
        let writes = job.role == Role::Writer;
        let (answer, transaction) = match self {
            Self::Sqlite(database) if !writes => return Ok((database.read(job, pace).await?, None)),
            Self::Sqlite(database) => database.write(job).await?,
            Self::Postgres(pool) => pool.run(job).await?,
            Self::Mysql(pool) => pool.run(job).await?,
        };
        Ok((answer, writes.then_some(transaction)))
    }

    /// How many connections are in use, and how many idle.
    pub fn connections(&self) -> (usize, usize) {
        match self {
            Self::Sqlite(database) => database.connections(),
            Self::Postgres(pool) => pool.connections(),
            Self::Mysql(pool) => pool.connections(),
        }
    }

    /// Before the process ends: lets a statement that is being stopped stop, and closes the connections.
    pub fn close(&self) {
        match self {
            Self::Sqlite(database) => database.close(),
            Self::Postgres(pool) => pool.close(),
            Self::Mysql(pool) => pool.close(),
        }
    }
}

impl Transaction {
    /// Not raced against the deadline: the caller must learn what really happened.
    pub async fn commit(self) -> Result<(), Failure> {
        match self {
            Self::Sqlite(transaction) => transaction.commit().await,
            Self::Pooled(transaction) => transaction.commit().await,
        }
    }
}

/// An error with its causes, which these libraries leave out of its own text.
fn explained(error: &dyn std::error::Error) -> String {
    match error.source().map(explained) {
        Some(cause) if !error.to_string().contains(&cause) => format!("{error}: {cause}"),
        _ => error.to_string(),
    }
}
