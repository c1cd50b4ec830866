//! Creates the tables, brings an earlier format up to date, and refuses a later one before anything is written.

use std::fs::DirBuilder;
use std::path::Path;

use serde::Deserialize;

use super::{PATIENCE, Unready};
use crate::call::Failure;
use crate::sources::sql::sqlite::Readers;
use crate::sources::sql::{Database, InternalQuery};

pub const FORMAT: u64 = 1 + UPGRADES.len() as u64;
/// Every store begins in format 1.
const TABLES: &str = include_str!("format_1.sql");
/// None may take longer with more rows, since the store is unavailable until they are done.
const UPGRADES: [&str; 2] = [include_str!("format_2.sql"), include_str!("format_3.sql")];
/// IF NOT EXISTS alone does not settle a race in PostgreSQL.
const TAKE_TURNS: &str = "SELECT pg_advisory_xact_lock(hashtext('routegate_format'))";

/// The account that serves may not be the one that upgrades, so a new table gets the journal's grants.
const COPY_GRANTS: &str = "
DO $$ DECLARE own record; BEGIN
  FOR own IN SELECT grantee, privilege_type FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
    WHERE oid = 'routegate_journal'::regclass
  LOOP
    EXECUTE format('GRANT %s ON routegate_meta TO %s', own.privilege_type,
      CASE own.grantee WHEN 0 THEN 'PUBLIC' ELSE own.grantee::regrole::text END);
  END LOOP;
END $$";

#[derive(Deserialize)]
struct Number {
    number: u64,
}

pub async fn prepare(database: &Database, folder: Option<&Path>) -> Result<(), Unready> {
    let unavailable = |failure: Failure| Unready::Unavailable(failure.for_operator());
    match (database, folder) {
        (Database::Sqlite(file), Some(folder)) => {
            create_folder(folder).map_err(|error| {
                Unready::Unavailable(format!("cannot create `{}`: {error}", folder.display()))
            })?;
            let tables = TABLES.replace("{counter}", "INTEGER PRIMARY KEY AUTOINCREMENT");
            let script = format!("{tables}; PRAGMA user_version = 1; PRAGMA journal_mode = WAL");
            file.create(&script, Readers::Owner)
                .map_err(Unready::Unavailable)?;
        }
        _ => create_on_postgres(database).await.map_err(unavailable)?,
    }
    let mut found = stored_format(database).await.map_err(unavailable)?;
    if (1..FORMAT).contains(&found) {
        // Of replicas that start together one upgrades, and the others fail on the columns that it has added.
        let upgraded = upgrade(database, found).await;
        found = stored_format(database).await.map_err(unavailable)?;
        if found < FORMAT {
            upgraded.map_err(|failure| Unready::Unavailable(failed_upgrade(found, &failure)))?;
        }
    }
    match found {
        FORMAT => Ok(()),
        ..FORMAT => Err(Unready::Unavailable(
            "it is not a database that routegate made".into(),
        )),
        newer => Err(Unready::NewerFormat(newer)),
    }
}

fn failed_upgrade(found: u64, failure: &Failure) -> String {
    format!(
        "it has format {found} and could not be upgraded: {}; run `routegate token list` once with an account that \
         may write the state's folder, or that owns its tables on PostgreSQL",
        failure.for_operator()
    )
}

pub async fn stored_format(database: &Database) -> Result<u64, Failure> {
    let query = match database {
        Database::Sqlite(_) => "SELECT user_version AS number FROM pragma_user_version",
        _ => "SELECT coalesce(max(version), 0) AS number FROM routegate_format",
    };
    number(database, query).await
}

async fn upgrade(database: &Database, from: u64) -> Result<(), Failure> {
    let steps = UPGRADES[from as usize - 1..].join(";");
    if let Database::Sqlite(_) = database {
        return run(
            database,
            &format!("{steps}; PRAGMA user_version = {FORMAT}"),
        )
        .await;
    }
    let script = format!(
        "{TAKE_TURNS}; {steps}; UPDATE routegate_format SET version = greatest(version, {FORMAT})"
    );
    database
        .change(
            script
                .split(';')
                .chain([COPY_GRANTS])
                .map(|text| InternalQuery::new(text, []))
                .collect(),
            PATIENCE,
        )
        .await
}

/// In one transaction.
async fn run(database: &Database, script: &str) -> Result<(), Failure> {
    database
        .change(
            script
                .split(';')
                .map(|statement| InternalQuery::new(statement, []))
                .collect(),
            PATIENCE,
        )
        .await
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

async fn create_on_postgres(database: &Database) -> Result<(), Failure> {
    let takes_any_text =
        "SELECT 1 AS number WHERE current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')";
    if number(database, takes_any_text).await? == 0 {
        return Err(Failure::internal(
            "it could not hold every caller's text; create it with ENCODING 'UTF8'",
        ));
    }
    if number(
        database,
        "SELECT count(to_regclass('routegate_format')) AS number",
    )
    .await?
        == 0
    {
        let tables = TABLES.replace(
            "{counter}",
            "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
        );
        let mark = "CREATE TABLE IF NOT EXISTS routegate_format AS SELECT 1 AS version";
        run(database, &format!("{TAKE_TURNS}; {tables}; {mark}")).await?;
    }
    Ok(())
}

async fn number(database: &Database, query: &str) -> Result<u64, Failure> {
    let rows: Vec<Number> = database
        .select(InternalQuery::new(query, []), PATIENCE)
        .await?;
    Ok(rows.first().map_or(0, |row| row.number))
}
