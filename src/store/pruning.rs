//! Deletes old rows in small batches. Every table that grows is pruned in this way.
//!
//! A batch is found by a read, and is then deleted by its keys. So a write waits for one short
//! transaction at most, however large the table is.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

use super::filter::one_of;
use super::{Store, TIMEOUT};
use crate::call::Failure;
use crate::plan::Deadline;
use crate::sources::sql::{Database, InternalQuery, Role};

const MIN_BATCH_ROWS: usize = 32;
const MAX_BATCH_ROWS: usize = 1024;
/// Rows differ in size, so batches grow and shrink until one takes about this long.
const BATCH_TIME: Duration = Duration::from_millis(50);

pub struct Pruning {
    table: &'static str,
    /// An indexed column that identifies a row.
    key: &'static str,
    /// The condition of the rows that must go, and its values.
    condition: String,
    values: Vec<Value>,
    search: Search,
    /// The assignments of an update that takes the place of the deletion.
    erasure: Option<&'static str>,
    batch_rows: usize,
    /// How many rows have been pruned so far.
    pub pruned: u64,
}

enum Search {
    /// The index of this column leads straight to the rows that must go.
    Index(&'static str),
    /// All rows are read in the order of their keys.
    Walk {
        after: Option<Value>,
        last: Option<Value>,
    },
}

#[derive(Deserialize)]
struct Row {
    row_key: Value,
    is_due: u8,
}

impl Pruning {
    /// Prunes the rows whose indexed `column` is less than `time`.
    pub fn before(table: &'static str, key: &'static str, column: &'static str, time: i64) -> Self {
        Self {
            search: Search::Index(column),
            ..Self::matching(table, key, format!("{column} < ?"), [time.into()])
        }
    }

    /// Prunes the rows that meet a condition for which there is no index.
    pub(super) fn matching(
        table: &'static str,
        key: &'static str,
        condition: impl Into<String>,
        values: impl Into<Vec<Value>>,
    ) -> Self {
        Self {
            table,
            key,
            condition: condition.into(),
            values: values.into(),
            search: Search::Walk {
                after: None,
                last: None,
            },
            erasure: None,
            batch_rows: MIN_BATCH_ROWS,
            pruned: 0,
        }
    }

    /// Keeps the rows, and makes these assignments. A row must then no longer meet the condition.
    pub(super) fn erasing(self, assignments: &'static str) -> Self {
        Self {
            erasure: Some(assignments),
            ..self
        }
    }

    /// Makes a walk end with this key. It goes on from there if the end is moved again.
    pub(super) fn end_at(&mut self, key: i64) {
        if let Search::Walk { last, .. } = &mut self.search {
            *last = Some(key.into());
        }
    }

    /// Prunes all rows. It pauses for as long as it works, so that other writers get their turn.
    pub async fn run(&mut self, database: &Database) -> Result<(), Failure> {
        loop {
            let started = Instant::now();
            if !self.next_batch(database).await? {
                return Ok(());
            }
            tokio::time::sleep(started.elapsed()).await;
        }
    }

    /// Returns false if no row was left to look at.
    pub(super) async fn next_batch(&mut self, database: &Database) -> Result<bool, Failure> {
        let query = self.query();
        let planned_rows = std::mem::replace(&mut self.batch_rows, MIN_BATCH_ROWS);
        let rows: Vec<Row> = database.select(query, TIMEOUT).await?;
        let Some(last_key) = rows.last().map(|row| row.row_key.clone()) else {
            return Ok(false);
        };
        let due = rows.into_iter().filter(|row| row.is_due != 0);
        let keys: Vec<_> = due.map(|row| row.row_key).collect();
        let mut time = Duration::ZERO;
        if !keys.is_empty() {
            time = self.prune(database, &keys).await?;
            self.pruned += keys.len() as u64;
        }
        self.batch_rows = match time {
            time if time > BATCH_TIME * 2 => MIN_BATCH_ROWS.max(planned_rows / 2),
            time if time < BATCH_TIME => MAX_BATCH_ROWS.min(planned_rows * 2),
            _ => planned_rows,
        };
        if let Search::Walk { after, .. } = &mut self.search {
            *after = Some(last_key);
        }
        Ok(true)
    }

    /// Returns how long the statement took. The wait for other writers is left out, because a smaller
    /// batch would not shorten it, and a busy store would be pruned more slowly than it grows.
    async fn prune(&self, database: &Database, keys: &[Value]) -> Result<Duration, Failure> {
        let begun = database.begin(Role::Writer, Deadline::after(TIMEOUT));
        let mut transaction = begun.await?;
        let started = Instant::now();
        database
            .execute_in(&mut transaction, self.change(keys), TIMEOUT)
            .await?;
        let time = started.elapsed();
        transaction.commit().await.map(|()| time)
    }

    fn query(&self) -> InternalQuery {
        let Self {
            table,
            key,
            condition,
            batch_rows,
            ..
        } = self;
        let mut values = self.values.clone();
        let rest = match &self.search {
            Search::Index(column) => {
                format!("1 AS is_due FROM {table} WHERE {condition} ORDER BY {column}")
            }
            Search::Walk { after, last } => {
                let mut range = String::from("TRUE");
                for (comparison, bound) in [(">", after), ("<=", last)] {
                    if let Some(bound) = bound {
                        range += &format!(" AND {key} {comparison} ?");
                        values.push(bound.clone());
                    }
                }
                format!(
                    "CASE WHEN {condition} THEN 1 ELSE 0 END AS is_due \
                     FROM {table} WHERE {range} ORDER BY {key}"
                )
            }
        };
        let text = format!("SELECT {key} AS row_key, {rest} LIMIT {batch_rows}");
        InternalQuery::new(text, values)
    }

    /// A row may have been renewed since it was read, so the condition is checked again. The CASE
    /// keeps a planner from searching by the condition and not by the keys.
    fn change(&self, keys: &[Value]) -> InternalQuery {
        let Self {
            table, condition, ..
        } = self;
        let action = match self.erasure {
            Some(assignments) => format!("UPDATE {table} SET {assignments}"),
            None => format!("DELETE FROM {table}"),
        };
        let (has_key, mut values) = one_of(self.key, keys);
        values.extend(self.values.iter().cloned());
        let is_due = format!("CASE WHEN {condition} THEN 1 ELSE 0 END = 1");
        InternalQuery::new(format!("{action} WHERE {has_key} AND {is_due}"), values)
    }
}

impl Store {
    pub(super) async fn prune(&self, mut pruning: Pruning) -> Result<(), Failure> {
        self.prepare().await.map_err(Self::unavailable)?;
        pruning.run(&self.database()).await
    }
}
