//! `import database` writes reading tools for every table and view, or a `data` section for them.

mod columns;
mod details;
mod objects;
mod tools;

use std::collections::HashMap;
use std::path::Path;

use serde_json::json;
use url::Url;

use self::details::Details;
use super::draft::Draft;
use super::{names, secrets};
use crate::call::Failure;
use crate::diagnostic::quoted_list;
use crate::dialect::OWN_NAME;
use crate::dialect::{Dialect, Engine, Location, Reference, Table};
use crate::plan::VERSIONS_TABLE;
use crate::sources::BACKGROUND;
use crate::sources::sql::Database;
use crate::sources::sql::schema;

const SOURCE: &str = "db";
const PASSWORD: &str = "${DATABASE_PASSWORD:-}";
/// Leaves room in a tool's code for `list_`.
const MAX_SLUG_LENGTH: usize = 59;

pub fn draft(address: &str, as_objects: bool) -> Result<Draft, String> {
    let Some(engine) = engine_at(address) else {
        return Err("give the path of a SQLite file, or a postgres:// or mysql:// URL".into());
    };
    let dialect = engine.dialect();
    let data_dialect = dialect.data();
    if as_objects && data_dialect.is_none() {
        return Err(
            "`--data` works on SQLite and PostgreSQL; without it, each table gets reading tools"
                .into(),
        );
    }
    let unreadable = |cause| format!("cannot read the database: {cause}");
    let database = Database::new(SOURCE, engine, address, Path::new("")).map_err(unreadable)?;
    let mut draft = Draft::default();
    let written = written_address(dialect, address, &mut draft).map_err(unreadable)?;
    draft
        .sources
        .insert(SOURCE.into(), json!({ dialect.key(): written }));

    let read = BACKGROUND.block_on(async {
        let tables = readable_tables(&database, &mut draft).await?;
        if let Some(dialect) = data_dialect.filter(|_| as_objects) {
            let references = schema::references(&database, dialect).await?;
            add_objects(tables, &references, &mut draft);
        } else {
            let details = details::read(&database, &tables).await?;
            add_tools(&tables, details, dialect, &mut draft);
        }
        Ok(())
    });
    database.close();
    read.map_err(|failure: Failure| unreadable(failure.for_operator()))?;
    Ok(draft)
}

fn add_tools(
    tables: &[Table],
    mut details: HashMap<String, Details>,
    dialect: &dyn Dialect,
    draft: &mut Draft,
) {
    let wanted: Vec<_> = tables
        .iter()
        .map(|table| (names::snake_case(&table.title()), table.title()))
        .collect();
    for (table, slug) in tables
        .iter()
        .zip(names::unique_codes(&wanted, MAX_SLUG_LENGTH))
    {
        note_secrets(table, "left out", draft);
        let details = details.remove(&table.id).unwrap_or_default();
        let shown = columns::shown(table, &details, dialect.import());
        if !shown.columns.is_empty() {
            tools::add(&shown, &details, &slug, dialect.import(), draft);
        }
    }
}

fn add_objects(mut tables: Vec<Table>, references: &[Reference], draft: &mut Draft) {
    tables.retain(|table| {
        let secret_key = secrets::of(table).find(|column| column.key > 0);
        if let Some(column) = secret_key {
            let reason = format!("its key `{}` looks like a secret", column.name);
            draft.skip(&format!("`{}`", table.title()), &reason);
        } else {
            note_secrets(table, "hidden", draft);
        }
        secret_key.is_none()
    });
    draft.objects = objects::guess(&tables, references);
    draft.note(
        "the kinds of objects are guesses, and every column outside `hide` is shown: \
         review them, and add `hide`, `scope` and `write`",
    );
}

fn note_secrets(table: &Table, outcome: &str, draft: &mut Draft) {
    let names: Vec<_> = secrets::of(table)
        .map(|column| column.name.as_str())
        .collect();
    if !names.is_empty() {
        draft.note(&format!(
            "what looks like a secret in `{}` is {outcome}: {}",
            table.title(),
            quoted_list(names)
        ));
    }
}

/// The engine that a path or a URL is for. Returns `None` if no engine has the URL's scheme.
fn engine_at(address: &str) -> Option<Engine> {
    let Some((scheme, _)) = address.split_once("://") else {
        return Some(Engine::EMBEDDED);
    };
    Engine::ALL
        .into_iter()
        .find(|engine| match engine.dialect().location() {
            Location::File => false,
            Location::Server { url_schemes } => url_schemes.contains(&scheme),
        })
}

async fn readable_tables(database: &Database, draft: &mut Draft) -> Result<Vec<Table>, Failure> {
    let mut tables = schema::tables(database).await?;
    // These tables store rows in full, including hidden columns.
    tables.retain(|table| table.name != VERSIONS_TABLE && !table.name.starts_with(OWN_NAME));
    let are_described = schema::describe(database, &mut tables).await.is_ok();
    let mut readable = Vec::new();
    for mut table in tables {
        // One broken view fails the query for all tables, so each is then described separately.
        let described = if are_described {
            Ok(())
        } else {
            schema::describe(database, std::slice::from_mut(&mut table)).await
        };
        match described {
            Ok(()) if !table.columns.is_empty() => readable.push(table),
            Ok(()) => draft.skip(
                &format!("`{}`", table.title()),
                "none of its columns can be read",
            ),
            Err(failure) => draft.skip(&format!("`{}`", table.title()), &failure.for_operator()),
        }
    }
    Ok(readable)
}

/// Returns the address to write in the map, which works from any folder and contains no password.
/// It also sets the project's name.
fn written_address(
    dialect: &dyn Dialect,
    address: &str,
    draft: &mut Draft,
) -> Result<String, String> {
    if dialect.location().is_file() {
        let path = std::fs::canonicalize(address).map_err(|error| error.to_string())?;
        draft.project = path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into();
        return Ok(path.to_string_lossy().into());
    }
    const PLACEHOLDER: &str = "routegate-password";
    let mut url = Url::parse(address).map_err(|error| format!("its URL is malformed: {error}"))?;
    draft.project = url.path().trim_start_matches('/').into();
    if url.password().is_some() {
        let _ = url.set_password(Some(PLACEHOLDER));
    }
    let hide = |pair: &str| {
        if pair.starts_with("password=") {
            format!("password={PLACEHOLDER}")
        } else {
            pair.into()
        }
    };
    url.set_query(
        url.query()
            .map(|query| query.split('&').map(hide).collect::<Vec<_>>().join("&"))
            .as_deref(),
    );
    if url.as_str().contains(PLACEHOLDER) {
        draft.note("the map reads the password from DATABASE_PASSWORD");
    }
    Ok(url.as_str().replace(PLACEHOLDER, PASSWORD))
}
