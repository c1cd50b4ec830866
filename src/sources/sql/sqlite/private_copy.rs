//! A temporary copy of a file, for long work that is rolled back and must not keep writers out.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::{Database, copy};

const FILE_NAME: &str = "copy.db";
const FOLDER_PREFIX: &str = "routegate-copy-";
/// The owner of a copy keeps this file locked, and the system unlocks it however the owner ends.
const LOCK_NAME: &str = "lock";

/// Dropping it deletes the copy.
pub struct PrivateCopy {
    pub database: Arc<Database>,
    _lock: File,
    folder: TempDir,
}

impl PrivateCopy {
    /// Returns `None` if the file is larger than `max_bytes`, or if it cannot be copied.
    pub async fn of(original: &Database, max_bytes: u64) -> Option<Self> {
        let (name, path) = (original.name.clone(), original.path.clone());
        let make = move || {
            path.metadata().ok().filter(|it| it.len() <= max_bytes)?;
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            let folder = builder.prefix(FOLDER_PREFIX).tempdir().ok()?;
            let lock = lock(folder.path()).ok()?;
            let _ = remove_abandoned_copies(folder.path());
            let database = Arc::new(Database::new(&name, &file_in(&folder), 1));
            copy(&path, &file_in(&folder)).ok()?;
            Some(Self {
                database,
                _lock: lock,
                folder,
            })
        };
        tokio::task::spawn_blocking(make).await.ok()?
    }
}

impl Drop for PrivateCopy {
    fn drop(&mut self) {
        self.database.close();
        // The driver keeps a descriptor of a deleted file for a while, and with it the file's space.
        let _ = File::create(file_in(&self.folder));
    }
}

fn file_in(folder: &TempDir) -> PathBuf {
    folder.path().join(FILE_NAME)
}

fn lock(folder: &Path) -> io::Result<File> {
    let mut file = File::create_new(folder.join(LOCK_NAME))?;
    file.lock()?;
    // An empty file tells others that its owner is only about to lock it.
    file.write_all(b"locked")?;
    Ok(file)
}

/// Removes the copies that killed processes of this account have left beside `own`.
fn remove_abandoned_copies(own: &Path) -> io::Result<()> {
    for entry in fs::read_dir(own.parent().unwrap_or(own))?.flatten() {
        let folder = entry.path();
        if entry
            .file_name()
            .to_string_lossy()
            .starts_with(FOLDER_PREFIX)
            && folder != own
            && is_abandoned(&folder, own).unwrap_or(false)
        {
            let _ = fs::remove_dir_all(folder);
        }
    }
    Ok(())
}

fn is_abandoned(folder: &Path, own: &Path) -> io::Result<bool> {
    let metadata = folder.symlink_metadata()?;
    if !metadata.is_dir() || owner(&metadata) != owner(&own.metadata()?) {
        return Ok(false);
    }
    let file = File::open(folder.join(LOCK_NAME))?;
    Ok(file.metadata()?.len() > 0 && file.try_lock().is_ok())
}

#[cfg(unix)]
fn owner(metadata: &fs::Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::uid(metadata)
}

/// Here each account has a temporary folder of its own.
#[cfg(not(unix))]
fn owner(_: &fs::Metadata) -> u32 {
    0
}
