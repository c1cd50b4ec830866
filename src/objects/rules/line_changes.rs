//! Works out how the new lines of a section replace the old ones, so that no hidden value is lost.
//!
//! A line that keeps its key is updated in place. It keeps its hidden values, and the rows that
//! refer to it stay valid. Any other new line takes the hidden values of an old line with the same
//! visible content.

use std::collections::{HashMap, HashSet, VecDeque};

use super::line_numbers::{renumber_restored, renumber_sent};
use super::writable::{require_all_columns_readable, require_all_columns_stored};
use crate::call::{DataError, Failure, Problem};
use crate::objects::model::{Capabilities, Column, Relation, Row, Section, pick_columns, to_text};

/// The "shape" of a new line is the set of fields that it has. Each shape takes one pass over the
/// old lines, so the number of different shapes is limited.
const MAX_SHAPES: usize = 64;

/// Where the rows that are to be written come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin<'a> {
    /// A caller sent them, so they have only the fields that were sent.
    Caller,
    /// They are the rows of a version that a caller restores. Current hidden values are kept.
    Version {
        /// The columns that were removed from the lines, because they were hidden then.
        once_hidden: &'a [String],
    },
    /// They are the rows of a version that undo puts back exactly, hidden values included.
    Undo,
}

/// What a store must do to one object's lines in one section.
#[derive(Clone)]
pub struct LineChanges<'a> {
    /// The values of the owner columns.
    pub owner: Row,
    pub removed: Vec<&'a Row>,
    pub updated: Vec<LineUpdate<'a>>,
    pub added: Vec<Row>,
    /// Whether the added lines come from a version, and get their old ids back where those are
    /// free.
    pub are_restored: bool,
}

/// An old line, and the new line that has its key.
#[derive(Clone)]
pub struct LineUpdate<'a> {
    pub old: &'a Row,
    pub new: Row,
    /// Its position among all the new lines. The added lines fill the other positions, in order.
    pub position: usize,
    /// The columns that take their defaults, because the caller left them out.
    pub reset: Vec<&'a Column>,
}

impl Origin<'_> {
    /// Returns the fields of `row` that may be written over an existing row.
    pub fn updatable_fields(self, relation: &Relation, mut row: Row) -> Row {
        if self != Self::Undo {
            row.retain(|name, _| !relation.hidden.contains(name));
        }
        // A caller chose its fields, and gets an error for one that the store refuses. A version
        // has every column, so such a column is left out.
        if self != Self::Caller {
            row.retain(|name, _| {
                relation
                    .column(name)
                    .is_some_and(|column| !column.refuses_updates)
            });
        }
        row
    }
}

/// Returns the changes that turn the `old` lines into the `new` ones, or `None` if the lines must
/// be left as they are.
pub fn plan_line_changes<'a>(
    section: &'a Section,
    owner: Row,
    old: &'a [Row],
    mut new: Vec<Row>,
    origin: Origin<'_>,
    capabilities: Capabilities,
) -> Result<Option<LineChanges<'a>>, Failure> {
    let relation = &section.lines;
    // Writing the same lines again would lose the values that the gateway cannot see.
    if origin == Origin::Caller
        && !relation.unstored_columns().is_empty()
        && are_unchanged(section, old, &new)
    {
        return Ok(None);
    }
    if let Some(number) = capabilities.line_number {
        match origin {
            Origin::Caller => renumber_sent(section, number, old, &mut new),
            Origin::Version { .. } => renumber_restored(section, number, old, &mut new),
            // Each line gets back all that it had, and takes nothing from a current one.
            Origin::Undo => renumber_restored(section, number, &[], &mut new),
        }
    }
    let carried = carried_columns(section, &new, origin);
    let mut changes = match_by_key(section, owner, old, new, origin);
    match origin {
        Origin::Caller => carry_hidden_values(section, &carried, &[], capabilities, &mut changes)?,
        Origin::Version { once_hidden } => {
            let may_reuse_ids = capabilities.reuses_ids && relation.counter().is_some();
            if may_reuse_ids
                && !once_hidden.is_empty()
                && seem_to_have_changed_ids(section, old, &changes.updated)
            {
                return Err(DataError::VersionLacksColumns(relation.table.title()).into());
            }
            carry_hidden_values(section, &carried, once_hidden, capabilities, &mut changes)?;
        }
        Origin::Undo => {}
    }

    if origin == Origin::Undo && !changes.added.is_empty() {
        require_all_columns_stored(relation)?;
    }
    if origin != Origin::Undo && !changes.removed.is_empty() {
        require_all_columns_readable(relation)?;
    }
    if origin == Origin::Caller {
        apply_defaults(section, &mut changes);
    }
    Ok(Some(changes))
}

