//! Stores the journal's records.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{BatchNumber, Pruning, Store, TIMEOUT, WriteOutcome, iso_time};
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
/// The SQL expression for about how many bytes a record takes, with its index entries.
pub(super) const RECORD_BYTES: &str = "(128 + octet_length(event) + octet_length(route) \
    + coalesce(octet_length(caller), 0) + coalesce(octet_length(arguments), 0) \
    + coalesce(octet_length(comment), 0))";

/// What storing a record does to the journal.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Storing {
    #[default]
    Insert,
    /// The journal may have an earlier record of the call, such as the start of its write.
    Replace,
    /// The call is counted in another record, so an earlier record of it is only removed.
    Remove,
    /// The record is a counted one, and is stored with earlier numbers.
    UpdateCount,
}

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
    #[serde(skip)]
    pub storing: Storing,
}

impl Record {
    pub fn size(&self) -> usize {
        300 + self.text_bytes()
    }

    pub fn text_bytes(&self) -> usize {
        let optional = [
            &self.caller,
            &self.client,
            &self.address,
            &self.arguments,
            &self.comment,
            &self.subject,
        ];
        let texts = [&self.id, &self.event, &self.route, &self.outcome];
        let texts = texts.into_iter().chain(optional.into_iter().flatten());
        texts.map(String::len).sum()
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
            "count": self.count(),
        })
    }

    pub fn into_removal(self) -> Self {
        Self {
            id: self.id,
            time: self.time,
            storing: Storing::Remove,
            ..Self::default()
        }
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
        if matches!(record.storing, Storing::Insert | Storing::Replace) {
            record.add_to(&mut batch);
        }
    }
    batch
}

/// A record with a client needs format 7. [`Store::record_statements`] works in any format.
pub(super) fn insert_statements(records: &[Record]) -> Vec<InternalQuery> {
    statements(records, &batch_of(records))
}

/// `batch` has the rows of `records`.
fn statements(records: &[Record], batch: &RowBatch) -> Vec<InternalQuery> {
    let change = |record: &Record| match record.storing {
        Storing::Insert => None,
        Storing::Replace | Storing::Remove => Some(InternalQuery::new(
            "DELETE FROM routegate_journal WHERE time = ? AND id = ?",
            [json!(record.time), json!(record.id)],
        )),
        Storing::UpdateCount => Some(record.count_update()),
    };
    let changes = records.iter().filter_map(change);
    changes.chain(batch.statements()).collect()
}

impl Store {
    /// Stores a batch of new records, unless an earlier attempt with this number has done so.
    pub async fn add_records(
        &self,
        number: BatchNumber,
        mut batch: Arc<RowBatch>,
    ) -> Result<(), Failure> {
        self.make_room(batch.size() as u64).await?;
        self.prepare().await.map_err(Self::unavailable)?;
        if self.lacks_column_of(&batch).await? {
            Arc::make_mut(&mut batch).retarget(TARGET);
        }
        let stored = match self.receipt(number) {
            Some(receipt) => {
                let statements = [receipt].into_iter().chain(batch.statements());
                self.change(statements.collect()).await
            }
            None => self.end_write(self.database().insert(batch, TIMEOUT).await),
        };
        stored.map(drop)
    }

    /// Returns the statements that store these records.
    ///
    /// An earlier record of the same call may still be committing after its link was lost. A removal
    /// would not see that record, so each call's statements first wait for the call's lock.
    pub(super) async fn record_statements(
        &self,
        records: &[Record],
    ) -> Result<Vec<InternalQuery>, Failure> {
        let mut batch = batch_of(records);
        if self.lacks_column_of(&batch).await? {
            batch.retarget(TARGET);
        }
        let lock = |record: &Record| {
            let text = self.dialect.lock_statement()?;
            Some(InternalQuery::new(text, [json!(record.time)]))
        };
        let locks = records.iter().filter_map(lock);
        Ok(locks.chain(statements(records, &batch)).collect())
    }

    /// A state that could not be upgraded has no column for the client, and keeps the rest of each
    /// record.
    async fn lacks_column_of(&self, batch: &RowBatch) -> Result<bool, Failure> {
        Ok(has_client_column(batch) && !Box::pin(self.can_hold_grants()).await?)
    }

    pub async fn prune_journal(&self, before: i64) -> Result<(), Failure> {
        self.prune(Pruning::before("routegate_journal", "seq", "time", before))
            .await
    }
}
