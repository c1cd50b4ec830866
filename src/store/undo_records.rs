//! Stores the calls that a handler can undo, and lets only one undo run for each.
//!
//! A row is inserted before its call runs, so that no crash can hide a call that was made.

use serde::Deserialize;
use serde_json::{Value, json};

use super::filter::text as text_value;
use super::{Pruning, Store, WriteOutcome, now, random_text, schema};
use crate::call::Failure;
use crate::sources::sql::InternalQuery;

const COLUMNS: &str = "id, format, time, caller, event, route, status";

/// A call of a route that has an `undo` handler.
#[derive(Clone, Deserialize)]
pub struct UndoRecord {
    pub id: String,
    /// The format of its data.
    pub format: i64,
    /// When its handler ended, or else when it began, in microseconds since 1970.
    pub time: i64,
    pub caller: Option<String>,
    /// The tool's code, or else the route's key.
    pub event: String,
    pub route: String,
    pub status: UndoStatus,
}

/// The names are stored, so they never change.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UndoStatus {
    /// The call is running, or its outcome is unknown.
    Begun,
    /// The call was made, and what its undo needs could not be stored.
    Unrecorded,
    /// The call has changed nothing.
    Unchanged,
    /// The call has ended, and nothing shows whether it has changed anything.
    Unclear,
    Ready,
    /// Its undo is running, or has stopped in a way that may have left a change.
    Claimed,
    Undone,
}

/// What a call that was committed leaves for its undo.
pub enum UndoData {
    Missing,
    Unchanged,
    Unclear,
    /// `time` is when its handler ended.
    Ready {
        time: i64,
        encrypted: String,
    },
}

/// The right to run the undo of one call.
pub struct UndoClaim {
    call: String,
    token: String,
}

impl UndoRecord {
    pub const FORMAT: i64 = 1;

    pub fn begun(id: &str, caller: Option<String>, event: &str, route: &str) -> Self {
        Self {
            id: id.into(),
            format: Self::FORMAT,
            time: now(),
            caller,
            event: event.into(),
            route: route.into(),
            status: UndoStatus::Begun,
        }
    }

    pub(super) fn insert_statement(&self) -> InternalQuery {
        let values = [
            json!(self.id),
            json!(self.format),
            json!(self.time),
            self.caller.as_deref().map_or(Value::Null, text_value),
            text_value(&self.event),
            text_value(&self.route),
        ];
        let text = format!(
            "INSERT INTO routegate_undo_records ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, 'begun')"
        );
        InternalQuery::new(text, values)
    }
}

impl Store {
    /// Stores the outcome of a call.
    pub async fn end_undo_record(
        &self,
        id: &str,
        outcome: WriteOutcome,
        data: UndoData,
    ) -> Result<(), Failure> {
        let set_status = |status: &str| {
            let text = "UPDATE routegate_undo_records SET status = ? WHERE id = ?";
            InternalQuery::new(text, [json!(status), json!(id)])
        };
        let statement = match (outcome, data) {
            (WriteOutcome::Unknown, _) => return Ok(()),
            (WriteOutcome::NotMade | WriteOutcome::Replayed, _) => InternalQuery::new(
                "DELETE FROM routegate_undo_records WHERE id = ?",
                [json!(id)],
            ),
            (WriteOutcome::Made, UndoData::Missing) => set_status("unrecorded"),
            (WriteOutcome::Made, UndoData::Unchanged) => set_status("unchanged"),
            (WriteOutcome::Made, UndoData::Unclear) => set_status("unclear"),
            (WriteOutcome::Made, UndoData::Ready { time, encrypted }) => InternalQuery::new(
                "UPDATE routegate_undo_records SET status = 'ready', time = ?, data = ? WHERE id = ?",
                [json!(time), json!(encrypted), json!(id)],
            ),
        };
        self.change(vec![statement]).await.map(drop)
    }

    pub async fn undo_records_of(
        &self,
        user: &str,
        since: i64,
    ) -> Result<Vec<UndoRecord>, Failure> {
        let values = vec![text_value(user), json!(since)];
        self.undo_records("caller = ? AND time >= ?", values).await
    }

    pub async fn undo_records_by_id(&self, ids: &[&str]) -> Result<Vec<UndoRecord>, Failure> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let condition = format!("id IN ({})", vec!["?"; ids.len()].join(", "));
        let values = ids.iter().copied().map(text_value).collect();
        self.undo_records(&condition, values).await
    }

    /// Returns the encrypted values of a call that has not been undone.
    pub async fn undo_data(&self, id: &str) -> Result<Option<String>, Failure> {
        #[derive(Deserialize)]
        struct Row {
            data: Option<String>,
        }
        let text = "SELECT data FROM routegate_undo_records WHERE id = ?";
        let mut rows: Vec<Row> = self.select(InternalQuery::new(text, [json!(id)])).await?;
        Ok(rows.pop().and_then(|row| row.data))
    }

    /// Returns `None` if another undo has the call, or has had it.
    pub async fn claim_undo(&self, id: &str) -> Result<Option<UndoClaim>, Failure> {
        let claim = UndoClaim {
            call: id.into(),
            token: random_text::<16>(),
        };
        let swap = InternalQuery::new(
            "UPDATE routegate_undo_records SET status = 'claimed', claim = ? \
            WHERE id = ? AND status = 'ready'",
            [json!(claim.token), json!(id)],
        );
        match self.change(vec![swap.must_affect()]).await {
            Ok(is_claimed) => Ok(is_claimed.then_some(claim)),
            Err(failure) => {
                // The store may have saved the claim even though it reported an error.
                let _ = self.release_undo(claim).await;
                Err(failure)
            }
        }
    }

    /// Ends an undo that has changed nothing, so that it can be tried again.
    pub async fn release_undo(&self, claim: UndoClaim) -> Result<(), Failure> {
        self.end_claim(claim, "status = 'ready'").await
    }

    pub async fn finish_undo(&self, claim: UndoClaim) -> Result<(), Failure> {
        self.end_claim(claim, "status = 'undone', data = NULL")
            .await
    }

    pub async fn prune_undo_records(&self, before: i64) -> Result<(), Failure> {
        self.prune(Pruning::before(
            "routegate_undo_records",
            "id",
            "time",
            before,
        ))
        .await
    }

    async fn end_claim(&self, claim: UndoClaim, changes: &str) -> Result<(), Failure> {
        let text = format!(
            "UPDATE routegate_undo_records SET {changes}, claim = NULL WHERE id = ? AND claim = ?"
        );
        let update = InternalQuery::new(text, [json!(claim.call), json!(claim.token)]);
        self.change(vec![update]).await.map(drop)
    }

    async fn undo_records(
        &self,
        condition: &str,
        values: Vec<Value>,
    ) -> Result<Vec<UndoRecord>, Failure> {
        if !self.has_undo_records().await? {
            return Ok(Vec::new());
        }
        let text = format!("SELECT {COLUMNS} FROM routegate_undo_records WHERE {condition}");
        self.select(InternalQuery::new(text, values)).await
    }

    /// A state that could not be upgraded has no such table, and undo must still work with it.
    async fn has_undo_records(&self) -> Result<bool, Failure> {
        if self.ready_for_requests.initialized() {
            return Ok(true);
        }
        self.prepare().await.map_err(Self::unavailable)?;
        let format = schema::stored_format(&self.database(), self.dialect).await;
        let format = format.map_err(|failure| Self::unavailable(failure.for_operator()))?;
        Ok(format >= schema::FORMAT_WITH_REQUESTS)
    }
}