/// Returns the columns that take their defaults when `row` replaces another row.
pub fn omitted_columns<'c>(
    columns: impl Iterator<Item = &'c Column>,
    row: &Row,
) -> Vec<&'c Column> {
    columns
        .filter(|column| column.key == 0 && column.filler.is_none())
        .filter(|column| !row.contains_key(&column.name))
        .collect()
}

fn are_unchanged(section: &Section, old: &[Row], new: &[Row]) -> bool {
    let fields: Vec<_> = section
        .fields()
        .filter(|column| !column.is_generated())
        .map(|column| column.name.clone())
        .collect();
    let content = |line| pick_columns(line, &fields);
    old.iter().map(content).eq(new.iter().map(content))
}

/// Returns the columns whose values a new line takes from an old one.
fn carried_columns(section: &Section, new: &[Row], origin: Origin<'_>) -> Vec<String> {
    let mut carried = Vec::new();
    // A version lacks the columns that were hidden then, and those that the table has gained since.
    if origin != Origin::Caller {
        for column in section.fields() {
            if new.iter().any(|line| !line.contains_key(&column.name)) {
                carried.push(column.name.clone());
            }
        }
    }
    carried.extend_from_slice(&section.lines.hidden);
    carried
}

/// Returns the columns that tell the lines of one object apart.
fn line_key(section: &Section) -> Vec<String> {
    let mut key = section.lines.primary_key();
    key.retain(|name| !section.owner.contains(name));
    key
}

/// Pairs each new line with the old line that has its key.
fn match_by_key<'a>(
    section: &Section,
    owner: Row,
    old: &'a [Row],
    new: Vec<Row>,
    origin: Origin<'_>,
) -> LineChanges<'a> {
    let key = line_key(section);
    let has_primary_key = !section.lines.table.key().is_empty();
    let mut unmatched: HashMap<_, _> = old
        .iter()
        .map(|line| (signature(line, &key), line))
        .collect();
    let mut updated = Vec::new();
    let mut added = Vec::new();
    for (position, mut line) in new.into_iter().enumerate() {
        line.extend(owner.clone());
        let has_key = has_primary_key && key.iter().all(|name| line.contains_key(name));
        if has_key && let Some(old) = unmatched.remove(&signature(&line, &key)) {
            updated.push(LineUpdate {
                old,
                new: origin.updatable_fields(&section.lines, line),
                position,
                reset: Vec::new(),
            });
        } else {
            added.push(line);
        }
    }
    let removed = old
        .iter()
        .filter(|line| unmatched.contains_key(&signature(line, &key)))
        .collect();
    LineChanges {
        owner,
        removed,
        updated,
        added,
        are_restored: origin != Origin::Caller,
    }
}

