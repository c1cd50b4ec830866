//! Works out what became of each row from a list of captured changes. This file is pure.
//!
//! Triggers do not report changes in the order in which they were made. So the result comes from
//! counting: a state that was left more often than it was reached is one that the call found, and a
//! state that was reached more often than it was left is one that the call wrote.

use std::collections::{HashMap, HashSet, VecDeque};

use super::table::{Image, Key, Table};
use crate::dialect::fields_of;
use crate::sources::sql::changed_rows::TableChanges;

/// A change with its place in the order of all changes.
pub type Step = (i64, Option<Image>, Option<Image>);

/// What became of one row. A row that does not exist is `None`.
pub struct RowChange {
    pub place: i64,
    pub before: Option<Image>,
    /// The states that it passed through, the earliest first.
    pub between: Vec<Option<Image>>,
    pub after: Option<Image>,
}

/// Returns the changes with the table's present columns. Returns `None` if the table has been
/// altered in any way but by adding columns that start as NULL.
pub fn steps_in(table: &Table, recorded: &TableChanges) -> Option<Vec<Step>> {
    let position = |(name, declared): &(String, String)| {
        let index = table.position(name)?;
        (table.columns()[index].declared == *declared).then_some(index)
    };
    let positions: Vec<_> = recorded
        .columns
        .iter()
        .map(position)
        .collect::<Option<_>>()?;
    let mut columns = table.columns().iter().enumerate();
    if columns.any(|(index, column)| {
        let starts_as_null = !column.is_not_null && column.default.is_none();
        !positions.contains(&index) && !column.is_generated && !starts_as_null
    }) {
        return None;
    }
    let image = |text: &Option<String>| {
        let Some(text) = text else { return Some(None) };
        let fields = fields_of(text).filter(|fields| fields.len() == positions.len())?;
        let mut image = vec![None; table.columns().len()];
        for (index, field) in positions.iter().zip(fields) {
            image[*index] = field;
        }
        Some(Some(image))
    };
    let step = |(place, before, after): &(i64, _, _)| Some((*place, image(before)?, image(after)?));
    recorded.changes.iter().map(step).collect()
}

/// Returns each row that the steps leave different. Returns `None` if the keys do not tell those
/// rows apart.
pub fn net_changes(table: &Table, mut steps: Vec<Step>) -> Option<Vec<RowChange>> {
    steps.sort_by_key(|(place, ..)| *place);
    let mut trails = Trails::of(&steps);
    let mut changed = Vec::new();
    for (place, before, _) in &steps {
        if let Some(before) = before.as_ref().filter(|before| trails.take(before, -1)) {
            let (between, after) = trails.follow(before);
            changed.push(RowChange {
                place: *place,
                before: Some(before.clone()),
                between,
                after,
            });
        }
    }
    let mut inserted = Vec::new();
    let inserts = steps.iter().filter(|(_, before, _)| before.is_none());
    // The other steps follow, in case no trail leads to a state that was written.
    for (place, before, after) in inserts.chain(&steps) {
        let Some(first) = after else { continue };
        let (between, after) = if trails.take(first, 1) {
            (Vec::new(), after.clone())
        } else if before.is_none() {
            let (between, last) = trails.follow(first);
            ([vec![after.clone()], between].concat(), last)
        } else {
            continue;
        };
        inserted.extend(after.map(|after| (*place, between, after)));
    }
    join_inserted(table, &mut changed, inserted);
    let has_clear_keys = !table.key.is_empty()
        && trails.balance.values().all(|balance| *balance == 0)
        && are_distinct(table, changed.iter().flat_map(|row| &row.before))
        && are_distinct(table, changed.iter().flat_map(|row| &row.after));
    changed.retain(|row| !table.is_same(row.before.as_ref(), row.after.as_ref()));
    has_clear_keys.then_some(changed)
}

/// The steps as a graph whose nodes are the states of rows.
struct Trails<'a> {
    /// How much more often each state was reached than left.
    balance: HashMap<&'a Image, i64>,
    /// The updates from each state that no trail has used yet.
    updates: HashMap<&'a Image, VecDeque<&'a Image>>,
}

impl<'a> Trails<'a> {
    fn of(steps: &'a [Step]) -> Self {
        let mut balance = HashMap::new();
        let mut updates: HashMap<_, VecDeque<_>> = HashMap::new();
        for (_, before, after) in steps {
            for (image, count) in [(before, -1), (after, 1)] {
                if let Some(image) = image {
                    *balance.entry(image).or_default() += count;
                }
            }
            if let (Some(before), Some(after)) = (before, after) {
                updates.entry(before).or_default().push_back(after);
            }
        }
        Self { balance, updates }
    }

    /// Claims a state that was found, if `sign` is -1, or that was written, if it is 1.
    fn take(&mut self, image: &Image, sign: i64) -> bool {
        let balance = self.balance.get_mut(image);
        let balance = balance.filter(|balance| balance.signum() == sign);
        balance.map(|balance| *balance -= sign).is_some()
    }

    /// Returns the states after `start` and before the last one, and the last one.
    fn follow(&mut self, start: &'a Image) -> (Vec<Option<Image>>, Option<Image>) {
        let mut between = Vec::new();
        let mut at = start;
        while let Some(next) = self.updates.get_mut(at).and_then(VecDeque::pop_front) {
            if self.take(next, 1) {
                return (between, Some(next.clone()));
            }
            between.push(Some(next.clone()));
            at = next;
        }
        (between, None)
    }
}

/// A row that was deleted and inserted again counts as updated, because other rows may refer to it
/// still.
fn join_inserted(
    table: &Table,
    changed: &mut Vec<RowChange>,
    inserted: Vec<(i64, Vec<Option<Image>>, Image)>,
) {
    let deleted_key = |(index, row): (usize, &RowChange)| {
        let before = row.before.as_ref().filter(|_| row.after.is_none())?;
        Some((table.key_of(before), index))
    };
    let mut deleted: HashMap<_, _> = changed.iter().enumerate().filter_map(deleted_key).collect();
    for (place, between, after) in inserted {
        if let Some(index) = deleted.remove(&table.key_of(&after)) {
            let row = &mut changed[index];
            row.between.push(None);
            row.between.extend(between);
            row.after = Some(after);
        } else {
            changed.push(RowChange {
                place,
                before: None,
                between,
                after: Some(after),
            });
        }
    }
}

fn are_distinct<'a>(table: &Table, mut rows: impl Iterator<Item = &'a Image>) -> bool {
    let mut keys = HashSet::<Key>::new();
    rows.all(|row| {
        let key = table.key_of(row);
        !key.contains(&None) && keys.insert(key)
    })
}
