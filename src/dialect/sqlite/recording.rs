//! How undo reads and writes recorded rows on SQLite.
//!
//! A field starts with a letter for its storage class. The driver's functions `routegate_fields` and
//! `routegate_value` write and read such fields.

use serde_json::Value;

use super::Sqlite;
use crate::dialect::{
    ColumnShape, InstalledTriggers, RecordingDialect, TableLookup, TableShape, quoted,
};

/// SQLite limits the number of a function's arguments.
const VALUES_PER_CALL: usize = 100;

/// A name may have a schema, so that `routegate test` can run a map that is written for a server.
///
/// A primary key with no index of its own is the rowid. In other tables the rowid is added as a
/// last column, and it is the key if there is no other.
const SHAPE: &str = r#"
WITH found AS MATERIALIZED (
  SELECT name, sql, type = 'table' AND rootpage > 0 AS is_stored FROM main.sqlite_schema
  WHERE type IN ('table', 'view') AND name COLLATE NOCASE IN (?1, substr(?1, instr(?1, '.') + 1))
  ORDER BY length(name) DESC LIMIT 1),
declared AS MATERIALIZED (SELECT c.* FROM found, pragma_table_xinfo(found.name, 'main') c WHERE is_stored),
row_number AS MATERIALIZED (
  SELECT value AS name FROM found, json_each('["rowid", "_rowid_", "oid"]')
  WHERE is_stored AND value NOT IN (SELECT lower(name) FROM declared)
    AND NOT (SELECT wr FROM pragma_table_list(found.name) WHERE schema = 'main')
    AND (NOT EXISTS (SELECT 1 FROM declared WHERE pk)
      OR EXISTS (SELECT 1 FROM pragma_index_list(found.name, 'main') WHERE origin = 'pk'))
  ORDER BY key LIMIT 1)
SELECT '' || json_object('ids', json_array(name), 'schema', '', 'name', name, 'is_stored', is_stored,
  'resolves_conflicts', sql LIKE '%ON%CONFLICT%',
  'key', json(coalesce(
    nullif((SELECT json_group_array(name ORDER BY pk) FROM declared WHERE pk), '[]'),
    (SELECT json_group_array(name) FROM row_number))),
  'columns', json((SELECT json_group_array(json(shape) ORDER BY place) FROM (
    SELECT cid AS place, json_object('name', name, 'declared', type, 'is_generated', hidden > 1,
      'is_not_null', "notnull", 'default', dflt_value) AS shape FROM declared
    UNION ALL SELECT 1e9, json_object('name', name, 'declared', '', 'is_row_number', 1) FROM row_number)))
) AS shape FROM found"#;

/// The parent's column comes first, so that its collation applies. Its text affinity applies only to
/// a value that is not a column, which `+` makes of the child's. That rules out an index, so it is
/// added only where it matters.
const COMPARISON: &str = r#"
WITH types (is_parent, type) AS (
  SELECT 0, type FROM pragma_table_xinfo(?1, 'main') WHERE name = ?3 COLLATE NOCASE
  UNION ALL SELECT 1, type FROM pragma_table_xinfo(?2, 'main') WHERE name = ?4 COLLATE NOCASE)
SELECT printf('parent."%w" = %schild."%w"', ?4, iif(min(is_parent), '+', ''), ?3) AS text FROM types
WHERE type NOT LIKE '%INT%' AND (type LIKE '%CHAR%' OR type LIKE '%CLOB%' OR type LIKE '%TEXT%')"#;

impl RecordingDialect for Sqlite {
    fn installed_triggers(&self) -> Option<&'static InstalledTriggers> {
        None
    }

    fn shape_query(&self, _lookup: TableLookup) -> String {
        SHAPE.into()
    }

    fn comparison_query(&self) -> &'static str {
        COMPARISON
    }

    fn trigger_texts_query(&self) -> &'static str {
        "SELECT sql AS text FROM main.sqlite_schema WHERE type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE"
    }

    fn row_text(&self, values: &[String]) -> String {
        let call = |values: &[String]| format!("routegate_fields({})", values.join(", "));
        let calls: Vec<_> = values.chunks(VALUES_PER_CALL).map(call).collect();
        format!("'(' || {} || ')'", calls.join(" || ',' || "))
    }

    fn field_value(&self, marker: &str, _column: &ColumnShape) -> String {
        format!("routegate_value({marker})")
    }

    fn shown_field(&self, field: &str, _column: &ColumnShape) -> Value {
        match field.split_at_checked(1) {
            Some(("i" | "r", number)) => serde_json::from_str(number).unwrap_or(number.into()),
            Some((_, text)) => text.into(),
            None => Value::Null,
        }
    }

    fn own_rows(&self, table: &TableShape) -> String {
        format!("main.{}", quoted(&table.name))
    }

    fn is_own_write(&self) -> &'static str {
        "1 = 1"
    }

    fn insert_target(&self, table: &TableShape) -> String {
        self.own_rows(table)
    }

    /// The clause also overrides those in the table's triggers, so it is used only where needed.
    fn fail_on_conflict(&self, table: &TableShape) -> &'static str {
        if table.resolves_conflicts {
            " OR ABORT"
        } else {
            ""
        }
    }
}