/// Copies the `carried` columns from the old lines that are removed or overwritten (the donors) to
/// the new lines with the same visible content (the receivers). Refuses if a value in a
/// `once_hidden` column would be lost, or would end up on two lines.
fn carry_hidden_values(
    section: &Section,
    carried: &[String],
    once_hidden: &[String],
    capabilities: Capabilities,
    changes: &mut LineChanges,
) -> Result<(), Failure> {
    let mut donors = changes.removed.clone();
    let mut receivers = Vec::new();
    // Unless the store gave a line its number, that number is only a position. Content that differs
    // under the same number has then moved, and its hidden values must move with it. Lines that
    // were renumbered have been paired by their content already.
    if section.lines.counter().is_none() && capabilities.line_number.is_none() {
        for update in &mut changes.updated {
            if !shows_the_same(section, update.old, &update.new) {
                donors.push(update.old);
                receivers.push(&mut update.new);
            }
        }
    }
    receivers.extend(&mut changes.added);
    let has_donated = copy_between_equal_lines(section, carried, &donors, receivers)?;

    // A line that has changed since the version looks like a new one, so its value would become
    // NULL.
    let is_lost = |name: &String| {
        let has_value = |line: &Row| line.get(name).is_some_and(|value| !value.is_null());
        let mut removed = changes.removed.iter().zip(&has_donated);
        changes.added.iter().any(|line| !line.contains_key(name))
            && removed.any(|(line, has_donated)| !has_donated && has_value(line))
    };
    // A line that stays in its position must not keep a value that has moved to another line.
    let key = line_key(section);
    let donor_keys: HashSet<_> = donors
        .iter()
        .zip(&has_donated)
        .filter(|(_, has_donated)| **has_donated)
        .map(|(line, _)| signature(line, &key))
        .collect();
    let is_duplicated = |name: &String| {
        changes.updated.iter().any(|update| {
            !update.new.contains_key(name) && donor_keys.contains(&signature(update.old, &key))
        })
    };
    if once_hidden
        .iter()
        .any(|name| is_lost(name) || is_duplicated(name))
    {
        return Err(DataError::VersionLacksColumns(section.lines.table.title()).into());
    }
    Ok(())
}

/// Gives each receiver the `carried` columns of a donor that is equal in every field that the
/// receiver has. Returns, for each donor, whether a receiver took its values.
fn copy_between_equal_lines(
    section: &Section,
    carried: &[String],
    donors: &[&Row],
    receivers: Vec<&mut Row>,
) -> Result<Vec<bool>, Failure> {
    let mut has_donated = vec![false; donors.len()];
    if carried.is_empty() {
        return Ok(has_donated);
    }
    let mut receivers: Vec<_> = receivers
        .into_iter()
        .map(|line| (content_fields(section, line), line))
        .collect();
    // The lines with the most fields choose first.
    receivers.sort_by(|(one, _), (other, _)| (other.len(), other).cmp(&(one.len(), one)));
    let shapes = receivers.chunk_by_mut(|(one, _), (next, _)| one == next);
    for (shapes_done, same_shape) in shapes.enumerate() {
        if !has_donated.contains(&false) {
            break;
        }
        if shapes_done == MAX_SHAPES {
            let problem = Problem::TooManyShapes(MAX_SHAPES);
            return Err(Failure::invalid(&section.name, problem));
        }
        let (fields, _) = &same_shape[0];
        let mut free_donors: HashMap<_, VecDeque<_>> = HashMap::new();
        for (index, donor) in donors.iter().enumerate() {
            if !has_donated[index] {
                let equal_donors = free_donors.entry(signature(donor, fields)).or_default();
                equal_donors.push_back(index);
            }
        }
        for (fields, line) in same_shape {
            let equal_donors = free_donors.get_mut(&signature(line, fields));
            if let Some(index) = equal_donors.and_then(VecDeque::pop_front) {
                has_donated[index] = true;
                line.extend(pick_columns(donors[index], carried));
            }
        }
    }
    Ok(has_donated)
}

/// Leaves to the store the fields that a caller left out, and the ids of the added lines.
fn apply_defaults<'a>(section: &'a Section, changes: &mut LineChanges<'a>) {
    for update in &mut changes.updated {
        update.reset = omitted_columns(section.fields(), &update.new);
    }
    // An id that matches none of this object's lines was copied from a line of another object.
    if let Some(counter) = section.lines.counter()
        && !section.owner.contains(&counter.name)
    {
        for line in &mut changes.added {
            line.shift_remove(&counter.name);
        }
    }
}

