//! The journal's rows.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Store, iso_time};
use crate::backends::Plain;
use crate::call::Failure;
use crate::plan::Engine;

/// The outcome of a write that has begun. It stays if the gateway dies before it learns the real one.
pub const UNKNOWN: &str = "UNKNOWN";

const COLUMNS: &str =
    "id, time, caller, address, event, route, writes, level, outcome, duration, arguments, comment, subject";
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
    /// The business object, function or procedure that the call named.
    pub subject: Option<String>,
}

/// A record must meet each part that is given.
#[derive(Default)]
pub struct Filter {
    pub user: Option<String>,
    pub since: i64,
    pub until: Option<i64>,
    pub level: Option<String>,
    pub event: Option<String>,
    pub subject: Option<String>,
    /// A part of it, in any case.
    pub comment: Option<String>,
    pub only_writes: bool,
}

impl Record {
    pub fn size(&self) -> usize {
        400 + [&self.arguments, &self.comment].into_iter().flatten().map(String::len).sum::<usize>()
    }

    pub fn to_json(&self) -> Value {
        json!({
            "id": self.id,
            "time": iso_time(self.time),
            "user": self.caller,
            "address": self.address,
            "event": self.event,
            "route": self.route,
            "metadata": self.subject,
            "writes": self.writes != 0,
            "level": self.level,
            "outcome": self.outcome,
            "duration_ms": self.duration as f64 / 1000.0,
            "arguments": self.arguments.as_deref().and_then(|json| serde_json::from_str::<Value>(json).ok()),
            "comment": self.comment,
        })
    }

    fn values(&self) -> [Value; 13] {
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
            optional(&self.subject),
        ]
    }
}

impl Filter {
    pub(super) fn condition(&self, since: i64, engine: Engine) -> (String, Vec<Value>) {
        let matches = if engine == Engine::Postgres { "comment ~ ?" } else { "comment GLOB ?" };
        let parts = [
            ("time >= ?", Some(since.into())),
            ("time <= ?", self.until.map(Value::from)),
            ("caller = ?", self.user.as_deref().map(text)),
            ("level = ?", self.level.as_deref().map(text)),
            ("event = ?", self.event.as_deref().map(text)),
            ("subject = ?", self.subject.as_deref().map(text)),
            ("writes = ?", self.only_writes.then_some(1.into())),
            (matches, self.comment.as_deref().map(|part| text(&in_any_case(part, engine)))),
        ];
        let (conditions, values): (Vec<_>, _) =
            parts.into_iter().filter_map(|(condition, value)| Some((condition, value?))).unzip();
        (conditions.join(" AND "), values)
    }
}

/// A pattern that lists both cases of each letter, since a database may know the cases of Latin ones alone.
fn in_any_case(part: &str, engine: Engine) -> String {
    let piece = |letter: char| match (letter.to_lowercase().next(), letter.to_uppercase().next()) {
        (Some(lower), Some(upper)) if lower != upper => format!("[{letter}{lower}{upper}]"),
        _ if engine == Engine::Postgres && letter.is_ascii_punctuation() => format!("\\{letter}"),
        _ if matches!(letter, '*' | '?' | '[') => format!("[{letter}]"),
        _ => letter.into(),
    };
    let pattern: String = part.chars().map(piece).collect();
    if engine == Engine::Postgres { pattern } else { format!("*{pattern}*") }
}

/// PostgreSQL has no NUL in text, and one would hold back every record beside it.
fn text(text: &str) -> Value {
    Value::String(if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text.into() })
}

/// Stores the records. A write's outcome takes the place of the record that it began with.
pub(super) fn additions(records: &[Record]) -> Vec<Plain> {
    let insert = |rows: &[Record]| {
        let markers = vec!["(?,?,?,?,?,?,?,?,?,?,?,?,?)"; rows.len()].join(",");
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
        let (condition, mut values) = filter.condition(time, self.database.engine());
        values.extend([json!(time), json!(seq)]);
        self.page(&format!("{condition} AND (time > ? OR seq > ?)"), "time, seq", PAGE, values).await
    }

    /// The latest records, the latest first.
    pub async fn latest_records(&self, filter: &Filter, count: usize) -> Result<Vec<Record>, Failure> {
        let (condition, values) = filter.condition(filter.since, self.database.engine());
        self.page(&condition, "time DESC, seq DESC", count, values).await
    }

    /// A page of everyone's records that were stored after the one numbered `seq`.
    pub async fn records_after(&self, seq: i64) -> Result<Vec<Record>, Failure> {
        self.page("seq > ?", "seq", PAGE, vec![json!(seq)]).await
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

    async fn page(
        &self,
        condition: &str,
        order: &str,
        count: usize,
        values: Vec<Value>,
    ) -> Result<Vec<Record>, Failure> {
        self.select(Plain::new(
            format!("SELECT * FROM routegate_journal WHERE {condition} ORDER BY {order} LIMIT {count}"),
            values,
        ))
        .await
    }
}
