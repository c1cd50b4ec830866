//! How SQLite reports its database schema.

use super::Sqlite;
use crate::dialect::{CollationProbe, Column, Kind, SchemaDialect, Table, quoted};

/// A trigger whose event is not recognised counts as a trigger for any write.
pub const TABLES: &str = r"
WITH triggers AS MATERIALIZED (
  SELECT tbl_name COLLATE NOCASE AS owner,
    upper(substr(ltrim(substr(sql, instr(upper(sql), 'INSTEAD OF') + 10), char(32, 9, 10, 13)), 1, 6)) AS event
  FROM sqlite_schema WHERE type = 'trigger')
SELECT t.name AS id, t.schema, t.name, 1 AS is_visible, s.sql LIKE '%ON%CONFLICT%' AS resolves_conflicts,
  t.type = 'view' AS is_view, t.type = 'virtual' AS is_spread, t.type = 'view' AS hides_new_rows,
  t.type = 'table' AND NOT t.wr AS has_row_numbers, CASE t.type WHEN 'view' THEN s.sql END AS query,
  t.type <> 'view' OR EXISTS (SELECT 1 FROM triggers WHERE owner = t.name AND event NOT IN ('UPDATE', 'DELETE')) AS takes_inserts,
  t.type <> 'view' OR EXISTS (SELECT 1 FROM triggers WHERE owner = t.name AND event NOT IN ('INSERT', 'DELETE')) AS takes_updates,
  t.type <> 'view' OR EXISTS (SELECT 1 FROM triggers WHERE owner = t.name AND event NOT IN ('INSERT', 'UPDATE')) AS takes_deletes
FROM pragma_table_list t JOIN sqlite_schema s ON s.name = t.name AND s.type IN ('table', 'view')
WHERE t.schema = 'main' AND t.type <> 'shadow' AND t.name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY t.name";

/// A primary key with no index of its own is the rowid. SQLite does not report collations, so in a
/// table that has any, each column that is not an integer counts as having one of its own.
pub const COLUMNS: &str = r#"
SELECT t.value AS "table", c.name, c.type AS declared, c.pk AS key, c."notnull" AS is_not_null, c.dflt_value AS "default",
  EXISTS (SELECT 1 FROM pragma_index_list(t.value) i, pragma_index_info(i.name) k WHERE k.cid IN (c.cid, -2)) AS is_indexed,
  c.hidden <> 2 AND t.value IN (SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0) AS is_safe_to_compare,
  CASE WHEN c.type NOT LIKE '%INT%' AND t.value IN (SELECT name FROM sqlite_schema WHERE sql LIKE '%COLLATE%')
    THEN json_array(t.value, c.name) || '' END AS collation,
  CASE WHEN c.hidden > 1 THEN 'formula'
    WHEN c.pk = 1 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(t.value) WHERE origin = 'pk') THEN 'counter' END AS filler
FROM json_each(?) t, pragma_table_xinfo(t.value) c WHERE c.hidden <> 1 ORDER BY t.key, c.cid"#;

const REFERENCES: &str = r#"
SELECT f.id, s.name AS from_table, f."from" AS from_column, p.name AS to_table, c.name AS to_column,
  f.on_delete = 'CASCADE' AS cascades, f.on_delete NOT IN ('NO ACTION', 'RESTRICT') AS acts_on_delete,
  f.on_update NOT IN ('NO ACTION', 'RESTRICT') AS acts_on_update, 1 AS is_readable
FROM sqlite_schema s CROSS JOIN pragma_foreign_key_list(s.name) f
CROSS JOIN sqlite_schema p ON p.type = 'table' AND p.name = f."table" COLLATE NOCASE
CROSS JOIN pragma_table_xinfo(p.name) c ON coalesce(c.name = f."to" COLLATE NOCASE, c.pk = f.seq + 1)
WHERE s.type = 'table' ORDER BY s.name, f.id, f.seq"#;

const DEFINITIONS: &str = r#"
SELECT t.value AS "table", s.name, s.type AS kind, s.sql AS text
FROM json_each(?) t JOIN sqlite_schema s ON s.tbl_name = t.value COLLATE NOCASE WHERE s.sql IS NOT NULL"#;

impl SchemaDialect for Sqlite {
    /// SQLite ignores the case of Latin letters.
    fn is_same_name(&self, one: &str, other: &str) -> bool {
        one.eq_ignore_ascii_case(other)
    }

    fn normalize_column_name(&self, name: &str) -> String {
        name.to_ascii_lowercase()
    }

    fn normalize_table_name(&self, name: &str) -> String {
        let name = name.to_ascii_lowercase();
        name.strip_prefix("main.").unwrap_or(&name).into()
    }

    fn table_lookup(&self, name: &'static str) -> String {
        format!("sqlite_schema WHERE name = '{name}'")
    }

    fn cannot_create_tables_query(&self) -> Option<&'static str> {
        None
    }

    fn dependencies_query(&self) -> Option<&'static str> {
        None
    }

    fn reports_views_as_create_statements(&self) -> bool {
        true
    }

    fn references_query(&self) -> &'static str {
        REFERENCES
    }

    fn definitions_query(&self) -> &'static str {
        DEFINITIONS
    }

    /// The constraints are all inside one CREATE TABLE statement, under the table's name.
    fn reports_constraint_names(&self) -> bool {
        false
    }

    fn triggers_query(&self, table_id: &str) -> String {
        format!(
            "SELECT o.name AS owner, {table_id} AS target, t.sql AS text, o.type AS kind
                FROM sqlite_schema t JOIN sqlite_schema o ON o.name = t.tbl_name COLLATE NOCASE AND o.type <> 'trigger'
                WHERE t.type = 'trigger' AND instr(lower(t.sql), lower({table_id})) > 0"
        )
    }

    fn row_functions_query(&self) -> Option<&'static str> {
        None
    }

    fn functions_query(&self) -> &'static str {
        "SELECT DISTINCT '' AS schema, name, 1 AS is_visible FROM pragma_function_list"
    }

    fn enum_types_query(&self) -> Option<&'static str> {
        None
    }

    /// The probe counts how many of four texts differ under the column's collation.
    fn collation_probe(&self, table: &Table, column: &Column) -> Option<CollationProbe> {
        if column.kind == Kind::Integer {
            return None;
        }
        let column = quoted(&column.name);
        let table = quoted(&table.name);
        Some(CollationProbe {
            query: format!(
                "SELECT {column} FROM main.{table} WHERE 0 \
                 UNION SELECT 'a' UNION SELECT 'A' UNION SELECT 'a ' UNION SELECT 'a  '"
            ),
            loose_collation: |different_texts| match different_texts {
                3 => Some("NOCASE"),
                2 => Some("RTRIM"),
                _ => None,
            },
        })
    }
}
