//! What an edit of a business object adds to that which its readers and writers reach.

use crate::plan::{Layout, Name, Object};

/// The tables and columns that `after` shows and `before` did not.
pub fn new_ground(before: &Object, after: &Object) -> Vec<String> {
    let ground = |object: &Object| {
        let layout = &object.layout;
        let sections = layout
            .sections
            .iter()
            .map(|section| format!("the lines of `{}` by {}", section.table.value, listed(&section.owner)));
        let constant = layout.column.iter().map(|column| format!("the column `{}`", column.value));
        sections.chain(constant).chain([format!("the table `{}`", layout.table.value)]).collect::<Vec<_>>()
    };
    added(&ground(before), ground(after))
}

/// Each of these gives a writer another tool, or frees a column that one guarded.
pub fn new_controls(before: &Layout, after: &Layout) -> Vec<String> {
    let controls = |layout: &Layout| {
        let flag = |key, column: &Option<Name>| {
            column.as_ref().map_or(format!("no `{key}`"), |column| format!("`{key}: {}`", column.value))
        };
        let key: Vec<_> = layout.key.iter().chain(&layout.dimensions).chain(&layout.period).cloned().collect();
        let key =
            if key.is_empty() { "its primary key as the key".into() } else { format!("the key {}", listed(&key)) };
        vec![flag("posted", &layout.posted), flag("deletion_mark", &layout.deletion_mark), key]
    };
    added(&controls(before), controls(after))
}

fn listed(columns: &[Name]) -> String {
    let mut names: Vec<_> = columns.iter().map(|column| format!("`{}`", column.value)).collect();
    names.sort();
    names.join(", ")
}

fn added(before: &[String], mut after: Vec<String>) -> Vec<String> {
    after.retain(|part| !before.contains(part));
    after
}
