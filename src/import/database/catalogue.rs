//! Asks a database what tables it has.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::backends::{BACKGROUND, Database, Plain};
use crate::import::draft::Draft;
use crate::plan::Engine;

const SQLITE_TABLES: &str = r"
SELECT name FROM pragma_table_list
WHERE schema = 'main' AND type <> 'shadow' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name";

const POSTGRES_COLUMNS: &str = r"
SELECT nullif(n.nspname, 'public') AS schema, c.relname AS table, obj_description(c.oid, 'pg_class') AS table_comment,
  a.attname AS name, col_description(c.oid, a.attnum) AS comment,
  CASE WHEN t.typtype = 'e' THEN 'enum' WHEN t.typcategory = 'S' THEN 'text' ELSE format_type(t.oid, NULL) END AS declared,
  coalesce((SELECT array_position(conkey, a.attnum) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'), 0) AS key
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
JOIN pg_type own ON own.oid = a.atttypid
JOIN pg_type t ON t.oid = CASE own.typtype WHEN 'd' THEN own.typbasetype ELSE own.oid END
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND n.nspname <> 'information_schema' AND n.nspname NOT LIKE 'pg\_%'
  AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
ORDER BY n.nspname, c.relname, a.attnum";

const MYSQL_COLUMNS: &str = "
SELECT concat(c.table_name) AS `table`, concat(c.column_name) AS name, convert(c.column_comment USING utf8mb4) AS comment,
  convert(c.column_type USING utf8mb4) AS declared, coalesce(k.ordinal_position, 0) AS `key`
FROM information_schema.columns c
LEFT JOIN information_schema.key_column_usage k ON k.table_schema = database() AND k.constraint_name = 'PRIMARY'
  AND cast(k.table_name AS binary) = cast(c.table_name AS binary) AND k.column_name = c.column_name
WHERE c.table_schema = database() AND c.privileges LIKE '%select%'
ORDER BY cast(c.table_name AS binary), c.ordinal_position";

const MYSQL_TABLES: &str =
    "SELECT concat(table_name) AS name FROM information_schema.tables WHERE table_schema = database()";

#[derive(Deserialize)]
struct Named {
    name: String,
}

pub struct Table {
    /// Never empty. Each also names the table.
    pub columns: Vec<Column>,
}

#[derive(Clone, Deserialize)]
pub struct Column {
    /// Only outside PostgreSQL's `public`.
    pub schema: Option<String>,
    pub table: String,
    pub table_comment: Option<String>,
    pub name: String,
    pub comment: Option<String>,
    pub declared: String,
    /// Its place in the primary key, from 1.
    pub key: u32,
}

impl Table {
    pub fn title(&self) -> String {
        let Column { schema, table, .. } = &self.columns[0];
        schema.as_ref().map_or(table.clone(), |schema| format!("{schema}.{table}"))
    }
}

pub fn tables(database: &Database, engine: Engine, draft: &mut Draft) -> Result<Vec<Table>, String> {
    let columns = match engine {
        Engine::Sqlite => sqlite_columns(database, draft)?,
        Engine::Postgres => rows(database, POSTGRES_COLUMNS)?,
        Engine::Mysql => {
            let columns: Vec<Column> = rows(database, MYSQL_COLUMNS)?;
            let unread = rows(database, MYSQL_TABLES)?
                .into_iter()
                .filter(|Named { name }| !columns.iter().any(|column| column.table == *name));
            unread.for_each(|Named { name }| draft.skip(&format!("`{name}`"), "none of its columns can be read"));
            columns
        }
    };
    let by_table = columns.chunk_by(|one, next| (&one.schema, &one.table) == (&next.schema, &next.table));
    Ok(by_table.map(|columns| Table { columns: columns.to_vec() }).collect())
}

/// Each table is asked by itself, because one broken view would fail a question about all.
fn sqlite_columns(database: &Database, draft: &mut Draft) -> Result<Vec<Column>, String> {
    let mut columns = Vec::new();
    for Named { name } in rows(database, SQLITE_TABLES)? {
        let literal = format!("'{}'", name.replace('\'', "''"));
        let list = format!("{literal} AS \"table\", name, type AS declared, pk AS key");
        match rows(database, &format!("SELECT {list} FROM pragma_table_xinfo({literal}) WHERE hidden <> 1")) {
            Ok(own) => columns.extend(own),
            Err(cause) => draft.skip(&format!("`{name}`"), &cause),
        }
    }
    Ok(columns)
}

fn rows<T: DeserializeOwned>(database: &Database, query: &str) -> Result<Vec<T>, String> {
    let rows = BACKGROUND.block_on(database.select(Plain::new(query, []), Duration::from_secs(120)));
    rows.map_err(|failure| failure.for_operator())
}
