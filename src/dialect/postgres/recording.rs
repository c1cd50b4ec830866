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
    // TRUNCATE takes the strongest lock, and gives the table a file that is not named after its id.
    other_writes_query: r"
WITH truncated AS (SELECT c.oid FROM pg_catalog.pg_locks JOIN pg_catalog.pg_class c ON c.oid = relation
  WHERE pid = pg_catalog.pg_backend_pid() AND mode = 'AccessExclusiveLock'
    AND relkind = 'r' AND relpersistence <> 't' AND relfilenode <> c.oid)
SELECT relid::text AS id, concat_ws('.', nullif(schemaname, 'public'), relname) AS table,
  n_tup_ins AS inserted, n_tup_upd AS updated, n_tup_del AS deleted, relid IN (SELECT oid FROM truncated) AS is_truncated
FROM pg_catalog.pg_stat_xact_user_tables
WHERE relid IN (SELECT oid FROM truncated) OR n_tup_ins + n_tup_upd + n_tup_del > 0
  AND relname NOT LIKE 'routegate\_%' AND NOT routegate_undo_is_captured(relid) ORDER BY 2",
};

const SHAPE: &str = "
SELECT json_build_object('schema', n.nspname, 'name', c.relname, 'is_stored', c.relkind IN ('r', 'p'),
  'is_partitioned', c.relkind = 'p', 'key', coalesce(routegate_undo_key(c.oid), '{}'),
  'ids', ARRAY(SELECT c.oid::text UNION SELECT relid::oid::text FROM pg_partition_tree(c.oid)),
  'columns', ARRAY(SELECT json_build_object('name', a.attname, 'declared', routegate_undo_type(a.atttypid, a.atttypmod),
      'is_generated', a.attgenerated <> '', 'is_not_null', a.attnotnull,
      'equals', (SELECT format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname)
        FROM pg_index i CROSS JOIN unnest(i.indkey::int2[], i.indclass::oid[]) AS part (attnum, class)
        JOIN pg_opclass k ON k.oid = part.class JOIN pg_am ON pg_am.oid = k.opcmethod AND amname = 'btree'
        JOIN pg_amop ON (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 3)
        JOIN pg_operator o ON o.oid = amopopr
        WHERE i.indrelid = c.oid AND i.indisunique AND part.attnum = a.attnum ORDER BY i.indisprimary DESC LIMIT 1),
      'default', (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum))
    FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum))::text AS shape
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = ";

/// A bare `=` depends on the search path, and may cast the parent to the child's type.
const COMPARISON: &str = "
SELECT format('parent.%I%s OPERATOR(%s.%s) child.%I%s%s', other.attname,
  (SELECT format('::%s.%I', typnamespace::regnamespace, typname) FROM pg_type WHERE oid = o.oprleft AND typtype <> 'p'),
  o.oprnamespace::regnamespace, o.oprname, own.attname,
  (SELECT format('::%s.%I', typnamespace::regnamespace, typname) FROM pg_type WHERE oid = o.oprright AND typtype <> 'p'),
  (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation
    WHERE oid = other.attcollation AND oid <> own.attcollation AND collname <> 'default')) AS text
FROM pg_constraint k CROSS JOIN unnest(k.conkey, k.confkey, k.conpfeqop) AS pair (own, other, equals)
JOIN pg_attribute own ON own.attrelid = k.conrelid AND own.attnum = pair.own
JOIN pg_attribute other ON other.attrelid = k.confrelid AND other.attnum = pair.other
JOIN pg_operator o ON o.oid = pair.equals
WHERE k.conrelid = $1::text::oid AND k.confrelid = $2::text::oid AND own.attname = $3::text AND other.attname = $4::text";

const TRIGGER_TEXTS: &str = "
SELECT pg_get_triggerdef(t.oid) || ';' || p.prosrc AS text FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
WHERE routegate_undo_root(t.tgrelid) = routegate_undo_root($1::text::oid) AND NOT t.tgisinternal";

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

    fn comparison_query(&self) -> &'static str {
        COMPARISON
    }

    fn trigger_texts_query(&self) -> &'static str {
        TRIGGER_TEXTS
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
