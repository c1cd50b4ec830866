//! How an engine captures the rows that a call changes, and how undo writes them back.
//!
//! A row is kept as one text, in the form of PostgreSQL's composite values: `(1,"a b",)`. An empty
//! field is NULL. What a field's text means is up to the engine.

use serde::Deserialize;
use serde_json::Value;

use super::data::DataDialect;
use super::table::flag;

/// The name of the gateway's trigger. The names of its functions and tables start with this.
pub const OWN_NAME: &str = "routegate_undo";
pub const CALLS_TABLE: &str = "routegate_undo_calls";
pub const REWRITES_TABLE: &str = "routegate_undo_rewrites";

/// Creates those two tables, in format 1, on every engine.
pub const CREATE_RECORD_TABLES: &str = include_str!("recording_1.sql");

/// The rules of an engine that supports `undo: { tables }`.
pub trait RecordingDialect: DataDialect {
    /// The triggers that the operator must install. Returns `None` if the driver captures changes
    /// by itself.
    fn installed_triggers(&self) -> Option<&'static InstalledTriggers>;

    /// A query whose column `shape` is the JSON of a [`TableShape`]. Parameter 1 names the table.
    /// It returns no row if there is no such table.
    fn shape_query(&self, lookup: TableLookup) -> String;

    /// A query whose column `text` is the condition that a column of `child` refers to one of
    /// `parent`, compared as their foreign key compares them. It takes the ids of the child and
    /// the parent, and then the names of their columns.
    fn comparison_query(&self) -> &'static str;

    /// A query whose column `text` has the SQL of each trigger on the table with this id.
    fn trigger_texts_query(&self) -> &'static str;

    /// The expression for the text of a row with these values.
    fn row_text(&self, values: &[String]) -> String;

    /// The expression for the value of `column` whose field's text is bound to `marker`.
    fn field_value(&self, marker: &str, column: &ColumnShape) -> String;

    /// How a report shows a field's text.
    fn shown_field(&self, field: &str, column: &ColumnShape) -> Value;

    /// What follows FROM or UPDATE to reach the table's own rows, and none of a table that
    /// inherits from it.
    fn own_rows(&self, table: &TableShape) -> String;

    /// The condition that this transaction has written a row. It may always be true if no other
    /// writer can run at the same time.
    fn is_own_write(&self) -> &'static str;

    /// What follows INSERT INTO.
    fn insert_target(&self, table: &TableShape) -> String;

    /// What follows INSERT or UPDATE so that a conflict fails, and replaces no other row.
    fn fail_on_conflict(&self, table: &TableShape) -> &'static str;
}

/// The SQL that works with the triggers of `routegate export triggers`.
pub struct InstalledTriggers {
    /// Takes the tables' names, and returns the script.
    pub script: fn(&[&str]) -> String,
    /// Starts to capture changes. It takes the tables as a JSON list, or NULL for every table with
    /// the trigger, and then the limits on rows and on bytes.
    pub start: &'static str,
    /// Fires the triggers that wait for the commit.
    pub fire_deferred: &'static str,
    /// An expression that ends the capture, and gives the JSON of the changes.
    pub changes: &'static str,
    /// An expression for the time, in microseconds since 1970.
    pub clock: &'static str,
    /// Returns `id`, `table`, `inserted`, `updated`, `deleted` and `is_truncated` for each table
    /// that lacks the trigger and that the session has lately written to, and for each table that
    /// the transaction has truncated.
    pub other_writes_query: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TableLookup {
    /// By a name, as a map or a record has it.
    Name,
    /// By an id, as a foreign key has it. A partition leads to its partitioned table.
    Id,
}

/// A table, with what is needed to capture its rows and write them back.
#[derive(Deserialize)]
pub struct TableShape {
    /// The ids of the table and of its partitions.
    pub ids: Vec<String>,
    pub schema: String,
    pub name: String,
    /// It is false for a view, and for a table whose rows are kept elsewhere.
    #[serde(deserialize_with = "flag")]
    pub is_stored: bool,
    #[serde(default, deserialize_with = "flag")]
    pub is_partitioned: bool,
    /// Whether it has SQLite's `ON CONFLICT`.
    #[serde(default, deserialize_with = "flag")]
    pub resolves_conflicts: bool,
    /// The columns that tell one row from another. It is empty if there are none.
    pub key: Vec<String>,
    pub columns: Vec<ColumnShape>,
}

#[derive(Deserialize)]
pub struct ColumnShape {
    pub name: String,
    /// The type as the database writes it.
    pub declared: String,
    #[serde(default, deserialize_with = "flag")]
    pub is_generated: bool,
    #[serde(default, deserialize_with = "flag")]
    pub is_not_null: bool,
    /// The default value, as SQL.
    pub default: Option<String>,
    /// The operator with which its unique index compares it, if `=` may mean another one.
    pub equals: Option<String>,
    /// Whether this is SQLite's rowid, in a table that has no column for it.
    #[serde(default, deserialize_with = "flag")]
    pub is_row_number: bool,
}

/// Splits the text of a row into its fields. Returns `None` if it is not such a text.
pub fn fields_of(row: &str) -> Option<Vec<Option<String>>> {
    let inside = row.strip_prefix('(')?.strip_suffix(')')?;
    let mut characters = inside.chars().peekable();
    let mut fields = Vec::new();
    let mut field: Option<String> = None;
    let mut is_quoted = false;
    while let Some(character) = characters.next() {
        match character {
            ',' if !is_quoted => fields.push(field.take()),
            '\\' => field.get_or_insert_default().push(characters.next()?),
            '"' if is_quoted && characters.next_if_eq(&'"').is_some() => {
                field.get_or_insert_default().push('"')
            }
            '"' => {
                is_quoted = !is_quoted;
                field.get_or_insert_default();
            }
            other => field.get_or_insert_default().push(other),
        }
    }
    fields.push(field);
    (!is_quoted).then_some(fields)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_keeps_null_apart_from_empty_text() {
        let fields = fields_of(r#"(1,,"","a ""b"", \\c")"#).unwrap();
        let fields: Vec<_> = fields.iter().map(Option::as_deref).collect();
        assert_eq!(fields, [Some("1"), None, Some(""), Some(r#"a "b", \c"#)]);
    }

    #[test]
    fn a_text_that_is_cut_short_is_no_row() {
        assert_eq!(fields_of(r#"(1,"a)"#), None);
    }
}
