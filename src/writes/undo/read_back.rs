//! Holds what a step of an undo has left against what it meant to leave.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::call::DataError;
use crate::objects::model::Model;
use crate::objects::model::Row;
use crate::objects::model::relation::Relation;
use crate::objects::model::state::ObjectState;
use crate::objects::rules::value::{is_flag_set, is_time_since};
use crate::writes::undo::revert::UndoStep;

/// A column that did not get its old value back.
pub struct KeptColumn {
    /// After the name of its section or register, if it has one.
    pub name: String,
    pub is_hidden: bool,
}

/// One table's rows of the object: as the write made them, as the step found them, as it wanted them, and as they are.
struct Rows<'a> {
    relation: &'a Relation,
    prefix: String,
    /// When the write was made, in microseconds.
    time: i64,
    made: &'a [Row],
    found: &'a [Row],
    wanted: &'a [Row],
    left: &'a [Row],
}

/// Gives the columns in which the database has kept values of its own. Refuses if the object is not back but for those.
pub fn kept_columns(
    model: &Model,
    reversal: &UndoStep,
    wanted: &ObjectState,
    left: &ObjectState,
) -> Result<Vec<KeptColumn>, DataError> {
    let UndoStep { entity, found, .. } = *reversal;
    let flags = [&entity.deletion_mark, &entity.posted].map(Option::as_ref);
    if flags
        .iter()
        .any(|flag| is_flag_set(*flag, &wanted.row) != is_flag_set(*flag, &left.row))
        || entity
            .scope
            .iter()
            .any(|(name, _)| wanted.row.get(name) != left.row.get(name))
    {
        return Err(DataError::Ignored);
    }
    let mut kept = Vec::new();
    let mut is_any_held = false;
    let mut is_any_back = false;
    for rows in tables(model, reversal, wanted, left) {
        let is_flag = |name: &str| rows.prefix.is_empty() && entity.is_flag(name);
        let (differing, same): (Vec<_>, Vec<_>) = rows
            .columns()
            .filter(|name| !is_flag(name))
            .partition(|name| !are_same(rows.wanted, rows.left, &[name]));
        if !are_same(rows.wanted, rows.left, &same) {
            return Err(DataError::Ignored);
        }
        is_any_back |= !are_same(rows.found, rows.left, &same);
        is_any_held |= differing
            .iter()
            .any(|name| rows.is_held(name) || rows.was_overwritten(name));
        kept.extend(differing.into_iter().map(|name| KeptColumn {
            name: format!("{}{name}", rows.prefix),
            is_hidden: rows.relation.hidden.iter().any(|hidden| hidden == name),
        }));
    }
    is_any_back |= found.is_some_and(|found| {
        flags
            .iter()
            .any(|own| is_flag_set(*own, &found.row) != is_flag_set(*own, &left.row))
    });
    if is_any_held && !is_any_back {
        Err(DataError::Ignored)
    } else {
        Ok(kept)
    }
}

fn tables<'a>(
    model: &'a Model,
    reversal: &UndoStep<'a>,
    wanted: &'a ObjectState,
    left: &'a ObjectState,
) -> Vec<Rows<'a>> {
    let UndoStep {
        entity,
        made,
        found,
        ..
    } = *reversal;
    let rows = |relation, prefix, of: &dyn Fn(&'a ObjectState) -> &'a [Row]| Rows {
        relation,
        prefix,
        time: reversal.time,
        made: made.map(of).unwrap_or_default(),
        found: found.map(of).unwrap_or_default(),
        wanted: of(wanted),
        left: of(left),
    };
    let mut all = vec![rows(&entity.head, String::new(), &|state| {
        std::slice::from_ref(&state.row)
    })];
    // A section that the map has gained since is left alone.
    for section in entity
        .sections
        .iter()
        .filter(|section| wanted.sections.contains_key(&section.name))
    {
        all.push(rows(
            &section.lines,
            format!("{}.", section.name),
            &|state| state.lines(section),
        ));
    }
    for register in model.registers(entity) {
        all.push(rows(
            &register.head,
            format!("{}.", register.name()),
            &|state| state.movements_in(register),
        ));
    }
    all
}

impl<'a> Rows<'a> {
    /// Those that both the version and the table have.
    fn columns(&self) -> impl Iterator<Item = &'a str> {
        let stored: BTreeSet<_> = self.wanted.iter().flat_map(Row::keys).collect();
        let names = self
            .relation
            .table
            .columns
            .iter()
            .map(|column| &column.name);
        names
            .filter(move |name| stored.contains(name))
            .map(String::as_str)
    }

    /// Whether the column still holds what the write gave it, though the step has set it.
    fn is_held(&self, name: &str) -> bool {
        self.relation
            .column(name)
            .is_some_and(|column| !column.is_replaceable() && !column.refuses_updates)
            && are_same(self.found, self.left, &[name])
            && are_same(self.made, self.left, &[name])
    }

    /// Whether the write gave the column a value that is no stamp, and something else has replaced that since.
    fn was_overwritten(&self, name: &str) -> bool {
        !are_same(self.made, self.wanted, &[name])
            && !are_same(self.made, self.found, &[name])
            && !self
                .made
                .iter()
                .filter_map(|row| row.get(name))
                .any(|value| is_time_since(value, self.time))
    }
}

/// Whether both have the same rows in any order, as far as these columns tell.
fn are_same(one: &[Row], other: &[Row], columns: &[&str]) -> bool {
    let sorted = |rows: &[Row]| {
        let text = |row: &Row| {
            columns
                .iter()
                .map(|name| row.get(*name).map(Value::to_string))
                .collect::<Vec<_>>()
        };
        let mut texts: Vec<_> = rows.iter().map(text).collect();
        texts.sort_unstable();
        texts
    };
    sorted(one) == sorted(other)
}
