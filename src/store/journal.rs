//! The journal's rows.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Store;
use crate::backends::Plain;
use crate::call::Failure;

/// The outcome of a write that has begun. It stays if the gateway dies before it learns the real one.
pub const UNKNOWN: &str = "UNKNOWN";

const COLUMNS: &str = "id, time, caller, address, event, route, writes, level, outcome, duration, arguments, comment";
/// Few enough that every size of statement stays in SQLite's cache.
const ROWS_AT_ONCE: usize = 64;
const PAGE: usize = 2000;
const PRUNED_AT_ONCE: usize = 5000;

#[derive(Clone, Deserialize)]
pub struct Record {
    /// The order in which it was stored. Zero until then.
    pub seq: i64,
    pub id: String,
    pub time: i64,
    pub caller: Option<String>,
    pub address: Option<String>,
    /// The tool's code, or else the route's key.
    pub event: String,
    pub route: String,
    pub writes: u8,
    pub level: String,
    pub outcome: String,
    /// In microseconds.
    pub duration: i64,
    /// A JSON object, once they have passed their checks.
    pub arguments: Option<String>,
    pub comment: Option<String>,
}

pub struct Filter {
    pub user: Option<String>,
    pub since: i64,
}

impl Record {
    pub fn size(&self) -> usize {
        400 + [&self.arguments, &self.comment].into_iter().flatten().map(String::len).sum::<usize>()
    }

    fn values(&self) -> [Value; 12] {
        // PostgreSQL has no NUL in text, and one would hold back every record beside it.
        let text =
            |text: &str| Value::String(if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text.into() });
        let optional = |given: &Option<String>| given.as_deref().map_or(Value::Null, text);
        [
            text(&self.id),
            self.time.into(),
            optional(&self.caller),
            optional(&self.address),
            text(&self.event),
            text(&self.route),
            self.writes.into(),
            text(&self.level),
            text(&self.outcome),
            self.duration.into(),
            optional(&self.arguments),
            optional(&self.comment),
        ]
    }
}

/// Stores the records. A write's outcome takes the place of the record that it began with.
pub(super) fn additions(records: &[Record]) -> Vec<Plain> {
    let insert = |rows: &[Record]| {
        let markers = vec!["(?,?,?,?,?,?,?,?,?,?,?,?)"; rows.len()].join(",");
        Plain::new(
            format!("INSERT INTO routegate_journal ({COLUMNS}) VALUES {markers}"),
            rows.iter().flat_map(Record::values).collect::<Vec<_>>(),
        )
    };
    let outcomes =
        records.iter().filter(|record| record.writes != 0 && record.arguments.is_some() && record.outcome != UNKNOWN);
    let removal = "DELETE FROM routegate_journal WHERE time = ? AND id = ?";
    let removals = outcomes.map(|record| Plain::new(removal, [json!(record.time), json!(record.id)]));
    removals.chain(records.chunks(ROWS_AT_ONCE).map(insert)).collect()
}

impl Store {
    /// A page of records by time: the first, or the one that follows `last`. The last page is empty.
    pub async fn records(&self, filter: &Filter, last: Option<&Record>) -> Result<Vec<Record>, Failure> {
        let (time, seq) = last.map_or((filter.since, 0), |last| (last.time, last.seq));
        let values = [json!(time), json!(time), json!(seq)].into_iter().chain(filter.user.as_deref().map(Value::from));
        let by_user = if filter.user.is_some() { " AND caller = ?" } else { "" };
        self.page(&format!("time >= ? AND (time > ? OR seq > ?){by_user}"), "time, seq", values.collect()).await
    }

    /// A page of everyone's records that were stored after the one numbered `seq`.
    pub async fn records_after(&self, seq: i64) -> Result<Vec<Record>, Failure> {
        self.page("seq > ?", "seq", vec![json!(seq)]).await
    }

    pub async fn last_seq(&self) -> Result<i64, Failure> {
        let last: Vec<Record> =
            self.select(Plain::new("SELECT * FROM routegate_journal ORDER BY seq DESC LIMIT 1", [])).await?;
        Ok(last.first().map_or(0, |record| record.seq))
    }

    /// Removes a little at a time, so that no write waits long behind it.
    pub async fn prune_journal(&self, before: i64) -> Result<(), Failure> {
        let oldest = format!("SELECT seq FROM routegate_journal WHERE time < ? LIMIT {PRUNED_AT_ONCE}");
        let removal = || Plain::new(format!("DELETE FROM routegate_journal WHERE seq IN ({oldest})"), [json!(before)]);
        while self.change(vec![removal().must_affect()]).await? {}
        Ok(())
    }

    async fn page(&self, condition: &str, order: &str, values: Vec<Value>) -> Result<Vec<Record>, Failure> {
        self.select(Plain::new(
            format!("SELECT * FROM routegate_journal WHERE {condition} ORDER BY {order} LIMIT {PAGE}"),
            values,
        ))
        .await
    }
}
