//! Presents an object to a caller, without its hidden columns.

use serde_json::{Value, json};

use super::value::to_presented;
use crate::call::Reply;
use crate::objects::model::{Column, Entity, NeutralOrder, ObjectState, Row, Section};

/// Returns the response of `getObject` and of every write. `state` is `None` after a deletion.
pub fn object_reply(
    entity: &Entity,
    row: &Row,
    version: i64,
    state: Option<&ObjectState>,
) -> Reply {
    let id = present_id(entity, row);
    let summary = write_summary(&id, version);
    let data = state.map(|state| present_data(entity, state));
    let body = json!({ "id": id, "version": version, "data": data });
    Reply {
        summary: Some(summary),
        ..Reply::json(body.to_string())
    }
}

/// Returns the journal's comment on a write. `undo --call` finds the write's version by it, so its
/// form never changes.
pub fn write_summary(id: &Value, version: i64) -> String {
    if id.is_null() {
        format!("version {version}")
    } else {
        format!("id {id}, version {version}")
    }
}

/// Returns the `id` of a response: one value, or an object if the key has several columns.
pub fn present_id(entity: &Entity, row: &Row) -> Value {
    let columns = entity
        .key
        .iter()
        .filter_map(|name| entity.head.column(name));
    let key = present_row(row, columns);
    if key.len() > 1 {
        key.into()
    } else {
        key.into_values().next().unwrap_or_default()
    }
}

/// Returns the `data` of a response. It uses the current columns, so an old version shows no column
/// that is hidden now.
pub fn present_data(entity: &Entity, state: &ObjectState) -> Value {
    let mut data = present_row(&state.row, entity.head.visible());
    for section in &entity.sections {
        let mut lines: Vec<_> = state
            .lines(section)
            .iter()
            .map(|line| present_row(line, section.fields()))
            .collect();
        if may_be_ordered_by_hidden_column(section) {
            lines.sort_by_cached_key(|line| line.values().map(sort_key).collect::<Vec<_>>());
        }
        data.insert(section.name.clone(), lines.into());
    }
    data.into()
}

fn present_row<'a>(row: &Row, columns: impl Iterator<Item = &'a Column>) -> Row {
    let present = |column: &Column| {
        let stored = row.get(&column.name)?;
        Some((column.name.clone(), to_presented(stored, column.kind)))
    };
    columns.filter_map(present).collect()
}

/// Lines are read in the order of their key. A key that is a counter reveals only which line was
/// added first, so it is harmless.
fn may_be_ordered_by_hidden_column(section: &Section) -> bool {
    let lines = &section.lines;
    let is_secret = |name: &String| lines.hidden.contains(name) && !section.owner.contains(name);
    match &lines.primary_key()[..] {
        [] => lines.hidden.iter().any(is_secret) && lines.neutral_order() != NeutralOrder::Any,
        key => lines.counter().is_none() && key.iter().any(is_secret),
    }
}

/// Integers are sorted by their value, and everything else by its text.
fn sort_key(value: &Value) -> (Option<i64>, String) {
    (value.as_i64(), value.to_string())
}
