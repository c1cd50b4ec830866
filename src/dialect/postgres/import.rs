//! What an import reads and writes on PostgreSQL.

use super::Postgres;
use crate::dialect::{Column, ImportDialect, Kind, Table, full_name, quoted};

const INDEXES: &str = "
SELECT i.indrelid::text AS table, i.indexrelid::text AS index, a.attname AS column, i.indisunique AND a.attnotnull AS identifies
FROM pg_index i CROSS JOIN unnest(i.indkey) WITH ORDINALITY AS k (number, place)
LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.number
WHERE i.indisvalid AND i.indpred IS NULL AND k.place <= i.indnkeyatts
ORDER BY i.indrelid, NOT i.indisprimary, i.indexrelid, k.place";

const ENUM_VALUES: &str = "
SELECT a.attrelid::text AS table, a.attname AS column, e.enumlabel AS value
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
JOIN pg_enum e ON e.enumtypid = CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END
ORDER BY a.attrelid, a.attnum, e.enumsortorder";

impl ImportDialect for Postgres {
    fn indexes_query(&self) -> &'static str {
        INDEXES
    }

    fn enum_values_query(&self) -> Option<&'static str> {
        Some(ENUM_VALUES)
    }

    fn declared_enum_values(&self, _declared: &str) -> Vec<String> {
        Vec::new()
    }

    /// A `ctid` changes at each update, and another row may then take it.
    fn row_id(&self, _table: &Table) -> Option<Column> {
        None
    }

    fn table_name(&self, table: &Table) -> String {
        full_name(table)
    }

    fn selected(&self, column: &Column) -> String {
        let name = quoted(&column.name);
        match as_plain_enum(column) {
            Some(cast) => format!("{cast} AS {name}"),
            None => name,
        }
    }

    fn comparison(&self, column: &Column, sign: &str, argument: &str) -> String {
        let name = as_plain_enum(column).unwrap_or_else(|| quoted(&column.name));
        match column.kind {
            Kind::Untyped => format!("CAST({name} AS TEXT) {sign} :{argument}"),
            Kind::Float32 => format!("{name} {sign} CAST(:{argument} AS real)"),
            Kind::Bytes => format!("{name} {sign} decode(:{argument}, 'base64')"),
            _ => format!("{name} {sign} :{argument}"),
        }
    }

    fn index_range(&self, _: &Table, _: &Column, _sign: &str, _argument: &str) -> Option<String> {
        None
    }

    fn search(&self, column: &Column, argument: &str) -> String {
        let name = quoted(&column.name);
        format!("strpos(lower({name}), lower(:{argument})) > 0")
    }
}

/// A domain over an enum has no operators, so it is cast to the enum.
fn as_plain_enum(column: &Column) -> Option<String> {
    (column.family.as_deref() == Some("enum domain"))
        .then(|| format!("CAST({} AS {})", quoted(&column.name), column.declared))
}
