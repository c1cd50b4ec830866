//! Collects what the temporary triggers report.
//!
//! Triggers do not see every change. REPLACE deletes rows with no trigger, and a statement may be
//! rolled back. So the log keeps the last known state of each row, and adds a change of its own
//! wherever the next known state differs.

use std::collections::BTreeMap;

use crate::sources::sql::changed_rows::{Capture, Change};

/// The rows of the tables that are being captured, by each table's number.
#[derive(Default)]
pub struct Log {
    pub tables: BTreeMap<usize, TableLog>,
    changes: usize,
    bytes: usize,
    /// The bytes of the rows that a write might have replaced.
    noted_bytes: usize,
    max_changes: usize,
    max_bytes: usize,
}

#[derive(Default)]
pub struct TableLog {
    /// The text of each row, by the text of its rowid or key.
    pub known: BTreeMap<String, Option<String>>,
    pub changes: Vec<Change>,
}

/// The text of a row's rowid or key, and the text of the row.
pub type Image = (String, String);

impl Log {
    pub fn new(tables: impl IntoIterator<Item = usize>, capture: &Capture) -> Self {
        let empty = |table| (table, TableLog::default());
        Self {
            tables: tables.into_iter().map(empty).collect(),
            max_changes: capture.rows,
            max_bytes: capture.bytes,
            ..Self::default()
        }
    }

    pub fn is_full(&self) -> bool {
        self.changes > self.max_changes || self.bytes.max(self.noted_bytes) > self.max_bytes
    }

    /// Notes the state of a row that is about to be written or replaced, unless it is known.
    pub fn note(&mut self, table: usize, id: String, row: Option<String>) {
        if let Some(log) = self.tables.get_mut(&table)
            && !log.known.contains_key(&id)
        {
            self.noted_bytes += row.as_ref().map_or(0, String::len);
            log.known.insert(id, row);
        }
    }

    pub fn add(&mut self, table: usize, old: Option<Image>, new: Option<Image>) {
        if let Some((id, row)) = &old {
            self.correct(table, id, Some(row));
            self.set(table, id, None);
        }
        if let Some((id, row)) = &new {
            self.correct(table, id, None);
            self.set(table, id, Some(row.clone()));
        }
        self.push(table, old.map(|(_, row)| row), new.map(|(_, row)| row));
    }

    /// Adds the change that no trigger has reported, if the row is known in another state.
    pub fn correct(&mut self, table: usize, id: &str, actual: Option<&String>) {
        if let Some(log) = self.tables.get(&table)
            && let Some(known) = log.known.get(id)
            && known.as_ref() != actual
        {
            self.push(table, known.clone(), actual.cloned());
        }
    }

    fn set(&mut self, table: usize, id: &str, row: Option<String>) {
        if let Some(log) = self.tables.get_mut(&table) {
            log.known.insert(id.into(), row);
        }
    }

    fn push(&mut self, table: usize, before: Option<String>, after: Option<String>) {
        self.changes += 1;
        self.bytes += before.iter().chain(&after).map(String::len).sum::<usize>();
        if let Some(log) = self.tables.get_mut(&table) {
            log.changes.push((self.changes as i64, before, after));
        }
    }
}
