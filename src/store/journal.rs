//! Stores and reads the journal's records.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::outcome::WRITE_OUTCOME;
use super::{Filter, Store, TIMEOUT, WriteOutcome, iso_time};
use crate::call::Failure;
use crate::plan::UndoMethod;
use crate::sources::sql::{Field, InternalQuery, RowBatch};

/// The `outcome` of a write that has begun. It remains if the gateway dies before it learns the
/// real outcome.
pub const UNKNOWN: &str = "UNKNOWN";
/// The outcome of a call that succeeded.
pub const OK: &str = "ok";
/// The outcome of a call that waits for approval.
pub const PENDING: &str = "PENDING";
/// Whether the call ended by asking a person for confirmation. A call that could not ask, or that
/// was rejected, has the level of a refusal. A question in formats 1 and 2 has that level too, and
/// only its comment identifies it.
pub(super) const IS_QUESTION: &str = "(outcome = 'CONFIRMATION_REQUIRED' AND (level = 'info' \
    OR comment IN ('The person is being asked.', 'У человека запрошено подтверждение.')))";

macro_rules! target {
    ($more:literal) => {
        concat!(
            "routegate_journal (id, time, caller, address, event, route, writes, level, outcome, \
             duration, arguments, comment, subject, write_outcome, reversal",
            $more,
            ")"
        )
    };
}

/// These columns exist in every format that the gateway works in.
const TARGET: &str = target!("");
const TARGET_WIDTH: usize = 15;
/// A batch gets the column `client` only when one of its records needs it.
const TARGET_WITH_CLIENT: &str = target!(", client");
const PAGE_SIZE: usize = 2000;
/// A search by id reads this many records in one query, so that no query outlasts its timeout.
const SEARCH_WINDOW: i64 = 200_000;
const PRUNE_BATCH_SIZE: usize = 5000;

#[derive(Clone, Default, Deserialize)]
pub struct Record {
    /// The order in which the record was stored. It is zero until then.
    pub seq: i64,
    pub id: String,
    pub time: i64,
    pub caller: Option<String>,
    /// The OAuth client that made the call for the user.
    pub client: Option<String>,
    pub address: Option<String>,
    /// The tool's code, or else the route's key.
    pub event: String,
    pub route: String,
    pub writes: u8,
    pub level: String,
    pub outcome: String,
    /// The duration is in microseconds.
    pub duration: i64,
    /// The arguments as a JSON object, if they passed their checks.
    pub arguments: Option<String>,
    pub comment: Option<String>,
    /// The business object, function or procedure that the call named.
    pub subject: Option<String>,
    /// This is `None` for a read.
    pub write_outcome: Option<WriteOutcome>,
    /// This is `None` if no write began, and in the records of earlier formats.
    pub reversal: Option<UndoMethod>,
}

impl Record {
    pub fn size(&self) -> usize {
        400 + [&self.arguments, &self.comment, &self.client]
            .into_iter()
            .flatten()
            .map(String::len)
            .sum::<usize>()
    }

    pub fn to_json(&self) -> Value {
        let arguments: Option<Value> = self
            .arguments
            .as_deref()
            .and_then(|json| serde_json::from_str(json).ok());
        json!({
            "id": self.id,
            "time": iso_time(self.time),
            "user": self.caller,
            "client": self.client,
            "address": self.address,
            "event": self.event,
            "route": self.route,
            "metadata": self.subject,
            "writes": self.writes != 0,
            "level": self.level,
            "outcome": self.outcome,
            "write_outcome": self.write_outcome.map(WriteOutcome::name),
            "duration_ms": self.duration as f64 / 1000.0,
            "arguments": arguments,
            "comment": self.comment,
        })
    }

    /// Whether this record has the outcome of a write, and so replaces the record that the write
    /// began with.
    pub fn replaces_another(&self) -> bool {
        self.writes != 0 && self.arguments.is_some() && self.outcome != UNKNOWN
    }

    /// Undo is the only write with versions that names no object.
    pub fn is_undo(&self) -> bool {
        self.reversal == Some(UndoMethod::Versions) && self.subject.is_none()
    }

    pub fn empty_batch() -> RowBatch {
        RowBatch::new(TARGET)
    }

    pub fn add_to(&self, batch: &mut RowBatch) {
        fn optional(text: &Option<String>) -> Field<&str> {
            text.as_deref().map_or(Field::Null, Field::Text)
        }
        if self.client.is_some() && !has_client_column(batch) {
            batch.retarget(TARGET_WITH_CLIENT);
        }
        batch.push([
            Field::Text(&*self.id),
            Field::Integer(self.time),
            optional(&self.caller),
            optional(&self.address),
            Field::Text(&self.event),
            Field::Text(&self.route),
            Field::Integer(self.writes.into()),
            Field::Text(&self.level),
            Field::Text(&self.outcome),
            Field::Integer(self.duration),
            optional(&self.arguments),
            optional(&self.comment),
            optional(&self.subject),
            self.write_outcome
                .map_or(Field::Null, |outcome| Field::Text(outcome.name())),
            self.reversal
                .map_or(Field::Null, |reversal| Field::Text(reversal.name())),
        ]);
        if has_client_column(batch) {
            batch.push([optional(&self.client)]);
        }
    }
}

fn has_client_column(batch: &RowBatch) -> bool {
    batch.width() > TARGET_WIDTH
}

