//! Makes a missing database from its `init` script.

use std::error::Error;
use std::io::ErrorKind;
use std::path::Path;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::backends::trouble::Trouble;

/// Who may open a new file.
pub enum Readers {
    Owner,
    /// Whoever the umask allows.
    Usual,
}

/// The file appears whole or not at all, so a script that fails is run again next time.
pub fn if_missing(path: &Path, script: &str, readers: Readers) -> Result<(), String> {
    if path.exists() { Ok(()) } else { create(path, script, readers).map_err(|error| error.to_string()) }
}

fn create(path: &Path, script: &str, readers: Readers) -> Result<(), Box<dyn Error>> {
    let folder = path.parent().ok_or("the path names no file")?;
    std::fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(".routegate-init-");
    let draft = match readers {
        Readers::Owner => builder.tempfile_in(folder)?,
        Readers::Usual => builder.make_in(folder, |path| std::fs::File::create_new(path))?,
    };
    let draft = draft.into_temp_path();
    fill(&draft, script).map_err(|trouble| trouble.to_string())?;
    std::fs::File::options().write(true).open(&draft)?.sync_all()?;
    match draft.persist_noclobber(path) {
        // Another gateway has just made it.
        Err(refused) if refused.error.kind() == ErrorKind::AlreadyExists => Ok(()),
        done => Ok(done?),
    }
}

fn fill(path: &Path, script: &str) -> Result<(), Trouble> {
    let connection = Connection::open(path)?;
    // As in the sqlite3 shell, whose dumps insert rows in any order.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, false)?;
    connection.pragma_update(None, "synchronous", "off")?;
    connection.execute_batch(script)?;
    if connection.is_autocommit() { Ok(()) } else { Err(Trouble::Statement("its BEGIN has no COMMIT".into())) }
}
