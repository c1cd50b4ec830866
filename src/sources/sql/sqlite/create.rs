//! Makes a database: a missing one from its `init` script, or a throwaway one for a test.

use std::error::Error;
use std::io::ErrorKind;
use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::limits::Limit;
use rusqlite::{Connection, OpenFlags};

use crate::sources::sql::error::DriverError;

/// Who may open a new file.
pub enum Readers {
    Owner,
    /// Whoever the umask allows.
    Usual,
}

/// The file appears whole or not at all, so a script that fails is run again next time.
pub fn if_missing(path: &Path, script: &str, readers: Readers) -> Result<(), String> {
    if path.exists() {
        Ok(())
    } else {
        create(path, script, readers).map_err(|error| error.to_string())
    }
}

/// For a throwaway file. The script cannot attach another, so it reaches no real data.
pub fn run_script(path: &Path, script: &str) -> Result<(), String> {
    let run = || {
        let connection = Connection::open(path)?;
        connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
        fill(&connection, script)
    };
    run().map_err(|error| error.to_string())
}

/// Takes in what the write-ahead log holds, as copying the file would not.
pub fn copy(from: &Path, to: &Path) -> Result<(), String> {
    let source = Connection::open_with_flags(from, OpenFlags::SQLITE_OPEN_READ_ONLY);
    source
        .and_then(|source| source.execute("VACUUM INTO ?", [to.to_string_lossy()]))
        .map(drop)
        .map_err(|error| error.to_string())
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
    fill(&Connection::open(&draft)?, script).map_err(|error| error.to_string())?;
    std::fs::File::options()
        .write(true)
        .open(&draft)?
        .sync_all()?;
    match draft.persist_noclobber(path) {
        // Another gateway has just made it.
        Err(refused) if refused.error.kind() == ErrorKind::AlreadyExists => Ok(()),
        done => Ok(done?),
    }
}

fn fill(connection: &Connection, script: &str) -> Result<(), DriverError> {
    // As in the sqlite3 shell, whose dumps insert rows in any order.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, false)?;
    connection.pragma_update(None, "synchronous", "off")?;
    connection.execute_batch(script)?;
    if connection.is_autocommit() {
        Ok(())
    } else {
        Err(DriverError::Statement("its BEGIN has no COMMIT".into()))
    }
}
