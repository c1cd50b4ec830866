//! Creates a database file: a missing one from its `init` script, or a temporary one for a test.

use std::error::Error;
use std::io::ErrorKind;
use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::limits::Limit;
use rusqlite::{Connection, OpenFlags};

use super::functions;
use crate::sources::sql::error::DriverError;

/// Who may open a new file.
pub enum Readers {
    Owner,
    /// Every account that the umask allows.
    Umask,
}

/// The file appears complete or not at all, so a script that fails is run again next time.
pub fn if_missing(path: &Path, script: &str, readers: Readers) -> Result<(), String> {
    // These are looked at first, because another process may be creating the file just now.
    let leftovers = leftovers(path);
    if path.exists() {
        return Ok(());
    }
    if !leftovers.is_empty() {
        return Err(format!(
            "`{}` is missing, and what it has left would corrupt a new database; \
             put the file back, or delete {} to start with a new one",
            path.display(),
            leftovers.join(" and ")
        ));
    }
    create(path, script, readers).map_err(|error| error.to_string())
}

/// Returns the quoted names of the files that SQLite would apply to any database at `path`.
fn leftovers(path: &Path) -> Vec<String> {
    let existing = |end: &str| {
        let mut name = path.as_os_str().to_owned();
        name.push(end);
        let file = Path::new(&name);
        file.exists().then(|| format!("`{}`", file.display()))
    };
    ["-wal", "-shm", "-journal"]
        .into_iter()
        .filter_map(existing)
        .collect()
}

/// Runs a script on a temporary file. The script cannot attach another file, so it reaches no real
/// data.
pub fn run_script(path: &Path, script: &str) -> Result<(), String> {
    let run = || {
        let connection = Connection::open(path)?;
        connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
        fill(&connection, script)
    };
    run().map_err(|error| error.to_string())
}

/// Copies a database, including its write-ahead log, which a copy of the file would miss.
pub fn copy(from: &Path, to: &Path) -> Result<(), String> {
    let run = || {
        let source = Connection::open_with_flags(from, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        // The copy's indexes are built again, and an index may be on a function's result.
        functions::add(&source)?;
        source.execute("VACUUM INTO ?", [to.to_string_lossy()])
    };
    run().map(drop).map_err(|error| error.to_string())
}

fn create(path: &Path, script: &str, readers: Readers) -> Result<(), Box<dyn Error>> {
    let folder = path.parent().ok_or("the path names no file")?;
    std::fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(".routegate-init-");
    let draft = match readers {
        Readers::Owner => builder.tempfile_in(folder)?,
        Readers::Umask => builder.make_in(folder, |path| std::fs::File::create_new(path))?,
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
    // Foreign keys are off, as in the sqlite3 shell, whose dumps insert rows in any order.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, false)?;
    connection.pragma_update(None, "synchronous", "off")?;
    functions::add(connection)?;
    connection.execute_batch(script)?;
    if connection.is_autocommit() {
        Ok(())
    } else {
        Err(DriverError::Statement("its BEGIN has no COMMIT".into()))
    }
}
