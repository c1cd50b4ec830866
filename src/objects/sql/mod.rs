//! The store that keeps objects in the tables of a SQL database.
//!
//! A [`SqlStore`] is one transaction. This file runs its statements, `store.rs` implements the
//! store's traits, and the other files hold the work behind each operation. `resolve` builds the
//! model from the database schema.

mod adoption;
pub mod check;
mod creation;
mod lines;
mod owners;
mod parents;
mod posting;
mod reading;
mod references;
pub(super) mod resolve;
mod rows;
mod schema_cache;
mod stamps;
pub(super) mod statement;
mod store;
mod triggers;
mod usage;
mod versions;
mod warnings;

pub use schema_cache::SchemaCache;
pub use statement::Binder;

use std::sync::atomic::Ordering::Relaxed;

use serde::de::DeserializeOwned;

use self::versions::LatestVersion;
use super::model::{Model, Row};
use crate::call::Failure;
use crate::dialect::Savepoint;
use crate::plan::{Deadline, Shape};
use crate::sources::sql::{Database, Job, More, QueryResult, Role, Transaction};

pub struct SqlStore<'a> {
    model: &'a Model,
    transaction: Transaction,
    role: Role,
    deadline: Deadline,
    /// Statements whose results are not needed. They are sent together with the next one.
    deferred: Vec<Job>,
    /// Whether the first object that is read is all that the transaction is for.
    reads_once: bool,
    /// This is `None` until it has been looked up.
    has_versions_table: Option<bool>,
    latest_version: Option<LatestVersion>,
    /// The identity of the object that was saved last.
    saved: Option<Row>,
    /// This is set when a table drops an INSERT or an UPDATE with no error, as a trigger or a row
    /// policy can make it do.
    has_ignored_write: bool,
}

impl<'a> SqlStore<'a> {
    pub async fn begin(
        model: &'a Model,
        database: &Database,
        role: Role,
        deadline: Deadline,
    ) -> Result<Self, Failure> {
        let transaction = database.begin(role, deadline).await?;
        let mut store = Self::within(model, transaction, role, deadline);
        if role == Role::Writer {
            store.prepare_versions_table().await?;
        }
        Ok(store)
    }

    /// Works in a transaction that is already open. It does not create the table of versions.
    pub fn within(
        model: &'a Model,
        transaction: Transaction,
        role: Role,
        deadline: Deadline,
    ) -> Self {
        Self {
            model,
            transaction,
            role,
            deadline,
            deferred: Vec::new(),
            reads_once: false,
            has_versions_table: model.has_versions_table.load(Relaxed).then_some(true),
            latest_version: None,
            saved: None,
            has_ignored_write: false,
        }
    }

    /// Returns the open transaction, for the pipeline to commit. Dropping it rolls back.
    pub fn into_transaction(self) -> Transaction {
        self.transaction
    }

    /// Returns the identity of the object that was saved last.
    pub fn saved_identity(&self) -> Option<&Row> {
        self.saved.as_ref()
    }

    /// Goes on in the same transaction with the model of another caller.
    pub fn with_model(self, model: &'a Model) -> Self {
        Self { model, ..self }
    }

    /// Promises that a reader will only read one object and its latest version. The transaction can
    /// then end in the round trip that reads them.
    pub fn read_once(&mut self) {
        self.reads_once = true;
    }

    /// See [`Transaction::met_changed_table`].
    pub fn met_changed_table(&self) -> bool {
        self.transaction.met_changed_table()
    }

    /// Runs the jobs in one round trip, and returns their results in order.
    async fn run_all(
        &mut self,
        jobs: Vec<Job>,
        more: More,
    ) -> Result<impl Iterator<Item = QueryResult> + use<>, Failure> {
        let mut all = std::mem::take(&mut self.deferred);
        let deferred = all.len();
        all.extend(jobs);
        let results = self.transaction.run_all(all, more).await?;
        Ok(results.into_iter().skip(deferred))
    }

    async fn run(&mut self, job: Job) -> Result<QueryResult, Failure> {
        next(&mut self.run_all(vec![job], More::MayFollow).await?)
    }

    fn query(&self, text: String, binder: Binder) -> Job {
        binder.job(text, Shape::Rows { limit: None }, self.role, self.deadline)
    }

    fn binder(&self) -> Binder {
        Binder::new(self.model.dialect)
    }

    async fn select<T: DeserializeOwned>(
        &mut self,
        text: String,
        binder: Binder,
    ) -> Result<Vec<T>, Failure> {
        self.run(self.query(text, binder)).await?.rows()
    }

    /// Returns a query for at most one row. `from` is the text that follows FROM.
    fn any_row(&self, from: &str, binder: Binder) -> Job {
        self.query(format!("SELECT 1 AS one FROM {from} LIMIT 1"), binder)
    }

    /// Returns whether [`Self::any_row`] finds a row.
    async fn has_rows(&mut self, from: &str, binder: Binder) -> Result<bool, Failure> {
        let rows: Vec<Row> = self.run(self.any_row(from, binder)).await?.rows()?;
        Ok(!rows.is_empty())
    }

    /// Runs a statement, and returns the number of rows that it changed.
    async fn execute(&mut self, text: String, binder: Binder) -> Result<u64, Failure> {
        let job = binder.job(text, Shape::Affected, self.role, self.deadline);
        let result = self.run(job).await?;
        Ok(result.affected.iter().sum())
    }

    /// Runs a statement that has no parameters.
    async fn run_command(&mut self, text: &str) -> Result<(), Failure> {
        self.execute(text.into(), self.binder()).await?;
        Ok(())
    }

    async fn savepoint(&mut self, action: Savepoint, name: &str) -> Result<(), Failure> {
        if matches!(action, Savepoint::RollBack) {
            self.latest_version = None;
        }
        let statement = self.model.dialect.savepoint(action, name);
        self.run_command(&statement).await
    }

    /// Checks now the constraints that the database would otherwise leave to the commit.
    async fn check_deferred_constraints(&mut self) -> Result<(), Failure> {
        for statement in self.model.dialect.deferred_constraint_checks() {
            self.run_command(statement).await?;
        }
        Ok(())
    }

    /// Runs `work` to see what the database does, rolls all of it back, and returns its result.
    async fn probe<T>(&mut self, work: impl AsyncFnOnce(&mut Self) -> T) -> Result<T, Failure> {
        const NAME: &str = "routegate_trial";
        self.savepoint(Savepoint::Create, NAME).await?;
        let result = work(self).await;
        self.savepoint(Savepoint::RollBack, NAME).await?;
        self.savepoint(Savepoint::Release, NAME).await?;
        Ok(result)
    }

    /// Makes the next statement wait for other writers that have locked this name. The lock lasts
    /// as long as the transaction.
    fn lock_name(&mut self, name: &str) {
        if self.role == Role::Writer
            && let Some(statement) = self.model.dialect.named_lock()
        {
            let mut binder = self.binder();
            binder.value("name", &format!("routegate {name}").into());
            let job = binder.job(statement.into(), Shape::Affected, self.role, self.deadline);
            self.deferred.push(job);
        }
    }
}

/// Returns the result of the next job.
fn next(results: &mut impl Iterator<Item = QueryResult>) -> Result<QueryResult, Failure> {
    results
        .next()
        .ok_or_else(|| Failure::internal("a job gave no result"))
}
