//! Where the undone calls have left their rows. A long preview rolls back now and then, and
//! returns to this point in a new transaction.

use std::collections::HashMap;

use super::table::{Image, Key, Table};
use super::work::Work;

#[derive(Default)]
pub struct Progress {
    pub(super) tables: Vec<Table>,
    /// What each key had before the earliest undone call, by the index of its table. The number
    /// gives the order in which the rows were last restored.
    pub(super) rows: HashMap<(usize, Key), (i64, Option<Image>)>,
    count: i64,
    /// The time of the earliest undone call.
    pub(super) time: i64,
}

impl Progress {
    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn add(&mut self, work: &Work, time: i64) {
        self.time = time;
        // All keys are freed first, because one row may get the key that another has had.
        for row in &work.rows {
            if let Some(after) = &row.change.after {
                self.set(row.table, after, None);
            }
        }
        for row in &work.rows {
            if let Some(before) = &row.change.before {
                self.set(row.table, before, Some(before.clone()));
            }
        }
    }

    fn set(&mut self, table: &Table, keyed_like: &Image, row: Option<Image>) {
        let known = self.tables.iter().position(|it| it.id() == table.id());
        let index = known.unwrap_or_else(|| {
            self.tables.push(table.clone());
            self.tables.len() - 1
        });
        self.count += 1;
        let key = (index, table.key_of(keyed_like));
        self.rows.insert(key, (self.count, row));
    }
}
