//! The files of a SQLite state: whether they are still the same, and how much they can grow.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use crate::call::Failure;

pub const FILE: &str = "state.db";
const LOG: &str = "state.db-wal";
const RESERVE: &str = "state.db-reserve";

pub struct StateFile {
    pub folder: PathBuf,
    path: PathBuf,
    /// The file that this process has opened.
    identity: OnceLock<Identity>,
}

/// A new file may get the number of a deleted one, but not its time of creation.
type Identity = (file_id::FileId, Option<SystemTime>);

/// The sizes are in bytes.
pub struct Space {
    /// How much the database can still grow.
    pub available: u64,
    /// The size of the disk.
    pub total: u64,
}

impl StateFile {
    pub fn in_folder(folder: &Path) -> Self {
        Self {
            folder: folder.into(),
            path: folder.join(FILE),
            identity: OnceLock::new(),
        }
    }

    pub fn remember(&self) {
        if let Ok(identity) = self.identify() {
            self.identity.get_or_init(|| identity);
        }
    }

    /// Fails if the file is not the one that was remembered. SQLite would apply the old file's log
    /// to a new file, and the process still has the old file's keys.
    pub fn verify(&self) -> Result<(), String> {
        let Some(remembered) = self.identity.get() else {
            return Ok(());
        };
        let path = self.path.display();
        match self.identify() {
            Ok(identity) if identity == *remembered => Ok(()),
            Ok(_) => Err(format!(
                "`{path}` was replaced while it was in use; stop the gateway, delete a `{LOG}` \
                 that the earlier file has left, and start the gateway again"
            )),
            Err(error) => Err(format!("cannot open `{path}`: {error}")),
        }
    }

    fn identify(&self) -> io::Result<Identity> {
        let created = self.path.metadata()?.created().ok();
        Ok((file_id::get_file_id(&self.path)?, created))
    }

    pub fn log_bytes(&self) -> u64 {
        size_of_file(&self.folder.join(LOG))
    }

    /// Returns `None` if the system does not tell.
    #[cfg(unix)]
    pub fn space(&self) -> Option<Space> {
        use rustix::process::{Resource, getrlimit};
        let disk = rustix::fs::statvfs(&self.folder).ok()?;
        let bytes = |blocks: u64| blocks.saturating_mul(disk.f_frsize);
        // A limit on the size of a file acts as a disk of that size.
        let limit = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
        let below_limit = limit.saturating_sub(size_of_file(&self.path));
        // Some virtual file systems report no blocks at all.
        (disk.f_blocks > 0).then(|| Space {
            available: bytes(disk.f_bavail).min(below_limit),
            total: bytes(disk.f_blocks).min(limit),
        })
    }

    #[cfg(not(unix))]
    pub fn space(&self) -> Option<Space> {
        None
    }

    /// Makes the file that holds space back at least this large.
    pub fn reserve(&self, bytes: u64) -> io::Result<()> {
        let path = self.folder.join(RESERVE);
        let missing = bytes.saturating_sub(size_of_file(&path));
        if missing > 0 {
            let mut file = File::options().create(true).append(true).open(path)?;
            io::copy(&mut io::repeat(0).take(missing), &mut file)?;
        }
        Ok(())
    }

    pub fn release_reserve(&self) {
        // It may be gone already.
        let _ = fs::remove_file(self.folder.join(RESERVE));
    }
}

/// Returns the cause of a failure for the operator. SQLite's messages, such as the one about a
/// corrupt database, do not name the file.
pub fn cause_of(failure: &Failure, folder: Option<&Path>) -> String {
    let cause = failure.for_operator();
    match folder {
        Some(folder) if !cause.contains(FILE) => {
            format!("{cause} (`{}`)", folder.join(FILE).display())
        }
        _ => cause,
    }
}

fn size_of_file(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}
