//! One transaction of one caller.

pub mod check;
pub mod creation;
pub mod owners;
pub mod posting;
pub mod references;
pub mod resolve;
pub mod rows;
pub mod statement;
pub mod triggers;
pub mod usage;
pub mod versions;
pub mod warnings;

use serde::de::DeserializeOwned;

use crate::call::Failure;
use crate::dialect::Savepoint;
use crate::objects::model::Row;
use crate::objects::model::{Entity, Model};
use crate::objects::rules::scope::Scope;
use crate::objects::sql::statement::Binder;
use crate::plan::{Caller, Deadline, Shape};
use crate::sources::sql::{Database, Role, Transaction};

pub struct Session<'a> {
    pub model: &'a Model,
    pub caller: &'a Caller,
    pub has_versions_table: bool,
    pub role: Role,
    /// Set when a table drops an INSERT or an UPDATE with no error, as a trigger or a policy can make it.
    pub has_ignored_write: bool,
    transaction: Transaction,
    deadline: Deadline,
}

impl<'a> Session<'a> {
    pub async fn begin(
        model: &'a Model,
        caller: &'a Caller,
        database: &Database,
        role: Role,
        deadline: Deadline,
    ) -> Result<Self, Failure> {
        let transaction = database.begin(role, deadline).await?;
        let mut session = Self {
            model,
            caller,
            has_versions_table: model.has_versions_table,
            role,
            has_ignored_write: false,
            transaction,
            deadline,
        };
        session.prepare_versions().await?;
        Ok(session)
    }

    pub fn into_transaction(self) -> Transaction {
        self.transaction
    }

    pub fn binder(&self) -> Binder {
        Binder::new(self.model.dialect)
    }

    pub fn scope(&self, entity: &Entity) -> Result<Scope, Failure> {
        Scope::of(entity, self.caller, self.model.dialect)
    }

    pub async fn select<T: DeserializeOwned>(
        &mut self,
        text: String,
        binder: Binder,
    ) -> Result<Vec<T>, Failure> {
        let job = binder.job(text, Shape::Rows { limit: None }, self.role, self.deadline);
        let answer = self.transaction.run(job).await?;
        answer.rows()
    }

    /// `rows` is what follows FROM.
    pub async fn has_rows(&mut self, rows: &str, binder: Binder) -> Result<bool, Failure> {
        Ok(!self
            .select::<Row>(format!("SELECT 1 AS one FROM {rows} LIMIT 1"), binder)
            .await?
            .is_empty())
    }

    pub async fn execute(&mut self, text: String, binder: Binder) -> Result<(), Failure> {
        self.change(text, binder).await.map(drop)
    }

    /// Returns how many rows the statement changed.
    pub async fn change(&mut self, text: String, binder: Binder) -> Result<u64, Failure> {
        let answer = self
            .transaction
            .run(binder.job(text, Shape::Affected, self.role, self.deadline))
            .await?;
        Ok(answer.affected.iter().sum())
    }

    /// Checks now the constraints that the database would otherwise leave to the commit.
    pub async fn check_deferred_constraints(&mut self) -> Result<(), Failure> {
        for statement in self.model.dialect.deferred_constraint_checks() {
            self.run_command(statement).await?;
        }
        Ok(())
    }

    pub async fn savepoint(&mut self, action: Savepoint, name: &str) -> Result<(), Failure> {
        let statement = self.model.dialect.savepoint(action, name);
        self.execute(statement, self.binder()).await
    }

    pub async fn run_command(&mut self, text: &str) -> Result<(), Failure> {
        self.execute(text.into(), self.binder()).await
    }

    /// Runs `work` to see what the database does, and takes all of it back. The inner result is its own.
    pub async fn probe<T>(&mut self, work: impl AsyncFnOnce(&mut Self) -> T) -> Result<T, Failure> {
        self.savepoint(Savepoint::Create, "routegate_trial").await?;
        let result = work(self).await;
        self.savepoint(Savepoint::RollBack, "routegate_trial")
            .await?;
        self.savepoint(Savepoint::Release, "routegate_trial")
            .await?;
        Ok(result)
    }

    /// Runs `work` under the savepoint `name`. The inner failure is a refusal, which leaves nothing behind.
    pub async fn attempt<T>(
        &mut self,
        name: &str,
        work: impl AsyncFnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<Result<T, Failure>, Failure> {
        self.savepoint(Savepoint::Create, name).await?;
        let result = match work(self).await {
            Err(refusal) if refusal.status() < 500 => {
                self.savepoint(Savepoint::RollBack, name).await?;
                Err(refusal)
            }
            other => Ok(other?),
        };
        self.savepoint(Savepoint::Release, name).await?;
        Ok(result)
    }

    /// Makes writers that give the same name take turns. On SQLite all do.
    pub async fn lock_name(&mut self, name: &str) -> Result<(), Failure> {
        let Some(lock) = self.model.dialect.named_lock() else {
            return Ok(());
        };
        if self.role == Role::Reader {
            return Ok(());
        }
        let mut binder = self.binder();
        binder.value("name", &format!("routegate {name}").into());
        self.execute(lock.into(), binder).await
    }
}
