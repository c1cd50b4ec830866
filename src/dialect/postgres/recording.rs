//! How PostgreSQL captures changed rows, with the functions in `triggers_1.sql`. A field is the
//! value's own text.

use serde_json::Value;

use super::Postgres;
use crate::dialect::{
    CREATE_RECORD_TABLES, ColumnShape, InstalledTriggers, RecordingDialect, TableLookup,
    TableShape, quoted,
};

static TRIGGERS: InstalledTriggers = InstalledTriggers {
    script,
    start: "SELECT routegate_undo_start_1($1::text, $2::integer, $3::integer)",
    fire_deferred: "SET CONSTRAINTS ALL IMMEDIATE",
    changes: "routegate_undo_finish_1()",
    clock: "(EXTRACT(epoch FROM pg_catalog.clock_timestamp()) * 1000000)::bigint",
    other_writes_query: r"
SELECT concat_ws('.', nullif(schemaname, 'public'), relname) AS table,
  n_tup_ins AS inserted, n_tup_upd AS updated, n_tup_del AS deleted
FROM pg_catalog.pg_stat_xact_user_tables
WHERE n_tup_ins + n_tup_upd + n_tup_del > 0 AND relname NOT LIKE 'routegate\_%'
  AND NOT routegate_undo_is_captured(relid) ORDER BY 1",
};

const SHAPE: &str = "
SELECT json_build_object('schema', n.nspname, 'name', c.relname, 'is_stored', c.relkind IN ('r', 'p'),
  'is_partitioned', c.relkind = 'p', 'key', coalesce(routegate_undo_key(c.oid), '{}'),
  'ids', ARRAY(SELECT c.oid::text UNION SELECT relid::oid::text FROM pg_partition_tree(c.oid)),
  'columns', ARRAY(SELECT json_build_object('name', a.attname, 'declared', routegate_undo_type(a.atttypid, a.atttypmod),
      'is_generated', a.attgenerated <> '', 'is_not_null', a.attnotnull,
      'default', (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum))
    FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum))::text AS shape
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = ";

impl RecordingDialect for Postgres {
    fn installed_triggers(&self) -> Option<&'static InstalledTriggers> {
        Some(&TRIGGERS)
    }

    fn shape_query(&self, lookup: TableLookup) -> String {
        let table = match lookup {
            TableLookup::Name => "(SELECT routegate_undo_table($1::text))",
            TableLookup::Id => "(SELECT routegate_undo_root($1::text::oid))",
        };
        format!("{SHAPE}{table}")
    }

    fn row_text(&self, values: &[String]) -> String {
        format!("routegate_undo_text(ROW({}))", values.join(", "))
    }

    fn field_value(&self, marker: &str, column: &ColumnShape) -> String {
        format!("CAST({marker}::text AS {})", column.declared)
    }

    fn shown_field(&self, field: &str, column: &ColumnShape) -> Value {
        let is_integer = ["smallint", "integer", "bigint"].contains(&column.declared.as_str());
        match field.parse::<i64>() {
            Ok(number) if is_integer => number.into(),
            _ => field.into(),
        }
    }

    fn own_rows(&self, table: &TableShape) -> String {
        let only = if table.is_partitioned { "" } else { "ONLY " };
        format!("{only}{}", self.insert_target(table))
    }

    /// No other transaction's row is visible while that transaction is in progress.
    fn is_own_write(&self) -> &'static str {
        "pg_catalog.txid_status(pg_catalog.txid_current() - pg_catalog.age(xmin)) = 'in progress'"
    }

    fn insert_target(&self, table: &TableShape) -> String {
        format!("{}.{}", quoted(&table.schema), quoted(&table.name))
    }

    fn fail_on_conflict(&self, _table: &TableShape) -> &'static str {
        ""
    }
}

fn script(tables: &[&str]) -> String {
    let mut script =
        include_str!("triggers_1.sql").replace("-- The records go here.\n", CREATE_RECORD_TABLES);
    for table in tables {
        // This form of a string means the same under every setting.
        let name = table.replace('\\', r"\\").replace('\'', "''");
        script += &format!("CALL routegate_undo_install(E'{name}');\n");
    }
    script + "\nCOMMIT;\n"
}
