//! `import database`: reading tools for every table and view.

mod catalogue;
mod tools;

use std::path::Path;

use serde_json::json;
use url::Url;

use super::draft::Draft;
use super::names;
use crate::backends::Database;
use crate::plan::Engine;

const SOURCE: &str = "db";
const PASSWORD: &str = "${DATABASE_PASSWORD:-}";
/// Leaves room in a tool's code for `list_`.
const LONGEST_SLUG: usize = 59;

pub fn draft(address: &str) -> Result<Draft, String> {
    let engine = match address.split_once("://") {
        None => Engine::Sqlite,
        Some(("postgres" | "postgresql", _)) => Engine::Postgres,
        Some(("mysql" | "mariadb", _)) => Engine::Mysql,
        Some(_) => return Err("give the path of a SQLite file, or a postgres:// or mysql:// URL".into()),
    };
    let unreadable = |cause| format!("cannot read the database: {cause}");
    let database = Database::new(SOURCE, engine, address, Path::new("")).map_err(unreadable)?;
    let mut draft = Draft::default();
    let written = written_address(engine, address, &mut draft).map_err(unreadable)?;
    draft.sources.insert(SOURCE.into(), json!({ engine.key(): written }));

    let tables = catalogue::tables(&database, engine, &mut draft);
    database.close();
    let tables = tables.map_err(unreadable)?;
    let wanted: Vec<_> = tables.iter().map(|table| (names::snake(&table.title()), table.title())).collect();
    for (table, slug) in tables.iter().zip(names::distinct(&wanted, LONGEST_SLUG)) {
        tools::add(table, &slug, engine, &mut draft);
    }
    Ok(draft)
}

/// The address as the map has it, which works from any folder and holds no password. Names the project too.
fn written_address(engine: Engine, address: &str, draft: &mut Draft) -> Result<String, String> {
    if engine == Engine::Sqlite {
        let path = std::fs::canonicalize(address).map_err(|error| error.to_string())?;
        draft.project = path.file_stem().unwrap_or_default().to_string_lossy().into();
        return Ok(path.to_string_lossy().into());
    }
    const STAND_IN: &str = "routegate-password";
    let mut url = Url::parse(address).map_err(|error| format!("its URL is malformed: {error}"))?;
    draft.project = url.path().trim_start_matches('/').into();
    if url.password().is_some() {
        let _ = url.set_password(Some(STAND_IN));
    }
    let hide = |pair: &str| if pair.starts_with("password=") { format!("password={STAND_IN}") } else { pair.into() };
    url.set_query(url.query().map(|query| query.split('&').map(hide).collect::<Vec<_>>().join("&")).as_deref());
    if url.as_str().contains(STAND_IN) {
        draft.note("the map reads the password from DATABASE_PASSWORD");
    }
    Ok(url.as_str().replace(STAND_IN, PASSWORD))
}