/// Returns whether a new line differs from the current line that has its id, and has the content of
/// another current line. If the store reuses ids, either of the two may be the original.
fn seem_to_have_changed_ids(section: &Section, current: &[Row], updated: &[LineUpdate]) -> bool {
    let Some(first) = updated.first() else {
        return false;
    };
    let fields = content_fields(section, &first.new);
    let current_contents: HashSet<_> = current
        .iter()
        .map(|line| signature(line, &fields))
        .collect();
    updated.iter().any(|update| {
        !shows_the_same(section, update.old, &update.new)
            && current_contents.contains(&signature(&update.new, &fields))
    })
}

fn shows_the_same(section: &Section, old: &Row, new: &Row) -> bool {
    let fields = content_fields(section, new);
    signature(old, &fields) == signature(new, &fields)
}

/// Returns the visible fields that the line has, except its key and generated columns.
fn content_fields(section: &Section, line: &Row) -> Vec<String> {
    section
        .fields()
        .filter(|column| column.key == 0 && !column.is_generated())
        .filter(|column| line.contains_key(&column.name))
        .map(|column| column.name.clone())
        .collect()
}

/// Returns the values of these columns in a form for comparing. It is the same for `2`, `2.0` and
/// `"2.00"`, because a store may return any of them for another.
fn signature(line: &Row, columns: &[String]) -> Vec<String> {
    let without_trailing_zeros = |text: String| match text.parse::<f64>() {
        Ok(_) if text.contains('.') && !text.contains(['e', 'E']) => {
            text.trim_end_matches('0').trim_end_matches('.').into()
        }
        _ => text,
    };
    pick_columns(line, columns)
        .values()
        .map(to_text)
        .map(without_trailing_zeros)
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::objects::model::fixtures::{STRICT_STORE, names, relation, row};

    /// Returns the lines that are added in place of a line of tea that costs 7, or `None` for a
    /// refusal.
    fn added(hidden: &[&str], new: Value, origin: Origin) -> Option<Value> {
        let section = Section {
            name: "Lines".into(),
            lines: relation(&["order", "product", "cost"], hidden),
            owner: names(&["order"]),
        };
        let owner = row(json!({ "order": 1 }));
        let old = [row(json!({ "order": 1, "product": "tea", "cost": 7 }))];
        let new = serde_json::from_value(new).unwrap();
        let changes = plan_line_changes(&section, owner, &old, new, origin, STRICT_STORE).ok()?;
        Some(changes.unwrap().added.into())
    }

    #[test]
    fn a_hidden_value_goes_to_one_unchanged_line() {
        let sent = json!([{ "product": "pot" }, { "product": "tea" }, { "product": "tea" }]);
        let expected = json!([
            { "order": 1, "product": "pot" },
            { "order": 1, "product": "tea", "cost": 7 },
            { "order": 1, "product": "tea" },
        ]);
        assert_eq!(added(&["cost"], sent, Origin::Caller), Some(expected));
    }

    #[test]
    fn a_restore_is_refused_if_it_would_lose_a_once_hidden_value() {
        let once_hidden = &names(&["cost"]);
        let origin = Origin::Version { once_hidden };
        let restored = |product| added(&[], json!([{ "product": product }]), origin);
        let tea = json!([{ "order": 1, "product": "tea", "cost": 7 }]);
        assert_eq!(restored("tea"), Some(tea));
        assert_eq!(restored("pot"), None);
    }

    #[test]
    fn undo_puts_back_the_old_hidden_value() {
        let stored = json!([{ "order": 1, "product": "tea", "cost": 5 }]);
        assert_eq!(added(&["cost"], stored.clone(), Origin::Undo), Some(stored));
    }
}