fn batch_of(records: &[Record]) -> RowBatch {
    let mut batch = Record::empty_batch();
    for record in records {
        record.add_to(&mut batch);
    }
    batch
}

/// A record with a client needs format 7. [`Store::record_statements`] works in any format.
pub(super) fn insert_statements(records: &[Record]) -> Vec<InternalQuery> {
    statements(records, &batch_of(records))
}

/// `batch` has the rows of `records`.
fn statements(records: &[Record], batch: &RowBatch) -> Vec<InternalQuery> {
    let removal = |record: &Record| {
        InternalQuery::new(
            "DELETE FROM routegate_journal WHERE time = ? AND id = ?",
            [json!(record.time), json!(record.id)],
        )
    };
    records
        .iter()
        .filter(|record| record.replaces_another())
        .map(removal)
        .chain(batch.statements())
        .collect()
}

impl Store {
    /// Stores a batch of records. No record in it may be one that replaces another.
    pub async fn add_records(&self, mut batch: Arc<RowBatch>) -> Result<(), Failure> {
        self.prepare().await.map_err(Self::unavailable)?;
        if self.lacks_column_of(&batch).await? {
            Arc::make_mut(&mut batch).retarget(TARGET);
        }
        self.database()
            .insert(batch, TIMEOUT)
            .await
            .map_err(|failure| Self::unavailable(failure.for_operator()))
    }

    /// Returns the statements that store these records.
    pub(super) async fn record_statements(
        &self,
        records: &[Record],
    ) -> Result<Vec<InternalQuery>, Failure> {
        let mut batch = batch_of(records);
        if self.lacks_column_of(&batch).await? {
            batch.retarget(TARGET);
        }
        Ok(statements(records, &batch))
    }

    /// A state that could not be upgraded has no column for the client, and keeps the rest of each
    /// record.
    async fn lacks_column_of(&self, batch: &RowBatch) -> Result<bool, Failure> {
        Ok(has_client_column(batch) && !Box::pin(self.can_hold_grants()).await?)
    }

    /// Returns the first page of records by time, or the page that follows `last`. The last page is
    /// empty.
    pub async fn records(
        &self,
        filter: &Filter,
        last: Option<&Record>,
    ) -> Result<Vec<Record>, Failure> {
        let (time, seq) = last.map_or((filter.since, 0), |last| (last.time, last.seq));
        let (condition, mut values) = filter.condition(time, self.dialect);
        values.extend([json!(time), json!(seq)]);
        self.page(
            &format!("{condition} AND (time > ? OR seq > ?)"),
            "time, seq",
            PAGE_SIZE,
            values,
        )
        .await
    }

    /// The latest records, the latest first.
    pub async fn latest_records(
        &self,
        filter: &Filter,
        count: usize,
    ) -> Result<Vec<Record>, Failure> {
        let (condition, values) = filter.condition(filter.since, self.dialect);
        self.page(&condition, "time DESC, seq DESC", count, values)
            .await
    }

    /// A page of everyone's records that were stored after the one numbered `seq`.
    pub async fn records_after(&self, seq: i64) -> Result<Vec<Record>, Failure> {
        self.page("seq > ?", "seq", PAGE_SIZE, vec![json!(seq)])
            .await
    }

    /// Returns the record of the call with this id. No index has the ids, so the search starts with
    /// the latest records.
    pub async fn record_of_call(&self, id: &str) -> Result<Option<Record>, Failure> {
        let mut end = self.last_seq().await?;
        let first = self.page("TRUE", "seq", 1, Vec::new()).await?;
        while first.first().is_some_and(|first| first.seq <= end) {
            let start = end - SEARCH_WINDOW;
            let values = vec![json!(start), json!(end), json!(id)];
            let condition = "seq > ? AND seq <= ? AND id = ?";
            if let Some(record) = self.page(condition, "seq DESC", 1, values).await?.pop() {
                return Ok(Some(record));
            }
            end = start;
        }
        Ok(None)
    }

    pub async fn last_seq(&self) -> Result<i64, Failure> {
        let last = self.page("TRUE", "seq DESC", 1, Vec::new()).await?;
        Ok(last.first().map_or(0, |record| record.seq))
    }

    /// Deletes in batches, so that no write waits long.
    pub async fn prune_journal(&self, before: i64) -> Result<(), Failure> {
        let oldest =
            format!("SELECT seq FROM routegate_journal WHERE time < ? LIMIT {PRUNE_BATCH_SIZE}");
        let removal = || {
            InternalQuery::new(
                format!("DELETE FROM routegate_journal WHERE seq IN ({oldest})"),
                [json!(before)],
            )
        };
        while self.change(vec![removal().must_affect()]).await? {}
        Ok(())
    }

    async fn page(
        &self,
        condition: &str,
        order: &str,
        count: usize,
        values: Vec<Value>,
    ) -> Result<Vec<Record>, Failure> {
        self.backfill().await?;
        let has_client = self.can_hold_grants().await?;
        let client = if has_client { ", client" } else { "" };
        let query = format!(
            "SELECT seq, id, time, caller, address, event, route, writes, level, outcome, duration, arguments, comment,
               subject, {WRITE_OUTCOME} AS write_outcome, reversal{client}
             FROM routegate_journal WHERE {condition} ORDER BY {order} LIMIT {count}"
        );
        self.select(InternalQuery::new(query, values)).await
    }
}
