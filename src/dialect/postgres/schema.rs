//! How PostgreSQL reports its database schema.

use super::Postgres;
use crate::dialect::{CollationProbe, Column, SchemaDialect, Table};

/// The fields of a [`Table`], from the relation `c`, and the start of the FROM clause.
///
/// A rule on INSERT can return the new row only if it replaces the insert for every row and has
/// its own RETURNING.
macro_rules! table_fields {
    () => {
        "c.oid::text AS id, n.nspname AS schema, c.relname AS name, obj_description(c.oid, 'pg_class') AS comment,
  pg_table_is_visible(c.oid) AS is_visible, c.relkind IN ('v', 'm') AS is_view,
  c.relhassubclass OR c.relkind IN ('p', 'f') AS is_spread, c.relhasrules AS has_rules, c.relhastriggers AS has_triggers,
  c.relhasrules AND EXISTS (SELECT 1 FROM pg_rewrite r WHERE r.ev_class = c.oid AND r.ev_type = '3'
    AND NOT (r.is_instead AND r.ev_action::text LIKE '%:returningList ({%')) AS hides_new_rows,
  w.events & 8 > 0 AND has_any_column_privilege(c.oid, 'INSERT') AS takes_inserts,
  w.events & 4 > 0 AND has_any_column_privilege(c.oid, 'UPDATE') AS takes_updates,
  w.events & 16 > 0 AND has_table_privilege(c.oid, 'DELETE') AS takes_deletes
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
CROSS JOIN LATERAL (SELECT CASE WHEN c.relkind IN ('v', 'm') THEN pg_relation_is_updatable(c.oid, true) ELSE 28 END AS events) w"
    };
}

pub const TABLES: &str = concat!(
    "SELECT ",
    table_fields!(),
    r"
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND n.nspname <> 'information_schema' AND n.nspname NOT LIKE 'pg\_%'
  AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
ORDER BY n.nspname, c.relname"
);

/// A type is not safe to compare if someone has created a comparison operator for it. What users
/// create has an oid from 16384.
pub const COLUMNS: &str = r"
SELECT a.attrelid::text AS table, a.attname AS name, col_description(a.attrelid, a.attnum) AS comment,
  format_type(t.oid, greatest(a.atttypmod, own.typtypmod)) AS declared,
  CASE WHEN own.typtype = 'e' THEN 'enum' WHEN t.typtype = 'e' THEN 'enum domain' WHEN t.typcategory = 'S' THEN 'text' END AS family,
  coalesce((SELECT array_position(conkey, a.attnum) FROM pg_constraint WHERE conrelid = a.attrelid AND contype = 'p'), 0) AS key,
  a.attnotnull OR own.typnotnull AS is_not_null, coalesce(pg_get_expr(d.adbin, d.adrelid), own.typdefault) AS default,
  EXISTS (SELECT 1 FROM pg_index WHERE indrelid = a.attrelid AND (a.attnum = ANY(indkey) OR indexprs IS NOT NULL)) AS is_indexed,
  c.relkind IN ('r', 'p', 'm') AND a.attgenerated <> 'v'
    AND (t.typtype = 'e' OR t.typnamespace = 'pg_catalog'::regnamespace AND t.typname IN ('bool', 'int2', 'int4', 'int8',
      'numeric', 'float4', 'float8', 'text', 'varchar', 'bpchar', 'uuid', 'date', 'time', 'timestamp', 'timestamptz'))
    AND NOT ARRAY[t.oid, own.oid] && ARRAY(SELECT unnest(ARRAY[oprleft, oprright]) FROM pg_operator
      WHERE oid >= 16384 AND oprname IN ('=', '<', '<=', '>', '>=')) AS is_safe_to_compare,
  a.attcollation::text AS collation,
  CASE WHEN a.attgenerated <> '' THEN 'formula' WHEN a.attidentity = 'a' THEN 'strict_counter'
    WHEN a.attidentity = 'd' THEN 'counter' END AS filler,
  (SELECT oid::regcollation::text FROM pg_collation WHERE oid = a.attcollation AND NOT collisdeterministic) AS loose_collation,
  NOT has_column_privilege(a.attrelid, a.attnum, 'SELECT') AS is_unreadable,
  v.is_computed OR NOT has_column_privilege(a.attrelid, a.attnum, 'INSERT') AS refuses_inserts,
  v.is_computed OR NOT has_column_privilege(a.attrelid, a.attnum, 'UPDATE') AS refuses_updates
FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid
CROSS JOIN LATERAL (SELECT CASE WHEN c.relkind = 'v' AND NOT c.relhastriggers
  THEN pg_relation_is_updatable(c.oid, true) & 20 = 20 AND NOT pg_column_is_updatable(c.oid, a.attnum, true) ELSE false END AS is_computed) v
JOIN pg_type own ON own.oid = a.atttypid
JOIN pg_type t ON t.oid = CASE own.typtype WHEN 'd' THEN own.typbasetype ELSE own.oid END
LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
WHERE a.attrelid = ANY(?) AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attrelid, a.attnum";

const REFERENCES: &str = "
SELECT k.oid::bigint AS id, k.conrelid::text AS from_table, own.attname AS from_column, k.confrelid::text AS to_table,
  other.attname AS to_column, k.conname AS name, k.confdeltype = 'c' AS cascades,
  k.confdeltype IN ('c', 'n', 'd') AS acts_on_delete, k.confupdtype IN ('c', 'n', 'd') AS acts_on_update,
  has_column_privilege(k.conrelid, pair.own, 'SELECT') AS is_readable, row_security_active(k.conrelid) AS is_filtered
