//! The rows of one call while they are being restored. This file is pure.

use std::collections::HashMap;

use super::changes::RowChange;
use super::table::{Image, Key, Place, Table};

pub struct Work<'t> {
    pub tables: &'t [Table],
    pub rows: Vec<Row<'t>>,
    /// The index of the row that has each key now, by the index of its table.
    owners: HashMap<(usize, Key), usize>,
}

pub struct Row<'t> {
    pub table: &'t Table,
    pub table_index: usize,
    /// What the call did to it. The states between are used up by the undo.
    pub change: RowChange,
    /// The row as the undo should leave it.
    pub target: Option<Image>,
    /// The row as it was last read.
    pub now: Option<Image>,
    /// Whether the call deleted it, even if it then inserted it again.
    pub was_deleted: bool,
    /// Whether it has been written once. What still differs after that comes from triggers.
    pub is_written: bool,
    /// The columns and values that its triggers have derived from the undo's own updates.
    pub derived: Vec<(usize, Option<String>)>,
}

impl<'t> Work<'t> {
    /// Each change comes after the index of its table.
    pub fn new(tables: &'t [Table], mut changes: Vec<(usize, RowChange)>) -> Self {
        // Deleting first frees unique values. Otherwise a row comes before those that its triggers
        // changed, which the same triggers then often put back.
        changes.sort_by_key(|(_, change)| match (&change.before, &change.after) {
            (None, _) => (0, -change.place),
            (_, None) => (1, change.place),
            _ => (2, change.place),
        });
        let row = |(table_index, change): (usize, RowChange)| Row {
            table: &tables[table_index],
            table_index,
            target: change.before.clone(),
            now: None,
            was_deleted: change.after.is_none() || change.between.contains(&None),
            change,
            is_written: false,
            derived: Vec::new(),
        };
        let mut work = Self {
            tables,
            rows: changes.into_iter().map(row).collect(),
            owners: HashMap::new(),
        };
        for index in 0..work.rows.len() {
            work.set_now(index, work.rows[index].change.after.clone());
        }
        work
    }

    pub fn owner(&self, table: usize, key: Key) -> Option<usize> {
        self.owners.get(&(table, key)).copied()
    }

    /// Returns whether another of the call's rows has this key now.
    pub fn is_taken(&self, index: usize, key: &Key) -> bool {
        let owner = self.owner(self.rows[index].table_index, key.clone());
        owner.is_some_and(|owner| owner != index)
    }

    /// Returns where the row was last seen, or where it belongs if it does not exist. Returns `None`
    /// if another of the call's rows is there.
    pub fn place_of(&self, index: usize) -> Option<Place<'t>> {
        let row = &self.rows[index];
        let place = Place {
            was_free: row.now.is_none(),
            ..Place::of(row.table, row.now.as_ref().or(row.any_image())?)
        };
        (!self.is_taken(index, &place.key)).then_some(place)
    }

    /// Returns the index of each row that has a place, and those places.
    pub fn places(&self) -> (Vec<usize>, Vec<Place<'t>>) {
        let place = |index: usize| Some((index, self.place_of(index)?));
        (0..self.rows.len()).filter_map(place).unzip()
    }

    pub fn set_now(&mut self, index: usize, now: Option<Image>) {
        let Row {
            table, table_index, ..
        } = self.rows[index];
        let old = std::mem::replace(&mut self.rows[index].now, now);
        if let Some(key) = old.map(|old| table.key_of(&old))
            && !self.is_taken(index, &key)
        {
            self.owners.remove(&(table_index, key));
        }
        if let Some(now) = &self.rows[index].now {
            self.owners.insert((table_index, table.key_of(now)), index);
        }
    }
}

impl Row<'_> {
    pub fn is_restored(&self) -> bool {
        self.table.is_same(self.now.as_ref(), self.target.as_ref())
    }

    /// Whether it still needs a write that must succeed.
    pub fn is_due(&self) -> bool {
        let is_settled = self.is_written && self.now.is_some() && self.target.is_some();
        !self.is_restored() && !is_settled
    }

    /// Returns whether `written` has the target's value in a column in which `from` does not.
    pub fn restores_any(&self, from: &Image, written: &Image) -> bool {
        self.target.as_ref().is_some_and(|target| {
            let columns = self.table.differences(from, target);
            columns.into_iter().any(|at| written[at] == target[at])
        })
    }

    /// Notes what triggers have changed in an update that has restored another column. A veto
    /// would have left the value as it was.
    pub fn note_derived(&mut self, written: &Image) {
        if let (Some(now), Some(target)) = (&self.now, &self.target)
            && self.restores_any(now, written)
        {
            let changed = self.table.differences(now, written).into_iter();
            let derived = changed.filter(|at| written[*at] != target[*at]);
            self.derived
                .extend(derived.map(|at| (at, written[at].clone())));
        }
    }

    pub fn any_image(&self) -> Option<&Image> {
        self.change.before.as_ref().or(self.change.after.as_ref())
    }

    pub fn label(&self) -> String {
        let image = self.change.after.as_ref().or(self.any_image());
        image
            .map(|image| self.table.label(image))
            .unwrap_or_default()
    }
}
