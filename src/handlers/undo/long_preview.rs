//! Previews many writes of one database, and lets other writers have their turn.
//!
//! A file is copied, and the writes are tried on the copy. On a server, the preview rolls back now
//! and then, and restores each row in one step to where it was. That also keeps the time linear:
//! PostgreSQL reads every version of a row that the open transaction has written.

use std::collections::HashMap;

use serde_json::Value;

use super::transaction::{Attempt, try_writes};
use super::write::Write;
use super::{PART_SIZE, versions};
use crate::call::Failure;
use crate::handlers::Call;
use crate::objects::sql::SqlStore;
use crate::objects::store::VersionedWrite;
use crate::sources::sql::{Database, Role, Transaction};
use crate::writes::stamps::Stamps;
use crate::writes::undo::report::SKIP;

/// Copying this much takes about as long as trying one write.
const COPIED_BYTES_PER_WRITE: u64 = 256 << 10;
const MAX_COPIED_BYTES: u64 = 2 << 30;
/// A transaction ends only after this many writes for each row that the next one must restore.
const WRITES_PER_RESTORED_ROW: usize = 4;

/// Returns a row of the report for each write, and keeps nothing.
pub async fn preview(
    call: &Call<'_>,
    user: &str,
    database: &Database,
    writes: &[&Write],
) -> Result<Vec<Value>, Failure> {
    let max_bytes = MAX_COPIED_BYTES.min(COPIED_BYTES_PER_WRITE * writes.len() as u64);
    let copy = database.private_copy(max_bytes).await;
    // What a handler has changed is not known, and the two other kinds may change the same row.
    let is_one_kind = writes.iter().all(|it| matches!(it, Write::Version(_)))
        || writes.iter().all(|it| matches!(it, Write::Recorded(_)));
    if copy.is_none()
        && is_one_kind
        && let Some(rows) = Box::pin(in_parts(call, user, database, writes)).await?
    {
        return Ok(rows);
    }
    let database = copy.as_ref().map_or(database, |copy| &copy.database);
    let stamps = &mut Stamps::default();
    let (rows, _) = Box::pin(try_writes(call, user, database, writes, stamps)).await?;
    Ok(rows)
}

/// Returns `None` if the database refuses to restore the rows in one step.
async fn in_parts(
    call: &Call<'_>,
    user: &str,
    database: &Database,
    writes: &[&Write],
) -> Result<Option<Vec<Value>>, Failure> {
    let mut attempt = Attempt::new(call, user, database, writes).await?;
    let mut transaction = attempt.begin().await?;
    let mut stamps = Stamps::default();
    let mut rows = Vec::new();
    // The earliest undone write of each object, after its place in the report.
    let mut objects = HashMap::new();
    let mut tried = 0;
    for write in writes {
        let changed = objects.len() + attempt.rows.as_ref().map_or(0, |it| it.restored_count());
        if tried >= PART_SIZE.max(changed * WRITES_PER_RESTORED_ROW) {
            let mut undone = Vec::from_iter(objects.values().copied());
            undone.sort_by_key(|(place, _)| *place);
            let undone = Vec::from_iter(undone.into_iter().map(|(_, write)| write));
            match Box::pin(start_again(&mut attempt, transaction, &undone)).await? {
                Some(next) => transaction = next,
                None => return Ok(None),
            }
            tried = 0;
        }
        let row;
        (row, transaction) = Box::pin(attempt.try_write(write, transaction, &mut stamps)).await?;
        if let Write::Version(write) = write
            && row["action"] != SKIP
        {
            objects.insert((&write.object, &write.id), (rows.len(), write));
        }
        rows.push(row);
        tried += 1;
    }
    Ok(Some(rows))
}

/// Rolls back, and returns a new transaction in which the objects and rows are as they were.
async fn start_again(
    attempt: &mut Attempt<'_>,
    mut transaction: Transaction,
    undone: &[&VersionedWrite],
) -> Result<Option<Transaction>, Failure> {
    let call = attempt.call;
    let mut states = Vec::new();
    if let Some(model) = &attempt.model {
        let mut store = SqlStore::within(model, transaction, Role::Writer, call.deadline);
        let rules = versions::rules(call, model, attempt.user);
        for write in undone {
            states.push(rules.current_state(&mut store, write).await?);
        }
        transaction = store.into_transaction();
    }
    drop(transaction);
    attempt.database.give_way().await;

    let mut transaction = attempt.begin().await?;
    if let Some(model) = &attempt.model {
        let mut store = SqlStore::within(model, transaction, Role::Writer, call.deadline);
        let rules = versions::rules(call, model, attempt.user);
        for (write, state) in undone.iter().zip(states) {
            if !Box::pin(rules.skip_to(&mut store, write, state)).await? {
                return Ok(None);
            }
        }
        return Ok(Some(store.into_transaction()));
    }
    let rows = attempt.rows.as_mut().ok_or(Failure::NoRoute)?;
    let is_restored = rows.repeat(&mut transaction).await?;
    Ok(is_restored.then_some(transaction))
}
