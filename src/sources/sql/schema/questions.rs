//! How each engine is asked.

use crate::plan::Engine;

pub struct Questions {
    pub tables: &'static str,
    /// Takes the list of the tables' ids, except on MySQL, which tells of all.
    pub columns: &'static str,
    pub references: Option<&'static str>,
    /// Takes the list of the tables' ids. Gives each with the ids of the tables right under it.
    pub underlying: Option<&'static str>,
    /// Takes the list of the tables' ids. Gives the SQL of their constraints, indexes and triggers.
    pub definitions: Option<&'static str>,
    pub row_functions: Option<&'static str>,
    /// Gives a row if the connection may not create a table.
    pub no_creation: Option<&'static str>,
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
    // A trigger whose event cannot be made out may be for any write.
    tables: r"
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
  f.on_delete = 'CASCADE' AS cascades, f.on_delete NOT IN ('NO ACTION', 'RESTRICT') AS acts_on_delete,
  f.on_update NOT IN ('NO ACTION', 'RESTRICT') AS acts_on_update, 1 AS is_readable
FROM sqlite_schema s CROSS JOIN pragma_foreign_key_list(s.name) f
CROSS JOIN sqlite_schema p ON p.type = 'table' AND p.name = f."table" COLLATE NOCASE
CROSS JOIN pragma_table_xinfo(p.name) c ON coalesce(c.name = f."to" COLLATE NOCASE, c.pk = f.seq + 1)
WHERE s.type = 'table' ORDER BY s.name, f.id, f.seq"#,
    ),
    underlying: None,
    definitions: Some(
        r#"
SELECT t.value AS "table", s.name, s.type AS kind, s.sql AS text
FROM json_each(?) t JOIN sqlite_schema s ON s.tbl_name = t.value COLLATE NOCASE WHERE s.sql IS NOT NULL"#,
    ),
    row_functions: None,
    no_creation: None,
};

/// The fields of a table, from the relation `c`, and the start of its FROM clause.
///
/// Of the rules on INSERT, only one that stands in for every row and has its own RETURNING can give the new row.
macro_rules! postgres_table {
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

const POSTGRES: Questions = Questions {
    tables: concat!(
        "SELECT ",
        postgres_table!(),
        r"
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND n.nspname <> 'information_schema' AND n.nspname NOT LIKE 'pg\_%'
  AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
ORDER BY n.nspname, c.relname"
    ),
    columns: r"
SELECT a.attrelid::text AS table, a.attname AS name, col_description(a.attrelid, a.attnum) AS comment,
  format_type(t.oid, greatest(a.atttypmod, own.typtypmod)) AS declared,
  CASE WHEN t.typtype = 'e' THEN 'enum' WHEN t.typcategory = 'S' THEN 'text' END AS family,
  coalesce((SELECT array_position(conkey, a.attnum) FROM pg_constraint WHERE conrelid = a.attrelid AND contype = 'p'), 0) AS key,
  a.attnotnull OR own.typnotnull AS is_not_null, coalesce(pg_get_expr(d.adbin, d.adrelid), own.typdefault) AS default,
  EXISTS (SELECT 1 FROM pg_index WHERE indrelid = a.attrelid AND (a.attnum = ANY(indkey) OR indexprs IS NOT NULL)) AS is_indexed,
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
ORDER BY a.attrelid, a.attnum",
    references: Some(
        "
SELECT k.oid::bigint AS id, k.conrelid::text AS from_table, own.attname AS from_column, k.confrelid::text AS to_table,
  other.attname AS to_column, k.conname AS name, k.confdeltype = 'c' AS cascades,
  k.confdeltype IN ('c', 'n', 'd') AS acts_on_delete, k.confupdtype IN ('c', 'n', 'd') AS acts_on_update,
  has_column_privilege(k.conrelid, pair.own, 'SELECT') AS is_readable, row_security_active(k.conrelid) AS is_filtered
FROM pg_constraint k CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS pair (own, other, place)
JOIN pg_attribute own ON own.attrelid = k.conrelid AND own.attnum = pair.own
JOIN pg_attribute other ON other.attrelid = k.confrelid AND other.attnum = pair.other
WHERE k.contype = 'f' AND k.conparentid = 0 ORDER BY k.oid, pair.place",
    ),
    // Not one recursive query: the server would take it for costly, and spend half a second compiling it.
    // A foreign key to a partitioned table holds for each partition, so a partition brings its parent.
    underlying: Some(concat!(
        "
SELECT CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid) END AS query,
  ARRAY(SELECT DISTINCT d.refobjid::text FROM pg_rewrite r JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass
    AND d.objid = r.oid AND d.refclassid = 'pg_class'::regclass WHERE r.ev_class = c.oid) AS named,
  ARRAY(SELECT inhrelid::text FROM pg_inherits WHERE inhparent = c.oid) AS parts,
  (SELECT inhparent::text FROM pg_inherits WHERE inhrelid = c.oid AND c.relispartition) AS parent, ",
        postgres_table!(),
        " WHERE c.oid = ANY(?) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')"
    )),
    definitions: Some(
        "
SELECT c.oid::text AS table, d.* FROM pg_class c CROSS JOIN LATERAL (
  SELECT conname::text, 'table', pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('c', 'f', 'x')
  UNION ALL SELECT i.relname, 'index', pg_get_indexdef(i.oid) FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = c.oid
  UNION ALL SELECT attname, 'table', format('(%I AS (%s))', attname, pg_get_expr(adbin, adrelid))
    FROM pg_attribute JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum WHERE attrelid = c.oid AND attgenerated <> ''
  UNION ALL SELECT polname, 'table', format('CHECK (%s)', pg_get_expr(coalesce(polwithcheck, polqual), polrelid))
    FROM pg_policy WHERE polrelid = c.oid AND c.relrowsecurity AND polcmd IN ('*', 'a', 'w')
) d (name, kind, text) WHERE c.oid = ANY(?)",
    ),
    row_functions: Some(
        "
SELECT DISTINCT p.proname FROM pg_proc p JOIN pg_type t ON t.oid IN (p.proargtypes[0], p.provariadic)
WHERE CASE WHEN p.pronamespace <> 'pg_catalog'::regnamespace THEN t.typtype IN ('c', 'd', 'p')
  ELSE p.prokind = 'f' AND t.typname IN ('record', 'any', 'anyelement', 'anynonarray', 'anycompatible', 'anycompatiblenonarray') END",
    ),
    no_creation: Some("SELECT 1 AS one WHERE has_schema_privilege(current_schema(), 'CREATE') IS NOT TRUE"),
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
    underlying: None,
    definitions: None,
    row_functions: None,
    no_creation: None,
};