FROM pg_constraint k CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS pair (own, other, place)
JOIN pg_attribute own ON own.attrelid = k.conrelid AND own.attnum = pair.own
JOIN pg_attribute other ON other.attrelid = k.confrelid AND other.attnum = pair.other
WHERE k.contype = 'f' AND k.conparentid = 0 ORDER BY k.oid, pair.place";

/// This returns one level at a time. The server would estimate a recursive query as costly, and
/// spend half a second compiling it.
///
/// A foreign key to a partitioned table applies to each partition, so a partition leads to its
/// parent too.
const DEPENDENCIES: &str = concat!("
SELECT CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid) END AS query,
  ARRAY(SELECT DISTINCT d.refobjid::text FROM pg_rewrite r JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass
    AND d.objid = r.oid AND d.refclassid = 'pg_class'::regclass WHERE r.ev_class = c.oid) AS named,
  ARRAY(SELECT inhrelid::text FROM pg_inherits WHERE inhparent = c.oid) AS parts,
  (SELECT inhparent::text FROM pg_inherits WHERE inhrelid = c.oid AND c.relispartition) AS parent, ", table_fields!(), " WHERE c.oid = ANY(?) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')");

const DEFINITIONS: &str = "
SELECT c.oid::text AS table, d.* FROM pg_class c CROSS JOIN LATERAL (
  SELECT conname::text, 'table', pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('c', 'f', 'x')
  UNION ALL SELECT i.relname, 'index', pg_get_indexdef(i.oid) FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = c.oid
  UNION ALL SELECT attname, 'table', format('(%I AS (%s))', attname, pg_get_expr(adbin, adrelid))
    FROM pg_attribute JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum WHERE attrelid = c.oid AND attgenerated <> ''
  UNION ALL SELECT polname, 'table', format('CHECK (%s)', pg_get_expr(coalesce(polwithcheck, polqual), polrelid))
    FROM pg_policy WHERE polrelid = c.oid AND c.relrowsecurity AND polcmd IN ('*', 'a', 'w')
) d (name, kind, text) WHERE c.oid = ANY(?)";

const ROW_FUNCTIONS: &str = "
SELECT DISTINCT p.proname FROM pg_proc p JOIN pg_type t ON t.oid IN (p.proargtypes[0], p.provariadic)
WHERE CASE WHEN p.pronamespace <> 'pg_catalog'::regnamespace THEN t.typtype IN ('c', 'd', 'p')
  ELSE p.prokind = 'f' AND t.typname IN ('record', 'any', 'anyelement', 'anynonarray', 'anycompatible', 'anycompatiblenonarray') END";

const FUNCTIONS: &str = "
SELECT DISTINCT n.nspname AS schema, p.proname AS name, pg_function_is_visible(p.oid) AS is_visible
FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
WHERE p.prokind <> 'p' AND has_schema_privilege(n.oid, 'USAGE') AND has_function_privilege(p.oid, 'EXECUTE')
ORDER BY 3 DESC, 1, 2";

const ENUM_TYPES: &str = "
SELECT n.nspname AS schema, t.typname AS name, pg_type_is_visible(t.oid) AS is_visible
FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
WHERE t.oid IN (SELECT enumtypid FROM pg_enum) AND has_schema_privilege(n.oid, 'USAGE')";

impl SchemaDialect for Postgres {
    /// Two names may differ only in case, and the server prints each name as it stores it.
    fn is_same_name(&self, one: &str, other: &str) -> bool {
        one == other
    }

    fn normalize_column_name(&self, name: &str) -> String {
        name.into()
    }

    fn normalize_table_name(&self, name: &str) -> String {
        name.into()
    }

    fn table_lookup(&self, name: &'static str) -> String {
        format!(
            "pg_catalog.pg_class WHERE pg_catalog.pg_table_is_visible(oid) AND relname = '{name}'"
        )
    }

    fn cannot_create_tables_query(&self) -> Option<&'static str> {
        Some("SELECT 1 AS one WHERE has_schema_privilege(current_schema(), 'CREATE') IS NOT TRUE")
    }

    fn dependencies_query(&self) -> Option<&'static str> {
        Some(DEPENDENCIES)
    }

    fn reports_views_as_create_statements(&self) -> bool {
        false
    }

    fn references_query(&self) -> &'static str {
        REFERENCES
    }

    fn definitions_query(&self) -> &'static str {
        DEFINITIONS
    }

    fn reports_constraint_names(&self) -> bool {
        true
    }

    fn triggers_query(&self, table_id: &str) -> String {
        format!(
            "SELECT t.tgrelid::text AS owner, c.relname::text AS target, p.prosrc AS text,
                    CASE o.relkind WHEN 'v' THEN 'view' ELSE 'table' END AS kind
                FROM pg_catalog.pg_class c, pg_catalog.pg_trigger t
                JOIN pg_catalog.pg_proc p ON p.oid = t.tgfoid JOIN pg_catalog.pg_class o ON o.oid = t.tgrelid
                WHERE c.oid = {table_id}::text::oid AND NOT t.tgisinternal AND t.tgenabled <> 'D'
                  AND pg_catalog.strpos(pg_catalog.lower(p.prosrc), pg_catalog.lower(c.relname::text COLLATE \"default\")) > 0"
        )
    }

    fn row_functions_query(&self) -> Option<&'static str> {
        Some(ROW_FUNCTIONS)
    }

    fn functions_query(&self) -> &'static str {
        FUNCTIONS
    }

    fn enum_types_query(&self) -> Option<&'static str> {
        Some(ENUM_TYPES)
    }

    fn collation_probe(&self, _table: &Table, _column: &Column) -> Option<CollationProbe> {
        None
    }
}
