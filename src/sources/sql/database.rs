//! A database of any engine, and a transaction on one.

use std::path::Path;
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use serde::de::{DeserializeOwned, IgnoredAny};

use super::changed_rows::Capture;
use super::internal_query::{self, InternalQuery};
use super::isolation::{Contents, Isolation};
use super::link::More;
use super::pool::{self, Pool};
use super::span::Spans;
pub use super::sqlite::{Readers, copy as copy_file, limit_heap, run_script, scratch};
use super::{Job, QueryResult, ReadTiming, Role, RowBatch, mysql, postgres, sqlite};
use crate::call::Failure;
use crate::dialect::{Dialect, Engine};
use crate::plan::{DEFAULT_CONNECTIONS, Deadline, Shape, Sql};
use crate::sources::{BACKGROUND, CONNECT_TIMEOUT};
use crate::trace::{self, Span};

pub enum Database {
    Sqlite(Arc<sqlite::Database>),
    Postgres(Arc<Pool<postgres::Link>>),
    Mysql(Arc<Pool<mysql::Link>>),
}

/// Changes that are not yet committed. Dropping the transaction rolls them back.
pub enum Transaction {
    Sqlite(sqlite::Transaction),
    Postgres(pool::Transaction<postgres::Link>),
    Mysql(pool::Transaction<mysql::Link>),
}

/// A copy of a database that no one else uses. Dropping it deletes it.
pub struct PrivateCopy {
    pub database: Database,
    _file: sqlite::PrivateCopy,
}

impl Database {
    /// Connects to nothing yet. The error never repeats `address`, which may hold a password.
    pub fn new(name: &str, engine: Engine, address: &str, folder: &Path) -> Result<Self, String> {
        Self::with_connections(name, engine, address, folder, DEFAULT_CONNECTIONS)
    }

    /// Like [`Self::new`], with the maximum number of connections.
    pub fn with_connections(
        name: &str,
        engine: Engine,
        address: &str,
        folder: &Path,
        connections: usize,
    ) -> Result<Self, String> {
        Ok(match engine {
            Engine::Sqlite => Self::Sqlite(Arc::new(sqlite::Database::new(
                name,
                &folder.join(address),
                connections,
            ))),
            Engine::Postgres => Self::Postgres(Pool::new(
                name,
                postgres::Server::new(postgres::Settings::parse(address.trim(), folder)?),
                connections,
            )),
            Engine::Mysql => Self::Mysql(Pool::new(
                name,
                mysql::Settings::parse(address.trim(), folder)?,
                connections,
            )),
        })
    }

    /// Gives the database's work spans, as that of the source `name`.
    pub fn trace_as(&self, name: &str) {
        let (spans, system) = match self {
            Self::Sqlite(database) => (&database.spans, "sqlite"),
            Self::Postgres(pool) => (&pool.spans, "postgresql"),
            Self::Mysql(pool) => (&pool.spans, "mysql"),
        };
        spans.enable(name, system, self.dialect());
    }

    /// Connects to a server, and returns a database whose changes never reach that server's data.
    pub async fn for_test(
        name: &str,
        engine: Engine,
        address: &str,
        contents: Contents,
    ) -> Result<(Self, Box<dyn Isolation>), String> {
        let (address, folder) = (address.trim(), Path::new(""));
        match engine {
            Engine::Sqlite => Err("SQLite has no server".into()),
            Engine::Postgres => {
                let settings = postgres::Settings::parse(address, folder)?;
                let pool = postgres::isolate(name, settings, contents).await?;
                Ok((Self::Postgres(pool.clone()), Box::new(pool)))
            }
            Engine::Mysql => {
                let settings = || mysql::Settings::parse(address, folder);
                let copy = mysql::TestCopy::create(settings()?, contents).await?;
                let pool = Pool::new(name, copy.redirect(settings()?), DEFAULT_CONNECTIONS);
                Ok((Self::Mysql(pool), Box::new(copy)))
            }
        }
    }

