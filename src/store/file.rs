//! The files of a SQLite state: whether they are still the same, and how much they can grow.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use parking_lot::Mutex;

use crate::call::Failure;

pub const FILE: &str = "state.db";
const LOG: &str = "state.db-wal";
const LOG_INDEX: &str = "state.db-shm";
/// Closing a database removes its log, so this file makes the next start check it again.
const DAMAGE_MARK: &str = "state.db-damaged";
const RESERVE: &str = "state.db-reserve";

pub struct StateFile {
    pub folder: PathBuf,
    path: PathBuf,
    /// The files that this process uses.
    known: Mutex<Option<Known>>,
}

struct Known {
    database: Identity,
    /// The log and its index.
    companions: [Option<Identity>; 2],
    /// The largest size that the database has had.
    bytes: u64,
    /// A database that was examined and must not be used, and the reason.
    refused: Option<(Identity, String)>,
}

/// What has become of the files that the process uses.
#[derive(PartialEq)]
pub enum Files {
    Same,
    /// They were replaced together, or the database has shrunk, as when another is copied over it.
    Changed,
}

/// The sizes and times of the database and its log. They differ while the files are being copied.
pub type Fingerprint = [Option<(u64, Option<SystemTime>)>; 2];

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
            known: Mutex::default(),
        }
    }

    /// Takes the present files as the ones in use. Call it while a connection is open.
    pub fn remember(&self) {
        *self.known.lock() = self.present();
    }

    pub fn remember_once(&self) {
        let mut known = self.known.lock();
        *known = known.take().or_else(|| self.present());
    }

    /// Makes [`Self::verify`] fail for the present database. Returns the whole message.
    pub fn refuse(&self, reason: &str) -> String {
        let message = format!("`{}` {reason}", self.path.display());
        self.remember_once();
        if let Some(known) = &mut *self.known.lock() {
            known.refused = identify(&self.path).ok().map(|it| (it, message.clone()));
        }
        message
    }

    /// Fails if the database cannot be used safely. When it is replaced without its log, SQLite
    /// would apply the earlier file's log to it.
    pub fn verify(&self) -> Result<Files, String> {
        let mut known = self.known.lock();
        let Some(known) = &mut *known else {
            return Ok(Files::Same);
        };
        let path = self.path.display();
        let database =
            identify(&self.path).map_err(|error| format!("cannot open `{path}`: {error}"))?;
        if let Some((_, message)) = known.refused.as_ref().filter(|it| it.0 == database) {
            return Err(message.clone());
        }
        if database == known.database {
            let bytes = size_of_file(&self.path);
            if bytes < known.bytes {
                return Ok(Files::Changed);
            }
            known.bytes = bytes;
            return Ok(Files::Same);
        }
        let is_left = |it: &Option<Identity>| it.is_some() && known.companions.contains(it);
        if self.companions().iter().any(is_left) {
            return Err(format!(
                "`{path}` was replaced while it was in use; restart the gateway"
            ));
        }
        Ok(Files::Changed)
    }

    fn present(&self) -> Option<Known> {
        Some(Known {
            database: identify(&self.path).ok()?,
            companions: self.companions(),
            bytes: size_of_file(&self.path),
            refused: None,
        })
    }

    fn companions(&self) -> [Option<Identity>; 2] {
        [LOG, LOG_INDEX].map(|name| identify(&self.folder.join(name)).ok())
    }

    pub fn fingerprint(&self) -> Fingerprint {
        // After a VACUUM, another process may go on writing to the same database without a pause.
        let known = self.known.lock().as_ref().map(|known| known.database);
        if known.is_some() && known == identify(&self.path).ok() {
            return [Some((size_of_file(&self.path), None)), None];
        }
        [FILE, LOG].map(|name| {
            let file = self.folder.join(name).metadata().ok()?;
            Some((file.len(), file.modified().ok()))
        })
    }

    pub fn may_be_damaged(&self) -> bool {
        self.log_bytes() > 0 || self.folder.join(DAMAGE_MARK).exists()
    }

    pub fn mark_damage(&self, is_damaged: bool) {
        let path = self.folder.join(DAMAGE_MARK);
        // Without the mark, only the next start's check is lost.
        let _ = match is_damaged {
            true => fs::write(path, ""),
            false => fs::remove_file(path),
        };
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

fn identify(path: &Path) -> io::Result<Identity> {
    let created = path.metadata()?.created().ok();
    Ok((file_id::get_file_id(path)?, created))
}

fn size_of_file(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}
