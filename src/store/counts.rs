//! The journal's counted records. Each stands for many calls that were refused in the same way.
//!
//! A counted record needs no column of its own, so every format of the state can hold it, and
//! earlier releases can read it. Its id has a prefix, and its `arguments` have its numbers.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Record, Storing, micros};
use crate::dialect::StoreDialect;
use crate::sources::sql::InternalQuery;

/// The number is the format. A later format uses another prefix.
const PREFIX: &str = "counted:1:";

#[derive(Serialize, Deserialize)]
struct Numbers {
    count: i64,
    total_microseconds: i64,
}

impl Record {
    /// A counted record has the calls that end within one period of this length.
    pub const COUNTING_PERIOD: Duration = Duration::from_secs(60);

    /// Returns the number of the counting period that a time is in.
    pub fn counting_period(time: i64) -> i64 {
        time / micros(Self::COUNTING_PERIOD)
    }

    /// Turns the record of one call into a counted record.
    pub fn into_counted(self) -> Self {
        Self {
            id: format!("{PREFIX}{}", self.id),
            arguments: None,
            reversal: None,
            storing: Storing::Replace,
            ..self
        }
    }

    pub fn is_counted(&self) -> bool {
        self.id.starts_with(PREFIX)
    }

    pub fn set_count(&mut self, count: i64, total_microseconds: i64) {
        let numbers = Numbers {
            count,
            total_microseconds,
        };
        self.arguments = Some(json!(numbers).to_string());
    }

    /// The number of calls that the record stands for.
    pub fn count(&self) -> i64 {
        self.numbers().map_or(1, |numbers| numbers.count)
    }

    /// Returns a record of the calls that were counted after `earlier` was read, if there are any.
    pub fn counted_since(&self, earlier: &Self) -> Option<Self> {
        let now = self.numbers()?;
        let before = earlier.numbers()?;
        (now.count > before.count).then(|| {
            let mut added = self.clone();
            let time = now.total_microseconds - before.total_microseconds;
            added.set_count(now.count - before.count, time);
            added
        })
    }

    fn numbers(&self) -> Option<Numbers> {
        let text = self.arguments.as_deref().filter(|_| self.is_counted())?;
        serde_json::from_str(text).ok()
    }

    /// The statement that brings the numbers of a stored counted record up to date. Running it twice
    /// changes nothing.
    pub(super) fn count_update(&self) -> InternalQuery {
        InternalQuery::new(
            "UPDATE routegate_journal SET arguments = ?, duration = ? WHERE time = ? AND id = ?",
            [
                json!(self.arguments),
                json!(self.duration),
                json!(self.time),
                json!(self.id),
            ],
        )
    }
}

/// The SQL expressions for the number of a record's calls, and for the sum of their durations.
pub(super) fn expressions(dialect: &dyn StoreDialect) -> [String; 2] {
    [("count", "1"), ("total_microseconds", "duration")].map(|(field, otherwise)| {
        let number = dialect.json_integer("arguments", field);
        format!("CASE WHEN id LIKE '{PREFIX}%' THEN {number} ELSE {otherwise} END")
    })
}