    /// Returns whether reads with this timing are likely to share a connection with others.
    pub fn shares_reads(&self, timing: &ReadTiming) -> bool {
        match self {
            Self::Postgres(_) => timing.is_quick(),
            Self::Sqlite(_) | Self::Mysql(_) => false,
        }
    }

    /// Runs a quick read on a connection that it shares with others. Returns `None` if the job must
    /// be run by itself.
    pub async fn read_shared(
        &self,
        job: &Job,
        timing: &Arc<ReadTiming>,
    ) -> Result<Option<QueryResult>, Failure> {
        match self {
            Self::Postgres(pool) if job.role == Role::Reader && self.shares_reads(timing) => {
                let span = pool.spans.of_jobs(slice::from_ref(job));
                trace::run(span, postgres::read_shared(pool, job, timing), Span::record).await
            }
            Self::Sqlite(_) | Self::Postgres(_) | Self::Mysql(_) => Ok(None),
        }
    }

    /// Runs a job. For a writer, it also returns the open transaction.
    pub async fn run(
        &self,
        job: Job,
        timing: &Arc<ReadTiming>,
    ) -> Result<(QueryResult, Option<Transaction>), Failure> {
        match self {
            Self::Sqlite(database) if job.role == Role::Reader => {
                let span = database.spans.of_jobs(slice::from_ref(&job));
                let result = trace::run(span, database.read(job, timing), Span::record).await?;
                Ok((result, None))
            }
            // This future is boxed, so that a quick read does not need memory for it.
            Self::Sqlite(_) | Self::Postgres(_) | Self::Mysql(_) => {
                let (result, transaction) = Box::pin(self.run_in_transaction(job)).await?;
                timing.record_server_time(&result);
                Ok((result, transaction))
            }
        }
    }

    async fn run_in_transaction(
        &self,
        job: Job,
    ) -> Result<(QueryResult, Option<Transaction>), Failure> {
        let writes = job.role == Role::Writer;
        let mut transaction = match self {
            Self::Sqlite(database) => {
                let span = database.spans.of_jobs(slice::from_ref(&job));
                let (result, transaction) = trace::run(
                    span,
                    sqlite::Transaction::begin(database, job),
                    Span::record,
                )
                .await?;
                return Ok((result, Some(Transaction::Sqlite(transaction))));
            }
            Self::Postgres(pool) => Transaction::Postgres(pool.transaction()),
            Self::Mysql(pool) => Transaction::Mysql(pool.transaction()),
        };
        let result = transaction.run(job, More::None).await?;
        Ok((result, writes.then_some(transaction)))
    }

    /// Begins a transaction for jobs that depend on each other's results. A reader's transaction
    /// sees one state of the data.
    pub async fn begin(&self, role: Role, deadline: Deadline) -> Result<Transaction, Failure> {
        Ok(match self {
            Self::Sqlite(database) => {
                let job = empty_job(role, deadline);
                let (_, transaction) = sqlite::Transaction::begin(database, job).await?;
                Transaction::Sqlite(transaction)
            }
            Self::Postgres(pool) => Transaction::Postgres(pool.transaction()),
            Self::Mysql(pool) => Transaction::Mysql(pool.transaction()),
        })
    }

    /// Begins a writer's transaction whose changes the driver itself captures.
    pub async fn begin_capture(
        &self,
        capture: Capture,
        deadline: Deadline,
    ) -> Result<Transaction, Failure> {
        let Self::Sqlite(database) = self else {
            return Err(captures_nothing());
        };
        let job = empty_job(Role::Writer, deadline);
        let transaction = sqlite::Transaction::begin_capture(database, job, capture).await?;
        Ok(Transaction::Sqlite(transaction))
    }

    /// Returns the database's error, if any, for each statement of each route, without running
    /// them. It fails if the database is unavailable.
    pub fn check(&self, all: &[&Arc<Sql>]) -> Result<Vec<Vec<Option<String>>>, String> {
        let jobs = |role| {
            all.iter().map(move |sql| {
                Job::with_no_values(Arc::clone(sql), role, Deadline::after(CONNECT_TIMEOUT))
            })
        };
        let statement_errors = match self {
            Self::Sqlite(database) => database.check(all),
            Self::Postgres(pool) => jobs(Role::Reader)
                .map(|job| BACKGROUND.block_on(pool.check(&job)))
                .collect(),
            // MySQL refuses even to prepare a write in a reader's session.
            Self::Mysql(pool) => jobs(Role::Writer)
                .map(|job| BACKGROUND.block_on(pool.check(&job)))
                .collect(),
        };
        statement_errors.map_err(|error| error.to_string())
    }

