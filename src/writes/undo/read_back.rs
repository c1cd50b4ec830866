//! Checks what a step of an undo has left against its target. This file is pure.

use std::collections::BTreeSet;

use serde_json::Value;

use super::step::UndoStep;
use crate::call::DataError;
use crate::objects::model::{Model, ObjectState, Relation, Row, is_time_since};

/// A column that did not get its old value back, because the store keeps its own value there.
pub struct KeptColumn {
    /// The column's name, after the name of its section or register if it has one.
    pub name: String,
    pub is_hidden: bool,
}

/// The rows that the object has in one table, in each state that a step knows of.
struct TableRows<'a> {
    relation: &'a Relation,
    /// The name of the section or register and a dot. It is empty for the object's own row.
    prefix: String,
    /// The time of the write, in microseconds since 1970.
    write_time: i64,
    /// The rows as the write left them.
    written: &'a [Row],
    /// The rows before the step.
    before: &'a [Row],
    target: &'a [Row],
    /// The rows after the step.
    after: &'a [Row],
}

/// Returns the columns in which the store has kept values of its own. Refuses if the state `after`
/// the step differs from `target` in any other way, or if the step has achieved nothing.
pub fn find_kept_columns(
    model: &Model,
    step: &UndoStep,
    target: &ObjectState,
    after: &ObjectState,
) -> Result<Vec<KeptColumn>, DataError> {
    let entity = step.entity;
    let flags = |state: &ObjectState| (state.is_marked(entity), state.is_posted(entity));
    let has_target_scope = entity
        .scope
        .iter()
        .all(|rule| target.row.get(&rule.column) == after.row.get(&rule.column));
    if flags(target) != flags(after) || !has_target_scope {
        return Err(DataError::Ignored);
    }

    let mut kept = Vec::new();
    let mut has_failed_column = false;
    let mut has_reverted_anything = step
        .current
        .is_some_and(|before| flags(before) != flags(after));
    for rows in rows_by_table(model, step, target, after) {
        let is_flag = |name: &str| rows.prefix.is_empty() && entity.is_flag(name);
        let (matching, differing): (Vec<_>, Vec<_>) = rows
            .columns()
            .filter(|name| !is_flag(name))
            .partition(|name| are_same(rows.target, rows.after, &[name]));
        // Each of these columns has the right values, but they must also be on the right rows.
        if !are_same(rows.target, rows.after, &matching) {
            return Err(DataError::Ignored);
        }
        has_reverted_anything |= !are_same(rows.before, rows.after, &matching);
        for name in differing {
            has_failed_column |= rows.still_has_written_value(name) || rows.was_overwritten(name);
            kept.push(KeptColumn {
                name: format!("{}{name}", rows.prefix),
                is_hidden: rows.relation.hidden.iter().any(|hidden| hidden == name),
            });
        }
    }
    if has_failed_column && !has_reverted_anything {
        return Err(DataError::Ignored);
    }
    Ok(kept)
}

fn rows_by_table<'a>(
    model: &'a Model,
    step: &UndoStep<'a>,
    target: &'a ObjectState,
    after: &'a ObjectState,
) -> Vec<TableRows<'a>> {
    let entity = step.entity;
    let table = |relation, prefix, rows_of: &dyn Fn(&'a ObjectState) -> &'a [Row]| TableRows {
        relation,
        prefix,
        write_time: step.write_time,
        written: step.written.map(rows_of).unwrap_or_default(),
        before: step.current.map(rows_of).unwrap_or_default(),
        target: rows_of(target),
        after: rows_of(after),
    };
    let own_row = |state: &'a ObjectState| std::slice::from_ref(&state.row);
    let mut tables = vec![table(&entity.head, String::new(), &own_row)];
    for section in &entity.sections {
        // A section that the map has gained since the write is left alone.
        if target.sections.contains_key(&section.name) {
            let prefix = format!("{}.", section.name);
            tables.push(table(&section.lines, prefix, &|state| state.lines(section)));
        }
    }
    for register in model.registers(entity) {
        let prefix = format!("{}.", register.name());
        let movements = |state: &'a ObjectState| state.movements_in(register);
        tables.push(table(&register.head, prefix, &movements));
    }
    tables
}

impl<'a> TableRows<'a> {
    /// Returns the columns that both the target and the table have.
    fn columns(&self) -> impl Iterator<Item = &'a str> {
        let in_target: BTreeSet<_> = self.target.iter().flat_map(Row::keys).collect();
        let columns = self.relation.table.columns.iter();
        columns
            .filter(move |column| in_target.contains(&column.name))
            .map(|column| column.name.as_str())
    }

    /// Returns whether the column still holds what the write gave it, although the step has set it.
    fn still_has_written_value(&self, name: &str) -> bool {
        let column = self.relation.column(name);
        column.is_some_and(|column| !column.is_replaceable() && !column.refuses_updates)
            && are_same(self.before, self.after, &[name])
            && are_same(self.written, self.after, &[name])
    }

    /// Returns whether the write gave the column a value that is not a stamp, and something else
    /// has replaced that value since.
    fn was_overwritten(&self, name: &str) -> bool {
        let mut written_values = self.written.iter().filter_map(|row| row.get(name));
        !are_same(self.written, self.target, &[name])
            && !are_same(self.written, self.before, &[name])
            && !written_values.any(|value| is_time_since(value, self.write_time))
    }
}

/// Returns whether both lists have the same rows in any order, comparing only these columns.
fn are_same(one: &[Row], other: &[Row], columns: &[&str]) -> bool {
    let texts_of = |row: &Row| -> Vec<_> {
        let values = columns.iter().map(|name| row.get(*name));
        values.map(|value| value.map(Value::to_string)).collect()
    };
    let sorted = |rows: &[Row]| {
        let mut texts: Vec<_> = rows.iter().map(texts_of).collect();
        texts.sort_unstable();
        texts
    };
    sorted(one) == sorted(other)
}
