//! Creates the tables, and refuses a format from a later version before anything is written.

use std::fs::DirBuilder;
use std::path::Path;

use serde::Deserialize;

use super::{PATIENCE, Unready};
use crate::backends::sqlite::Readers;
use crate::backends::{Database, Plain};
use crate::call::Failure;

pub const FORMAT: u64 = 1;
const TABLES: &str = include_str!("format_1.sql");

#[derive(Deserialize)]
struct Number {
    number: u64,
}

pub async fn prepare(database: &Database, folder: Option<&Path>) -> Result<(), Unready> {
    let found = match (database, folder) {
        (Database::Sqlite(file), Some(folder)) => {
            create_folder(folder)
                .map_err(|error| Unready::Unavailable(format!("cannot create `{}`: {error}", folder.display())))?;
            let tables = TABLES.replace("{counter}", "INTEGER PRIMARY KEY AUTOINCREMENT");
            let script = format!("{tables}; PRAGMA user_version = {FORMAT}; PRAGMA journal_mode = WAL");
            file.create(&script, Readers::Owner).map_err(Unready::Unavailable)?;
            number(database, "SELECT user_version AS number FROM pragma_user_version").await
        }
        _ => prepare_postgres(database).await,
    };
    match found.map_err(|failure| Unready::Unavailable(failure.for_operator()))? {
        FORMAT => Ok(()),
        0 => Err(Unready::Unavailable("it is not a database that routegate made".into())),
        newer => Err(Unready::NewerFormat(newer)),
    }
}

fn create_folder(folder: &Path) -> std::io::Result<()> {
    if folder.exists() {
        return Ok(());
    }
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    std::fs::write(folder.join(".gitignore"), "*\n")
}

async fn prepare_postgres(database: &Database) -> Result<u64, Failure> {
    let takes_any_text = "SELECT 1 AS number WHERE current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')";
    if number(database, takes_any_text).await? == 0 {
        return Err(Failure::internal("it could not hold every caller's text; create it with ENCODING 'UTF8'"));
    }
    if number(database, "SELECT count(to_regclass('routegate_format')) AS number").await? == 0 {
        // Replicas start together, and IF NOT EXISTS alone does not settle a race.
        let script = format!(
            "SELECT pg_advisory_xact_lock(hashtext('routegate_format')); {};
            CREATE TABLE IF NOT EXISTS routegate_format AS SELECT {FORMAT} AS version",
            TABLES.replace("{counter}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY")
        );
        database.change(script.split(';').map(|statement| Plain::new(statement, [])).collect(), PATIENCE).await?;
    }
    number(database, "SELECT coalesce(max(version), 0) AS number FROM routegate_format").await
}

async fn number(database: &Database, query: &str) -> Result<u64, Failure> {
    let rows: Vec<Number> = database.select(Plain::new(query, []), PATIENCE).await?;
    Ok(rows.first().map_or(0, |row| row.number))
}
