//! Creates the state's tables and upgrades an earlier format. It refuses a later format before
//! anything is written.

use std::fs::DirBuilder;
use std::path::Path;

use serde::Deserialize;

use super::file::cause_of;
use super::{PrepareError, TIMEOUT};
use crate::call::Failure;
use crate::dialect::{StoreDialect, StoreSetup};
use crate::sources::sql::{Database, InternalQuery, Readers};

pub const FORMAT: u64 = 1 + UPGRADES.len() as u64;
/// Everything but `oauth`, `odata`, `approve`, `undo` and `sign_in` works in this format, so a state that cannot
/// be upgraded from it is used as it is.
pub const BASIC_FORMAT: u64 = 3;
pub const FORMAT_WITH_OAUTH: u64 = 4;
pub const FORMAT_WITH_HISTORY: u64 = 5;
pub const FORMAT_WITH_REQUESTS: u64 = 6;
pub const FORMAT_WITH_GRANTS: u64 = 7;
/// Every store begins in format 1.
const TABLES: &str = include_str!("format_1.sql");
/// No upgrade may take longer with more rows, because the store is unavailable until all are done.
const UPGRADES: [&str; 6] = [
    include_str!("format_2.sql"),
    include_str!("format_3.sql"),
    include_str!("format_4.sql"),
    include_str!("format_5.sql"),
    include_str!("format_6.sql"),
    include_str!("format_7.sql"),
];

#[derive(Deserialize)]
struct Number {
    number: u64,
}

/// An upgrade that fails is an error only if it leaves the state before the format `needed`.
pub async fn prepare(
    database: &Database,
    dialect: &dyn StoreDialect,
    folder: Option<&Path>,
    needed: u64,
) -> Result<(), PrepareError> {
    let unavailable = |failure: Failure| PrepareError::Unavailable(cause_of(&failure, folder));
    if let Some(folder) = folder {
        create_folder(folder).map_err(|error| {
            PrepareError::Unavailable(format!("cannot create `{}`: {error}", folder.display()))
        })?;
    }
    create_tables(database, dialect)
        .await
        .map_err(PrepareError::Unavailable)?;
    let mut found = stored_format(database, dialect)
        .await
        .map_err(unavailable)?;
    if (1..FORMAT).contains(&found) {
        // If replicas start together, one upgrades, and the others fail on the columns that it has
        // added.
        let upgraded = upgrade(database, dialect, found).await;
        found = stored_format(database, dialect)
            .await
            .map_err(unavailable)?;
        if found < needed {
            upgraded
                .map_err(|failure| PrepareError::Unavailable(failed_upgrade(found, &failure)))?;
        }
    }
    if found < needed {
        let cause = "it is not a database that routegate made";
        return Err(PrepareError::Unavailable(cause.into()));
    }
    if found > FORMAT {
        return Err(PrepareError::NewerFormat(found));
    }
    Ok(())
}

fn failed_upgrade(found: u64, failure: &Failure) -> String {
    format!(
        "it has format {found} and could not be upgraded: {}; run `routegate token list` once with an account that \
         may write the state's folder, or that owns its tables on PostgreSQL",
        failure.for_operator()
    )
}

pub async fn stored_format(
    database: &Database,
    dialect: &dyn StoreDialect,
) -> Result<u64, Failure> {
    number(database, dialect.format_query()).await
}

async fn upgrade(
    database: &Database,
    dialect: &dyn StoreDialect,
    from: u64,
) -> Result<(), Failure> {
    let steps = UPGRADES[from as usize - 1..].join(";");
    let statements = dialect.upgrade_statements(&steps, FORMAT);
    run(database, statements.iter().map(String::as_str)).await
}

/// Runs the statements in one transaction.
async fn run(database: &Database, statements: impl Iterator<Item = &str>) -> Result<(), Failure> {
    let queries = statements
        .map(|text| InternalQuery::new(text, []))
        .collect();
    database.change(queries, TIMEOUT).await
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

/// Creates the tables of format 1 if they are missing. The error is for the operator.
async fn create_tables(database: &Database, dialect: &dyn StoreDialect) -> Result<(), String> {
    let tables = TABLES.replace("{counter}", dialect.counter_column());
    match dialect.setup(&tables) {
        StoreSetup::File { script } => database.create_if_missing(&script, Readers::Owner),
        StoreSetup::Server {
            accepts_any_text_query,
            encoding_error,
            exists_query,
            script,
        } => {
            let creating = async {
                if number(database, accepts_any_text_query).await? == 0 {
                    return Err(Failure::internal(encoding_error));
                }
                if number(database, exists_query).await? == 0 {
                    run(database, script.split(';')).await?;
                }
                Ok(())
            };
            creating.await.map_err(|failure| failure.for_operator())
        }
    }
}

async fn number(database: &Database, query: &str) -> Result<u64, Failure> {
    let rows: Vec<Number> = database
        .select(InternalQuery::new(query, []), TIMEOUT)
        .await?;
    Ok(rows.first().map_or(0, |row| row.number))
}
