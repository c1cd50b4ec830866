//! Bounds, in bytes, the rows that anyone can add to a table.
//!
//! Large rows have a small quota of their own, so they cannot push out the ordinary ones.

use crate::sources::sql::InternalQuery;

const ORDINARY_QUOTA: usize = 4_000_000;
const LARGE_QUOTA: usize = 1_000_000;
/// A smaller row counts as this many bytes, so a table keeps at most 10,000 ordinary rows.
const MIN_ROW_BYTES: usize = 400;

/// The table has the columns `id`, `expires` and `details`.
pub(super) struct Quota {
    pub table: &'static str,
    /// The condition of the rows that no known person has used.
    pub condition: &'static str,
    /// The size of the `details` past which a row is large.
    pub max_ordinary_bytes: usize,
}

impl Quota {
    /// Returns the statement that makes room for a new row, by deleting those that would expire
    /// first. It compares `expires` too, so a row that is renewed meanwhile stays.
    pub fn make_room(&self, details: &str) -> InternalQuery {
        let Self {
            table,
            condition,
            max_ordinary_bytes,
        } = self;
        let (comparison, quota) = match details.len() > *max_ordinary_bytes {
            true => (">", LARGE_QUOTA),
            false => ("<=", ORDINARY_QUOTA),
        };
        let text = format!(
            "DELETE FROM {table} WHERE (id, expires) IN (SELECT id, expires FROM (
               SELECT id, expires, sum(
                 CASE WHEN octet_length(details) > {MIN_ROW_BYTES} THEN octet_length(details)
                 ELSE {MIN_ROW_BYTES} END
               ) OVER (ORDER BY expires DESC ROWS UNBOUNDED PRECEDING) AS bytes
               FROM {table}
               WHERE octet_length(details) {comparison} {max_ordinary_bytes} AND {condition}
             ) AS counted WHERE bytes > ? LIMIT 100)"
        );
        let left = quota.saturating_sub(details.len().max(MIN_ROW_BYTES));
        InternalQuery::new(text, [left.into()])
    }
}
