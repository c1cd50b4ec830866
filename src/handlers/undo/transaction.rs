//! Tries several writes of one database in one transaction, and leaves that open.

use serde_json::Value;

use super::handler::Runnable;
use super::versions;
use super::write::Write;
use crate::call::Failure;
use crate::dialect::Savepoint;
use crate::handlers::Call;
use crate::objects::sql::SqlStore;
use crate::sources::sql::{Database, InternalQuery, Role, Transaction};
use crate::store::UndoRecord;
use crate::writes::rows::RowUndo;
use crate::writes::stamps::Stamps;

const SAVEPOINT: &str = "routegate_handler";

/// Returns a row of the report for each of the writes by `user`. A handler is only previewed, so a
/// transaction that has one must not be committed.
pub async fn try_writes(
    call: &Call<'_>,
    user: &str,
    database: usize,
    writes: &[&Write],
    stamps: &mut Stamps,
) -> Result<(Vec<Value>, Transaction), Failure> {
    let deadline = call.deadline;
    // Reading the schema needs a connection of its own, so it comes first.
    let mut model = None;
    if writes
        .iter()
        .any(|write| matches!(write, Write::Version(_)))
    {
        model = Some(versions::sql_model(call).await?);
    }
    let database = &call.snapshot.databases[database];
    let mut transaction = database.begin(Role::Writer, deadline).await?;
    let mut row_undo = RowUndo::new(database, Role::Writer, deadline);
    let mut rows = Vec::new();
    for write in writes {
        let row;
        (row, transaction) = match write {
            Write::Version(version) => {
                let model = model.as_deref().ok_or(Failure::NoRoute)?;
                let mut store = SqlStore::within(model, transaction, Role::Writer, deadline);
                let rules = versions::rules(call, model, user);
                let row = Box::pin(rules.run(&mut store, version, stamps)).await?;
                (row, store.into_transaction())
            }
            Write::Recorded(recorded) => {
                let row_undo = row_undo.as_mut().ok_or(Failure::NoRoute)?;
                let undoing = recorded.take_back(call, row_undo, &mut transaction, stamps);
                (undoing.await?, transaction)
            }
            Write::Handled(record) => {
                Box::pin(preview_handler(call, write, record, database, transaction)).await?
            }
        };
        rows.push(row);
    }
    Ok((rows, transaction))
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