    /// Runs one of the gateway's own queries, and deserializes its rows.
    pub async fn select<T: DeserializeOwned>(
        &self,
        query: InternalQuery,
        timeout: Duration,
    ) -> Result<Vec<T>, Failure> {
        let (result, _) = self
            .run(
                internal_query::job(self.dialect(), vec![query], Role::Reader, timeout),
                &Arc::default(),
            )
            .await?;
        result.rows()
    }

    /// Runs and commits one transaction.
    pub async fn change(
        &self,
        statements: Vec<InternalQuery>,
        timeout: Duration,
    ) -> Result<(), Failure> {
        let job = internal_query::job(self.dialect(), statements, Role::Writer, timeout);
        let (_, transaction) = self.run(job, &Arc::default()).await?;
        match transaction {
            Some(transaction) => transaction.commit().await,
            None => Ok(()),
        }
    }

    /// Runs one of the gateway's own statements in an open transaction of a writer.
    pub async fn execute_in(
        &self,
        transaction: &mut Transaction,
        statement: InternalQuery,
        timeout: Duration,
    ) -> Result<(), Failure> {
        let job = internal_query::job(self.dialect(), vec![statement], Role::Writer, timeout);
        transaction.run(job, More::MayFollow).await.map(drop)
    }

    /// Whether a rollback undoes a write to any table of the database.
    pub async fn is_fully_transactional(&self, timeout: Duration) -> Result<bool, Failure> {
        let Some(query) = self.dialect().non_transactional_tables_query() else {
            return Ok(true);
        };
        let tables: Vec<IgnoredAny> = self.select(InternalQuery::new(query, []), timeout).await?;
        Ok(tables.is_empty())
    }

    /// Returns a copy, if the database is a file of at most `max_bytes` and can be copied.
    pub async fn private_copy(&self, max_bytes: u64) -> Option<PrivateCopy> {
        match self {
            Self::Sqlite(database) => {
                let file = sqlite::PrivateCopy::of(database, max_bytes).await?;
                Some(PrivateCopy {
                    database: Self::Sqlite(file.database.clone()),
                    _file: file,
                })
            }
            Self::Postgres(_) | Self::Mysql(_) => None,
        }
    }

    /// Lets waiting writers go first, between two transactions of a long series.
    pub async fn give_way(&self) {
        match self {
            Self::Sqlite(_) => tokio::time::sleep(sqlite::TURN).await,
            // A server keeps a queue for each lock.
            Self::Postgres(_) | Self::Mysql(_) => {}
        }
    }

    /// Inserts the rows in one transaction.
    pub async fn insert(&self, rows: Arc<RowBatch>, timeout: Duration) -> Result<(), Failure> {
        match self {
            Self::Sqlite(database) => {
                let job = internal_query::job(self.dialect(), Vec::new(), Role::Writer, timeout);
                let (_, transaction) = sqlite::Transaction::begin(database, job).await?;
                transaction.insert(rows).await?.commit().await
            }
            Self::Postgres(_) | Self::Mysql(_) => {
                self.change(rows.statements().collect(), timeout).await
            }
        }
    }

    /// Creates the database from a script if it is a file that is missing. A database on a server
    /// is left as it is.
    pub fn create_if_missing(&self, script: &str, readers: Readers) -> Result<(), String> {
        match self {
            Self::Sqlite(database) => database.create(script, readers),
            Self::Postgres(_) | Self::Mysql(_) => Ok(()),
        }
    }

