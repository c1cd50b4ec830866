//! The table `routegate_undo_calls`, which has one row for each recorded call.

use serde::Deserialize;

use super::outcome::{SkipReason, Stop};
use super::session::Session;
use crate::call::Failure;
use crate::dialect::{CALLS_TABLE, REWRITES_TABLE, flag};
use crate::objects::sql::Binder;
use crate::sources::sql::Database;
use crate::sources::sql::changed_rows::{FORMAT, TableChanges};
use crate::store::{Pruning, now};

/// A call whose changed rows are recorded.
#[derive(Clone, Deserialize)]
pub struct RecordedCall {
    /// Its `X-Request-Id`, which is also its id in the journal.
    pub id: String,
    /// When its last statement ended, in microseconds since 1970.
    pub time: i64,
    /// This is `None` for an anonymous caller.
    pub caller: Option<String>,
    /// The code of its tool, or else the key of its route.
    pub event: String,
    /// The key of its route.
    pub route: String,
    #[serde(deserialize_with = "flag")]
    pub is_undone: bool,
}

/// What a call has recorded.
pub(super) struct Record {
    /// The `tables` of its route.
    pub listed: Vec<String>,
    pub changes: Vec<TableChanges>,
}

pub(super) async fn find(
    session: &mut Session<'_>,
    id: &str,
) -> Result<Option<RecordedCall>, Failure> {
    let mut binder = session.binder();
    let condition = format!("id = {}", binder.value("call", &id.into()));
    Ok(select(session, &condition, binder).await?.pop())
}

pub(super) async fn list(
    session: &mut Session<'_>,
    user: &str,
    since: i64,
) -> Result<Vec<RecordedCall>, Failure> {
    let mut binder = session.binder();
    let user = binder.value("user", &user.into());
    let since = binder.value("since", &since.into());
    let condition = format!("caller = {user} AND time >= {since}");
    select(session, &condition, binder).await
}

async fn select(
    session: &mut Session<'_>,
    condition: &str,
    binder: Binder,
) -> Result<Vec<RecordedCall>, Failure> {
    if !session.has_own_table(CALLS_TABLE).await? {
        return Ok(Vec::new());
    }
    let query = format!(
        "SELECT id, time, caller, event, route, undone IS NOT NULL AS is_undone
        FROM {CALLS_TABLE} WHERE {condition} ORDER BY time DESC, id DESC"
    );
    session.select(query, binder).await
}

/// Marks the call as undone, and returns its record. A second undo waits at the mark until the
/// first has ended, and then finds it.
pub(super) async fn claim(session: &mut Session<'_>, id: &str) -> Result<Record, Stop> {
    #[derive(Deserialize)]
    struct Stored {
        format: i64,
        tables: String,
        changes: String,
    }
    let mut binder = session.binder();
    let time = binder.value("time", &now().into());
    let id = binder.value("call", &id.into());
    let statement = format!(
        "UPDATE {CALLS_TABLE} SET undone = {time} WHERE id = {id} AND undone IS NULL
        RETURNING format, tables, changes"
    );
    let stored: Option<Stored> = session.select(statement, binder).await?.pop();
    let stored = stored.ok_or(SkipReason::AlreadyUndone)?;
    let listed = serde_json::from_str(&stored.tables);
    match (listed, serde_json::from_str(&stored.changes)) {
        (Ok(listed), Ok(changes)) if stored.format == FORMAT => Ok(Record { listed, changes }),
        _ => Err(SkipReason::LaterFormat.into()),
    }
}

/// Deletes the records from before this time, in short transactions.
pub async fn prune(database: &Database, before: i64) -> Result<(), Failure> {
    for table in [CALLS_TABLE, REWRITES_TABLE] {
        Pruning::before(table, "time", "time", before)
            .run(database)
            .await?;
    }
    Ok(())
}
