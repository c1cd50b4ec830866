//! Tries several writes of one database in one transaction, and leaves that open.

use std::sync::Arc;

use serde_json::Value;

use super::handler::Runnable;
use super::write::Write;
use super::{PART_SIZE, is_interrupted, versions};
use crate::call::Failure;
use crate::dialect::Savepoint;
use crate::handlers::Call;
use crate::objects::model::Model;
use crate::objects::sql::SqlStore;
use crate::sources::sql::{Database, InternalQuery, Role, Transaction};
use crate::store::UndoRecord;
use crate::writes::rows::RowUndo;
use crate::writes::stamps::Stamps;

const SAVEPOINT: &str = "routegate_handler";

/// What is needed to try the writes of one user on one database.
pub struct Attempt<'a> {
    pub call: &'a Call<'a>,
    pub user: &'a str,
    pub database: &'a Database,
    /// This is set if some write has a version.
    pub model: Option<Arc<Model>>,
    /// This is set if the engine records rows.
    pub rows: Option<RowUndo>,
}

/// Returns a row of the report for each of the writes by `user`. A handler is only previewed, so a
/// transaction that has one must not be committed.
pub async fn try_writes(
    call: &Call<'_>,
    user: &str,
    database: &Database,
    writes: &[&Write],
    stamps: &mut Stamps,
) -> Result<(Vec<Value>, Transaction), Failure> {
    let mut attempt = Attempt::new(call, user, database, writes).await?;
    let mut transaction = attempt.begin().await?;
    let mut rows = Vec::new();
    for write in writes {
        let row;
        (row, transaction) = attempt.try_write(write, transaction, stamps).await?;
        rows.push(row);
    }
    Ok((rows, transaction))
}

/// Like [`try_writes`], for only as many of the first writes as make one part of a large undo.
pub async fn try_part(
    call: &Call<'_>,
    user: &str,
    database: &Database,
    writes: &[&Write],
    stamps: &mut Stamps,
) -> Result<(Vec<Value>, Transaction), Failure> {
    let mut attempt = Attempt::new(call, user, database, writes).await?;
    let mut transaction = attempt.begin().await?;
    let last_recorded = writes
        .iter()
        .rposition(|it| matches!(it, Write::Recorded(_)));
    let mut rows = Vec::new();
    for (at, write) in writes.iter().enumerate() {
        // A recorded call may need the stamps, and a second run would not have them.
        let needs_stamps = !stamps.is_empty() && Some(at) <= last_recorded;
        if at >= PART_SIZE && !needs_stamps {
            break;
        }
        let row;
        (row, transaction) = attempt.try_write(write, transaction, stamps).await?;
        rows.push(row);
    }
    Ok((rows, transaction))
}

impl<'a> Attempt<'a> {
    /// Reading the schema needs a connection of its own, so it comes before the transaction.
    pub async fn new(
        call: &'a Call<'a>,
        user: &'a str,
        database: &'a Database,
        writes: &[&Write],
    ) -> Result<Self, Failure> {
        let mut model = None;
        if writes.iter().any(|it| matches!(it, Write::Version(_))) {
            model = Some(versions::sql_model(call).await?);
        }
        Ok(Self {
            call,
            user,
            database,
            model,
            rows: RowUndo::new(database, Role::Writer, call.deadline),
        })
    }

    pub async fn begin(&self) -> Result<Transaction, Failure> {
        self.database.begin(Role::Writer, self.call.deadline).await
    }

    /// Returns the write's row of the report, and gives the transaction back.
    pub async fn try_write(
        &mut self,
        write: &Write,
        mut transaction: Transaction,
        stamps: &mut Stamps,
    ) -> Result<(Value, Transaction), Failure> {
        let call = self.call;
        if is_interrupted(call) {
            return Err(Failure::internal("interrupted; nothing was undone"));
        }
        match write {
            Write::Version(version) => {
                let model = self.model.as_deref().ok_or(Failure::NoRoute)?;
                let mut store = SqlStore::within(model, transaction, Role::Writer, call.deadline);
                let rules = versions::rules(call, model, self.user);
                let row = Box::pin(rules.run(&mut store, version, stamps)).await?;
                Ok((row, store.into_transaction()))
            }
            Write::Recorded(recorded) => {
                let rows = self.rows.as_mut().ok_or(Failure::NoRoute)?;
                let undoing = recorded.take_back(call, rows, &mut transaction, stamps);
                Ok((undoing.await?, transaction))
            }
            Write::Handled(record) => {
                Box::pin(preview_handler(
                    call,
                    write,
                    record,
                    self.database,
                    transaction,
                ))
                .await
            }
        }
    }
}

/// A handler that fails leaves nothing in the transaction, as it would leave nothing in its own.
async fn preview_handler(
    call: &Call<'_>,
    write: &Write,
    record: &UndoRecord,
    database: &Database,
    mut transaction: Transaction,
) -> Result<(Value, Transaction), Failure> {
    let handler = match Runnable::of(call, record).await? {
        Ok(handler) => handler,
        Err(skipped) => return Ok((skipped, transaction)),
    };
    if let Some(row) = handler.untried_row().await? {
        return Ok((row, transaction));
    }
    let savepoint = async |transaction: &mut Transaction, action| {
        let dialect = database.dialect().data().ok_or(Failure::NoDryRun)?;
        let statement = InternalQuery::new(dialect.savepoint(action, SAVEPOINT), []);
        let timeout = call.deadline.time_left();
        database.execute_in(transaction, statement, timeout).await
    };
    savepoint(&mut transaction, Savepoint::Create).await?;
    let mut lent = Some(transaction);
    let tried = handler.preview(&mut lent).await;
    let mut transaction = lent.ok_or_else(|| Failure::internal("the transaction has ended"))?;
    if tried.is_err() {
        savepoint(&mut transaction, Savepoint::RollBack).await?;
    }
    savepoint(&mut transaction, Savepoint::Release).await?;
    let row = tried.unwrap_or_else(|failure| write.refused_or_failed_row(call, &failure));
    Ok((row, transaction))
}
