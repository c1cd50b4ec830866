//! Turns a filter of journal records into an SQL condition.

use serde_json::Value;

use super::outcome::WRITE_OUTCOME;
use crate::dialect::StoreDialect;

/// A record must meet each part that is given.
#[derive(Default)]
pub struct Filter {
    pub user: Option<String>,
    /// Leaves out the calls that came from a command, which have no address.
    pub only_remote: bool,
    pub since: i64,
    pub until: Option<i64>,
    pub level: Option<String>,
    pub event: Option<String>,
    pub subject: Option<String>,
    /// A part of the comment, in any case.
    pub comment: Option<String>,
    pub only_writes: bool,
    pub write_outcome: Option<String>,
}

impl Filter {
    /// The first and the last time that a record may have.
    pub(super) fn period(&self) -> (i64, i64) {
        (self.since, self.until.unwrap_or(i64::MAX))
    }

    /// `period` takes the place of the filter's own.
    pub(super) fn condition(
        &self,
        period: (i64, i64),
        dialect: &dyn StoreDialect,
    ) -> (String, Vec<Value>) {
        let has_write_outcome = format!("{WRITE_OUTCOME} = ?");
        let parts = [
            ("time >= ?", Some(period.0.into())),
            ("time <= ?", Some(period.1.into())),
            ("caller = ?", self.user.as_deref().map(text)),
            ("address <> ?", self.only_remote.then(|| "".into())),
            ("level = ?", self.level.as_deref().map(text)),
            ("event = ?", self.event.as_deref().map(text)),
            ("subject = ?", self.subject.as_deref().map(text)),
            ("writes = ?", self.only_writes.then_some(1.into())),
            (&has_write_outcome, self.write_outcome.as_deref().map(text)),
            (
                dialect.comment_matches(),
                self.comment
                    .as_deref()
                    .map(|part| text(&dialect.contains_pattern(part))),
            ),
        ];
        let (conditions, values): (Vec<_>, _) = parts
            .into_iter()
            .filter_map(|(condition, value)| Some((condition, value?)))
            .unzip();
        (conditions.join(" AND "), values)
    }
}

/// Returns the condition that `column` has one of `values`, which must not be empty. The list is
/// padded to a power of two, so that a connection has few statements to prepare.
pub(super) fn one_of(column: &str, values: &[Value]) -> (String, Vec<Value>) {
    let length = values.len().next_power_of_two();
    let padded = values.iter().cycle().take(length).cloned().collect();
    let markers = vec!["?"; length].join(",");
    (format!("{column} IN ({markers})"), padded)
}

/// Replaces NUL as the stored text does, because PostgreSQL refuses NUL in text.
pub(super) fn text(text: &str) -> Value {
    text.replace('\0', "\u{fffd}").into()
}
