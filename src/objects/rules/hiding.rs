//! Keeps hidden columns out of error messages, and once-hidden values out of history and restores.
//!
//! A value is "once hidden" if it was hidden from the caller's groups when its version was stored.
//! It stays hidden, even if a visible column has its name now.

use crate::call::Failure;
use crate::objects::model::{Entity, Model, ObjectState, Relation, Row};
use crate::plan::Caller;

/// Masks the names of hidden columns in the message with which a store refuses a write.
pub fn redact_hidden_names(model: &Model, entity: &Entity, mut failure: Failure) -> Failure {
    let written_entities = model.registers(entity).chain([entity]);
    let mut names = Vec::new();
    for relation in written_entities.flat_map(Entity::relations) {
        // For a write through a view, the database names the columns of the table under the view.
        for name in &relation.hidden {
            if let Some((_, original)) = relation.lineage.original(name) {
                names.push(original.to_owned());
            }
        }
        names.extend_from_slice(&relation.hidden);
    }
    failure.mask_names(&names);
    failure
}

/// Removes the once-hidden values that would be visible now. Columns of the object's own row for
/// which `is_exempt` returns true are kept.
pub fn without_once_hidden(
    entity: &Entity,
    caller: &Caller,
    mut state: ObjectState,
    is_exempt: impl Fn(&str) -> bool,
) -> ObjectState {
    let hidden_then = state.hidden_from(caller);
    let hidden_then = hidden_then.as_deref();
    let exposed = exposed_columns(&entity.head, &state.row, hidden_then);
    state
        .row
        .retain(|name, _| is_exempt(name) || !exposed.contains(name));
    for section in &entity.sections {
        let Some(lines) = state.sections.get_mut(&section.name) else {
            continue;
        };
        let Some(first) = lines.first() else {
            continue;
        };
        let exposed = exposed_columns(&section.lines, first, hidden_then);
        for line in lines {
            line.retain(|name, _| !exposed.contains(name));
        }
    }
    state
}

/// Removes the values that are hidden from the caller, and whose columns now have readers from whom
/// the version hides them. A restore must not write those back. Keys are kept, and so are the columns
/// of the object's own row for which `is_exempt` returns true.
pub fn without_values_for_new_readers(
    entity: &Entity,
    mut state: ObjectState,
    is_exempt: impl Fn(&str) -> bool,
) -> ObjectState {
    let has_new_readers = |relation: &Relation, name: &String| {
        let readers_then = state.except.get(name).map_or(&[][..], Vec::as_slice);
        let hiding = relation.hiding(&entity.object.layout, name);
        let mut readers_now = hiding.into_iter().flat_map(|column| &column.except);
        relation.hidden.contains(name)
            && relation.column(name).is_some_and(|column| column.key == 0)
            && state.hidden.iter().flatten().any(|hidden| hidden == name)
            && readers_now.any(|group| !readers_then.contains(group))
    };
    state
        .row
        .retain(|name, _| is_exempt(name) || !has_new_readers(&entity.head, name));
    for section in &entity.sections {
        for line in state.sections.get_mut(&section.name).into_iter().flatten() {
            line.retain(|name, _| !has_new_readers(&section.lines, name));
        }
    }
    state
}

/// Returns the columns that [`without_once_hidden`] removes from the lines.
pub fn once_hidden_in_lines(entity: &Entity, caller: &Caller, state: &ObjectState) -> Vec<String> {
    let hidden_then = state.hidden_from(caller);
    let hidden_then = hidden_then.as_deref();
    let mut names = Vec::new();
    for section in &entity.sections {
        if let Some(first) = state.lines(section).first() {
            names.extend(exposed_columns(&section.lines, first, hidden_then));
        }
    }
    names
}

/// Returns whether a column seems to have been renamed since `row` was stored. Writing the row back
/// would then lose that column's value, or put it into the wrong column.
pub fn predates_a_rename(relation: &Relation, row: &Row, hidden_then: Option<&[String]>) -> bool {
    let has_exposed = !exposed_columns(relation, row, hidden_then).is_empty();
    let has_lost_column = has_exposed || row.keys().any(|name| relation.column(name).is_none());
    let has_new_hidden_column = match hidden_then {
        Some(then) => relation.hidden.iter().any(|name| !then.contains(name)),
        None => has_exposed,
    };
    let columns = &relation.table.columns;
    let has_new_column = columns.iter().any(|column| !row.contains_key(&column.name));
    has_lost_column && (has_new_hidden_column || has_new_column)
}

/// Returns the columns that are visible now, and whose values in the stored `row` were hidden or
/// may have been. `hidden_then` is `None` for a version of format 1.
fn exposed_columns(relation: &Relation, row: &Row, hidden_then: Option<&[String]>) -> Vec<String> {
    let was_hidden = |name: &String| match hidden_then {
        Some(then) => then.contains(name),
        None => has_taken_a_hidden_name(relation, row, name),
    };
    relation
        .visible()
        .map(|column| column.name.clone())
        .filter(was_hidden)
        .collect()
}

/// A version of format 1 does not record what was hidden, but it keeps its columns in order.
///
/// A renamed column keeps its position, and a new column is added last. So a name has passed from a
/// hidden column to another column in two cases: the name has moved behind a hidden column that the
/// version lacks, or it has changed sides with a hidden column.
fn has_taken_a_hidden_name(relation: &Relation, row: &Row, name: &str) -> bool {
    let columns = &relation.table.columns;
    let position_then = |name: &str| row.keys().position(|stored| stored == name);
    let position_now = |name: &str| columns.iter().position(|column| column.name == name);
    let (Some(then), Some(now)) = (position_then(name), position_now(name)) else {
        return false;
    };
    let has_moved_past = |hidden: &String| match (position_then(hidden), position_now(hidden)) {
        (Some(hidden_then), Some(hidden_now)) => (hidden_then < then) != (hidden_now < now),
        (None, Some(hidden_now)) => hidden_now < now && then != now,
        (_, None) => false,
    };
    relation.hidden.iter().any(has_moved_past)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::objects::model::fixtures::{names, relation, row};

    fn stored_row() -> Row {
        row(json!({ "id": 1, "card": "4111", "name": "Ann" }))
    }

    #[test]
    fn a_value_stays_hidden_when_its_column_becomes_visible() {
        let now = relation(&["id", "card", "name"], &[]);
        let exposed = exposed_columns(&now, &stored_row(), Some(&names(&["card"])));
        assert_eq!(exposed, ["card"]);
    }

    #[test]
    fn format_1_notices_that_a_new_column_has_taken_a_hidden_name() {
        let now = relation(&["id", "old_card", "name", "card"], &["old_card"]);
        assert_eq!(exposed_columns(&now, &stored_row(), None), ["card"]);
    }

    #[test]
    fn format_1_accepts_a_hidden_column_that_was_only_renamed() {
        let now = relation(&["id", "old_card", "name"], &["old_card"]);
        assert_eq!(exposed_columns(&now, &stored_row(), None), names(&[]));
    }

    #[test]
    fn a_rename_needs_both_a_lost_column_and_a_new_one() {
        let seems_renamed =
            |columns: &[&str]| predates_a_rename(&relation(columns, &[]), &stored_row(), Some(&[]));
        assert!(seems_renamed(&["id", "card", "title"]));
        assert!(!seems_renamed(&["id", "card"]));
        assert!(!seems_renamed(&["id", "card", "name", "title"]));
    }
}
