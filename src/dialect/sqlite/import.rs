//! What an import reads and writes on SQLite.

use serde_json::json;

use super::Sqlite;
use crate::dialect::{Column, ImportDialect, Kind, Table, quoted};

/// An INTEGER PRIMARY KEY has no index, so primary keys are read from the columns.
const INDEXES: &str = r#"
WITH tables AS MATERIALIZED (SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table')
SELECT t.name AS "table", '' AS "index", c.pk AS place, c.name AS "column", 1 AS identifies
FROM tables t, pragma_table_xinfo(t.name) c WHERE c.pk > 0
UNION ALL
SELECT t.name, i.name, k.seqno, k.name,
  i."unique" AND EXISTS (SELECT 1 FROM pragma_table_xinfo(t.name) c WHERE c.cid = k.cid AND c."notnull")
FROM tables t, pragma_index_list(t.name) i, pragma_index_info(i.name) k WHERE i.origin <> 'pk' AND NOT i.partial
ORDER BY 1, 2, 3"#;

const ROW_ID: &str = "rowid";
/// With `'auto'`, SQLite reads a larger number as Unix time.
const LAST_JULIAN_DAY: &str = "5373484.5";

impl ImportDialect for Sqlite {
    fn indexes_query(&self) -> &'static str {
        INDEXES
    }

    fn enum_values_query(&self) -> Option<&'static str> {
        None
    }

    fn declared_enum_values(&self, _declared: &str) -> Vec<String> {
        Vec::new()
    }

    fn row_id(&self, table: &Table) -> Option<Column> {
        let is_named_so = |column: &Column| column.name.eq_ignore_ascii_case(ROW_ID);
        if !table.has_row_numbers || table.columns.iter().any(is_named_so) {
            return None;
        }
        let fields = json!({ "table": table.id, "name": ROW_ID, "declared": "integer", "key": 1 });
        Some(Column {
            kind: Kind::Integer,
            ..serde_json::from_value(fields).ok()?
        })
    }

    fn table_name(&self, table: &Table) -> String {
        quoted(&table.name)
    }

    /// SQLite cannot read Base64, so a binary key, which a caller must send back, is shown in hex.
    fn selected(&self, column: &Column) -> String {
        let name = quoted(&column.name);
        if column.key > 0 && column.kind == Kind::Bytes {
            format!("hex({name}) AS {name}")
        } else {
            name
        }
    }

    fn comparison(&self, column: &Column, sign: &str, argument: &str) -> String {
        let name = quoted(&column.name);
        match column.kind {
            Kind::Untyped => format!("CAST({name} AS TEXT) {sign} :{argument}"),
            Kind::LocalDateTime => {
                format!("julianday({name}, 'auto') {sign} julianday(:{argument})")
            }
            Kind::Bytes => format!("{name} {sign} unhex(:{argument})"),
            _ => format!("{name} {sign} :{argument}"),
        }
    }

    fn index_range(
        &self,
        table: &Table,
        column: &Column,
        sign: &str,
        argument: &str,
    ) -> Option<String> {
        let name = quoted(&column.name);
        let value = format!(":{argument}");
        match column.kind {
            Kind::Untyped => Some(format!(
                "{name} IN ({value}, CAST({value} AS NUMERIC), CAST({value} AS BLOB))"
            )),
            Kind::LocalDateTime => Some(time_range(&quoted(&table.name), &name, sign, &value)),
            _ => None,
        }
    }

    fn search(&self, column: &Column, argument: &str) -> String {
        let name = quoted(&column.name);
        format!("instr(casefold({name}), casefold(:{argument})) > 0")
    }
}

/// A time is stored as a Julian day, as Unix time or as text, and an index has them in that order.
/// So its first and last entries show which form each bound needs. A text may have a time zone,
/// which moves it by less than a day.
fn time_range(table: &str, name: &str, sign: &str, time: &str) -> String {
    let lower = format!(
        "{name} >= (SELECT CASE WHEN min({name}) >= '' THEN date({time}, '-1 day') \
         WHEN min({name}) > {LAST_JULIAN_DAY} THEN unixepoch({time}) - 1 \
         ELSE min({name}) END FROM {table})"
    );
    // There is no date after the year 9999.
    let upper = format!(
        "{name} <= (SELECT CASE WHEN max({name}) >= '' THEN coalesce(date({time}, '+2 days'), max({name})) \
         ELSE max(unixepoch({time}) + 1, {LAST_JULIAN_DAY}) END FROM {table})"
    );
    match sign {
        ">=" => lower,
        "<=" => upper,
        _ => format!("{lower}\n    AND {upper}"),
    }
}
