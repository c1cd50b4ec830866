//! A temporary copy of a file, for long work that is rolled back and must not keep writers out.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use tempfile::TempDir;

use super::{Database, copy};

const FILE_NAME: &str = "copy.db";

/// Dropping it deletes the copy.
pub struct PrivateCopy {
    pub database: Arc<Database>,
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
            let folder = builder.prefix("routegate-").tempdir().ok()?;
            let database = Arc::new(Database::new(&name, &file_in(&folder), 1));
            copy(&path, &file_in(&folder)).ok()?;
            Some(Self { database, folder })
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