    pub fn dialect(&self) -> &'static dyn Dialect {
        let engine = match self {
            Self::Sqlite(_) => Engine::Sqlite,
            Self::Postgres(_) => Engine::Postgres,
            Self::Mysql(_) => Engine::Mysql,
        };
        engine.dialect()
    }

    /// Returns the number of connections in use and the number of idle ones.
    pub fn connections(&self) -> (usize, usize) {
        match self {
            Self::Sqlite(database) => database.connections(),
            Self::Postgres(pool) => pool.connections(),
            Self::Mysql(pool) => pool.connections(),
        }
    }

    /// Waits for cancelled statements to stop, and closes the connections. Call it before the
    /// process exits.
    pub fn close(&self) {
        match self {
            Self::Sqlite(database) => database.close(),
            Self::Postgres(pool) => pool.close(),
            Self::Mysql(pool) => pool.close(),
        }
    }
}

impl Transaction {
    pub async fn run(&mut self, job: Job, more: More) -> Result<QueryResult, Failure> {
        let result = self.run_all(vec![job], more).await?.pop();
        result.ok_or_else(|| Failure::internal("a job gave no result"))
    }

    /// Runs the jobs in order, in one round trip where the engine allows that. They must have the
    /// same role, author and deadline.
    ///
    /// After a failure, the transaction must be dropped or rolled back to a savepoint.
    pub async fn run_all(
        &mut self,
        jobs: Vec<Job>,
        more: More,
    ) -> Result<Vec<QueryResult>, Failure> {
        match self {
            Self::Sqlite(transaction) => {
                let mut results = Vec::new();
                for job in jobs {
                    let spans = transaction.database().map(|database| &database.spans);
                    let span = spans.and_then(|spans| spans.of_jobs(slice::from_ref(&job)));
                    results.push(trace::run(span, transaction.run(job), Span::record).await?);
                }
                Ok(results)
            }
            // These futures are large, and the tools that await them are nested deeply.
            Self::Postgres(transaction) => {
                let span = transaction.pool.spans.of_jobs(&jobs);
                Box::pin(trace::run(span, transaction.run(&jobs, more), Span::record)).await
            }
            Self::Mysql(transaction) => {
                let span = transaction.pool.spans.of_jobs(&jobs);
                Box::pin(trace::run(span, transaction.run(&jobs, more), Span::record)).await
            }
        }
    }

    /// Returns the transaction of a driver that captures changes by itself.
    pub fn recorder(&mut self) -> Result<&mut sqlite::Transaction, Failure> {
        match self {
            Self::Sqlite(transaction) => Ok(transaction),
            Self::Postgres(_) | Self::Mysql(_) => Err(captures_nothing()),
        }
    }

    /// Returns whether a job has failed only because a table was altered since the driver last saw
    /// it. The same work can then succeed in a new transaction.
    pub fn met_changed_table(&self) -> bool {
        match self {
            Self::Sqlite(_) => false,
            Self::Postgres(transaction) => transaction.met_changed_table,
            Self::Mysql(transaction) => transaction.met_changed_table,
        }
    }

    /// The deadline does not interrupt a commit, because the caller must learn what really
    /// happened.
    pub async fn commit(self) -> Result<(), Failure> {
        let span = self.spans().and_then(Spans::of_commit);
        let committing = async {
            match self {
                Self::Sqlite(transaction) => transaction.commit().await,
                Self::Postgres(transaction) => transaction.commit().await,
                Self::Mysql(transaction) => transaction.commit().await,
            }
        };
        trace::run(span, committing, Span::record).await
    }

    fn spans(&self) -> Option<&Spans> {
        Some(match self {
            Self::Sqlite(transaction) => &transaction.database()?.spans,
            Self::Postgres(transaction) => &transaction.pool.spans,
            Self::Mysql(transaction) => &transaction.pool.spans,
        })
    }
}

fn empty_job(role: Role, deadline: Deadline) -> Job {
    let sql = Arc::new(Sql {
        database: 0,
        statements: Vec::new(),
        shape: Shape::Affected,
        max_affected: None,
    });
    Job::with_no_values(sql, role, deadline)
}

fn captures_nothing() -> Failure {
    Failure::internal("this driver does not capture changes")
}
