//! How each engine is asked.

use crate::plan::Engine;

pub struct Questions {
    pub tables: &'static str,
    /// Takes the list of the tables' ids, except on MySQL, which tells of all.
    pub columns: &'static str,
    pub references: Option<&'static str>,
    pub row_functions: Option<&'static str>,
}

impl Questions {
    pub fn of(engine: Engine) -> &'static Self {
        match engine {
            Engine::Sqlite => &SQLITE,
            Engine::Postgres => &POSTGRES,
            Engine::Mysql => &MYSQL,
        }
    }
}

const SQLITE: Questions = Questions {
    tables: r"
SELECT t.name AS id, t.schema, t.name, 1 AS is_visible, s.sql LIKE '%ON%CONFLICT%' AS resolves_conflicts,
  t.type = 'view' AND t.name COLLATE NOCASE NOT IN (SELECT tbl_name FROM sqlite_schema WHERE type = 'trigger') AS is_read_only
FROM pragma_table_list t JOIN sqlite_schema s ON s.name = t.name AND s.type IN ('table', 'view')
WHERE t.schema = 'main' AND t.type <> 'shadow' AND t.name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY t.name",
    // A primary key with no index of its own is the rowid.
    columns: r#"
SELECT t.value AS "table", c.name, c.type AS declared, c.pk AS key, c."notnull" AS is_not_null, c.dflt_value AS "default",
  EXISTS (SELECT 1 FROM pragma_index_list(t.value) i, pragma_index_info(i.name) k WHERE k.cid IN (c.cid, -2)) AS is_indexed,
  CASE WHEN c.hidden > 1 THEN 'formula'
    WHEN c.pk = 1 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(t.value) WHERE origin = 'pk') THEN 'counter' END AS filler
FROM json_each(?) t, pragma_table_xinfo(t.value) c WHERE c.hidden <> 1 ORDER BY t.key, c.cid"#,
    references: Some(
        r#"
SELECT f.id, s.name AS from_table, f."from" AS from_column, p.name AS to_table, c.name AS to_column,
  f.on_delete = 'CASCADE' AS cascades
FROM sqlite_schema s CROSS JOIN pragma_foreign_key_list(s.name) f
CROSS JOIN sqlite_schema p ON p.type = 'table' AND p.name = f."table" COLLATE NOCASE
CROSS JOIN pragma_table_xinfo(p.name) c ON coalesce(c.name = f."to" COLLATE NOCASE, c.pk = f.seq + 1)
WHERE s.type = 'table' ORDER BY s.name, f.id, f.seq"#,
    ),
    row_functions: None,
};

const POSTGRES: Questions = Questions {
    tables: r"
SELECT c.oid::text AS id, n.nspname AS schema, c.relname AS name, obj_description(c.oid, 'pg_class') AS comment,
  pg_table_is_visible(c.oid) AS is_visible, CASE WHEN c.relkind IN ('v', 'm') THEN pg_relation_is_updatable(c.oid, true) = 0 END AS is_read_only
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND n.nspname <> 'information_schema' AND n.nspname NOT LIKE 'pg\_%'
  AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
ORDER BY n.nspname, c.relname",
    columns: r"
SELECT a.attrelid::text AS table, a.attname AS name, col_description(a.attrelid, a.attnum) AS comment,
  format_type(t.oid, greatest(a.atttypmod, own.typtypmod)) AS declared,
  CASE WHEN t.typtype = 'e' THEN 'enum' WHEN t.typcategory = 'S' THEN 'text' END AS family,
  coalesce((SELECT array_position(conkey, a.attnum) FROM pg_constraint WHERE conrelid = a.attrelid AND contype = 'p'), 0) AS key,
  a.attnotnull OR own.typnotnull AS is_not_null, coalesce(pg_get_expr(d.adbin, d.adrelid), own.typdefault) AS default,
  EXISTS (SELECT 1 FROM pg_index WHERE indrelid = a.attrelid AND (a.attnum = ANY(indkey) OR indexprs IS NOT NULL)) AS is_indexed,
  CASE WHEN a.attgenerated <> '' THEN 'formula' WHEN a.attidentity = 'a' THEN 'strict_counter'
    WHEN a.attidentity = 'd' THEN 'counter' END AS filler
FROM pg_attribute a
JOIN pg_type own ON own.oid = a.atttypid
JOIN pg_type t ON t.oid = CASE own.typtype WHEN 'd' THEN own.typbasetype ELSE own.oid END
LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
WHERE a.attrelid = ANY(?) AND a.attnum > 0 AND NOT a.attisdropped AND has_column_privilege(a.attrelid, a.attnum, 'SELECT')
ORDER BY a.attrelid, a.attnum",
    references: Some(
        "
SELECT k.oid::bigint AS id, k.conrelid::text AS from_table, own.attname AS from_column, k.confrelid::text AS to_table,
  other.attname AS to_column, k.confdeltype = 'c' AS cascades
FROM pg_constraint k CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS pair (own, other, place)
JOIN pg_attribute own ON own.attrelid = k.conrelid AND own.attnum = pair.own
JOIN pg_attribute other ON other.attrelid = k.confrelid AND other.attnum = pair.other
WHERE k.contype = 'f' AND k.conparentid = 0 ORDER BY k.oid, pair.place",
    ),
    row_functions: Some(
        "
SELECT DISTINCT p.proname FROM pg_proc p JOIN pg_type t ON t.oid IN (p.proargtypes[0], p.provariadic)
WHERE CASE WHEN p.pronamespace <> 'pg_catalog'::regnamespace THEN t.typtype IN ('c', 'd', 'p')
  ELSE p.prokind = 'f' AND t.typname IN ('record', 'any', 'anyelement', 'anynonarray', 'anycompatible', 'anycompatiblenonarray') END",
    ),
};

const MYSQL: Questions = Questions {
    tables: "
SELECT concat(table_name) AS id, '' AS `schema`, concat(table_name) AS name, 1 AS is_visible
FROM information_schema.tables WHERE table_schema = database() ORDER BY cast(table_name AS binary)",
    columns: "
SELECT concat(c.table_name) AS `table`, concat(c.column_name) AS name, convert(c.column_comment USING utf8mb4) AS comment,
  convert(c.column_type USING utf8mb4) AS declared, coalesce(k.ordinal_position, 0) AS `key`
FROM information_schema.columns c
LEFT JOIN information_schema.key_column_usage k ON k.table_schema = database() AND k.constraint_name = 'PRIMARY'
  AND cast(k.table_name AS binary) = cast(c.table_name AS binary) AND k.column_name = c.column_name
WHERE c.table_schema = database() AND c.privileges LIKE '%select%'
ORDER BY cast(c.table_name AS binary), c.ordinal_position",
    references: None,
    row_functions: None,
};
