//! An object as a tool has changed it so far, before anything is sent. This file does no I/O.

use serde_json::Value;

use super::LINE_NUMBER;
use crate::objects::model::{Column, Kind, ObjectState, Relation, Row, Section};
use crate::objects::rules::line_changes::{LineChanges, LineUpdate};
use crate::objects::rules::scope::Scope;
use crate::sources::odata::{Edm, Protocol};
use crate::store::history::Subject;
use crate::store::random_text;

#[derive(Clone)]
pub struct Draft {
    pub subject: Subject,
    /// This is `None` if the object does not exist.
    pub state: Option<ObjectState>,
    /// Whether a link has changed, so that the values of the scope's paths are out of date.
    pub has_new_links: bool,
    /// If the tool has asked to post the document, the scope of each register that it moves.
    pub posting: Option<Vec<Scope>>,
}

/// Returns what the service stores in this column when it is given `value`.
pub fn stored(value: &Value, column: &Column, protocol: Protocol) -> Value {
    protocol.stored(value, Edm::titled(column.base_type()))
}

/// Returns the values that replace those which a caller has left out. Version 4 would keep the old
/// value of a field that is not sent. In 1C, null leaves the value to the base.
pub fn defaults(columns: &[&Column], protocol: Protocol) -> Row {
    let default = |column: &&Column| {
        let value = match (column.default.as_deref(), column.kind) {
            (None, _) => Value::Null,
            (Some(flag), Kind::Boolean) => (flag == "true").into(),
            (Some(text), _) => stored(&text.into(), column, protocol),
        };
        (column.name.clone(), value)
    };
    columns.iter().map(default).collect()
}

pub fn change_row(row: &mut Row, relation: &Relation, changes: Row, protocol: Protocol) {
    for (name, value) in changes {
        // 1C gives null for a field that does not apply, and that must not turn into a change.
        if let Some(column) = relation.column(&name)
            && row.get(&name) != Some(&value)
        {
            row.insert(name, stored(&value, column, protocol));
        }
    }
}

/// Returns the row to create. Its GUID is chosen here, so that the row can be found even if the
/// service's answer is lost.
pub fn new_row(relation: &Relation, mut given: Row, protocol: Protocol) -> Row {
    given.retain(|name, value| {
        let is_writable = |column: &Column| !column.is_generated();
        relation.column(name).is_some_and(is_writable)
            && (protocol == Protocol::V4 || !value.is_null())
    });
    let mut row = Row::new();
    change_row(&mut row, relation, given, protocol);
    for column in relation.table.key() {
        if column.is_automatic() && column.declared == Edm::Guid.title() {
            row.entry(&column.name).or_insert_with(new_guid);
        }
    }
    row
}

/// Returns all the lines of the section after `changes`, in the order in which they were given.
pub fn new_lines(section: &Section, changes: LineChanges, protocol: Protocol) -> Vec<Row> {
    let relation = &section.lines;
    let mut added = changes.added.into_iter();
    let mut next_added = || {
        // A restored line gets back the fields that the metadata lacks.
        let given = added.next()?;
        let mut line = new_row(relation, given.clone(), protocol);
        let is_unknown = |name: &str| protocol == Protocol::OneC && relation.column(name).is_none();
        line.extend(given.into_iter().filter(|(name, _)| is_unknown(name)));
        Some(line)
    };
    let mut lines = Vec::new();
    for LineUpdate {
        old,
        new,
        position,
        reset,
    } in changes.updated
    {
        lines.extend(std::iter::from_fn(&mut next_added).take(position - lines.len()));
        let mut line = old.clone();
        change_row(&mut line, relation, new, protocol);
        line.extend(defaults(&reset, protocol));
        lines.push(line);
    }
    lines.extend(std::iter::from_fn(next_added));
    if protocol == Protocol::OneC {
        for (line, number) in lines.iter_mut().zip(1..) {
            line.insert(LINE_NUMBER.into(), number.into());
        }
    }
    lines
}

/// Returns a random UUID of version 4.
fn new_guid() -> Value {
    let digits = random_text::<16>();
    let part = |start: usize, end: usize| &digits[start..end];
    let parts = [
        part(0, 8),
        part(8, 12),
        part(13, 16),
        part(17, 20),
        part(20, 32),
    ];
    let [first, second, third, fourth, fifth] = parts;
    format!("{first}-{second}-4{third}-8{fourth}-{fifth}").into()
}
