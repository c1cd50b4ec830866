//! The drivers: each runs a route's SQL on one kind of database and writes the result as JSON, or
//! sends a route's request to an HTTP service.

mod bulk;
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

pub use bulk::{Bulk, Field};
pub use plain::Plain;
pub use postgres::array_text;
pub use rows::LARGEST_EXACT;

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::runtime::Runtime;

use self::pool::Pool;
use self::sqlite::Pace;
use crate::call::{Args, Failure};
use crate::plan::{Deadline, Engine, Shape, Sql};

/// To one database. SQLite has one more, which writes.
pub const MOST_CONNECTIONS: usize = 16;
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
    pub author: Author,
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

/// Who wrote a job's SQL.
#[derive(Clone)]
pub enum Author {
    Map,
    /// The gateway, which must be able to write each value back as it was. Integers are never strings,
    /// and what JSON lacks is `{"hex": ..}` or `{"real": "Infinity"}`.
    Gateway,
    /// A caller, who is told what the database says against it. SQLite reads only what this allows.
    Caller(Arc<MayRead>),
}

/// Takes a table, a column, and the view or common table that asks for it.
pub type MayRead = dyn Fn(&str, &str, Option<&str>) -> bool + Send + Sync;

pub struct Answer {
    pub json: Vec<u8>,
    pub truncated: bool,
    /// How many rows each statement changed, the queries left out.
    pub affected: Vec<u64>,
}

impl Job {
    fn with_no_values(sql: Arc<Sql>, role: Role, deadline: Deadline) -> Self {
        let slots = sql.statements.iter().flat_map(|statement| &statement.slots);
        let args = (0..slots.map(|slot| slot.param + 1).max().unwrap_or(0)).map(|_| None).collect();
        Self { sql, args, role, author: Author::Map, max_rows: 0, max_bytes: 0, deadline }
    }
}

impl Answer {
    pub fn rows<T: DeserializeOwned>(&self) -> Result<Vec<T>, Failure> {
        #[derive(Deserialize)]
        struct Rows<T> {
            rows: Vec<T>,
        }
        serde_json::from_slice(&self.json).map(|Rows { rows }| rows).map_err(Failure::internal)
    }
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
            // Boxed, so that a quick read does not carry the room that this needs.
            _ => Box::pin(self.begin_with(job)).await?,
        };
        Ok((answer, writes.then_some(transaction)))
    }

    /// A transaction for jobs that depend on each other's answers. A reader's sees one state of the data.
    pub async fn begin(&self, role: Role, deadline: Deadline) -> Result<Transaction, Failure> {
        let sql = Arc::new(Sql { database: 0, statements: Vec::new(), shape: Shape::Affected, max_affected: None });
        Ok(self.begin_with(Job::with_no_values(sql, role, deadline)).await?.1)
    }

    async fn begin_with(&self, job: Job) -> Result<(Answer, Transaction), Failure> {
        match self {
            Self::Sqlite(database) => {
                let (answer, transaction) = sqlite::Transaction::begin(database, job).await?;
                Ok((answer, Transaction::Sqlite(transaction)))
            }
            Self::Postgres(pool) => pool.run(job).await,
            Self::Mysql(pool) => pool.run(job).await,
        }
    }

    /// What the database says against each statement of each, or why it cannot be asked. It runs none of them.
    pub fn check(&self, all: &[&Arc<Sql>]) -> Result<Vec<Vec<Option<String>>>, String> {
        // MySQL refuses even to prepare a write in a reader's session.
        let role = if self.engine() == Engine::Mysql { Role::Writer } else { Role::Reader };
        let jobs = all.iter().map(|sql| Job::with_no_values(Arc::clone(sql), role, Deadline::after(CONNECT_TIMEOUT)));
        let objections = match self {
            Self::Sqlite(database) => database.check(all),
            Self::Postgres(pool) => jobs.map(|job| BACKGROUND.block_on(pool.check(&job))).collect(),
            Self::Mysql(pool) => jobs.map(|job| BACKGROUND.block_on(pool.check(&job))).collect(),
        };
        objections.map_err(|trouble| trouble.to_string())
    }

    pub fn engine(&self) -> Engine {
        match self {
            Self::Sqlite(_) => Engine::Sqlite,
            Self::Postgres(_) => Engine::Postgres,
            Self::Mysql(_) => Engine::Mysql,
        }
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
    /// After a failure it must be dropped, or rolled back to a savepoint.
    pub async fn run(&mut self, job: Job) -> Result<Answer, Failure> {
        match self {
            Self::Sqlite(transaction) => transaction.run(job).await,
            Self::Pooled(transaction) => transaction.run(job).await,
        }
    }

    /// Not raced against the deadline: the caller must learn what really happened.
    pub async fn commit(self) -> Result<(), Failure> {
        match self {
            Self::Sqlite(transaction) => transaction.commit().await,
            Self::Pooled(transaction) => transaction.commit().await,
        }
    }
}

fn already_ended() -> Failure {
    Failure::internal("the transaction ended by itself")
}

/// An error with its causes, which these libraries leave out of its own text.
fn explained(error: &dyn std::error::Error) -> String {
    match error.source().map(explained) {
        Some(cause) if !error.to_string().contains(&cause) => format!("{error}: {cause}"),
        _ => error.to_string(),
    }
}
