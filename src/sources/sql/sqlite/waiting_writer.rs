//! Notices that another process is waiting to write a file that is not in WAL mode.
//!
//! Such a writer locks one byte of the file, and waits for the readers to leave. SQLite looks at
//! that byte only when no other connection of the same process is reading. So reads that overlap
//! would keep the writer out for ever.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::process::{Flock, FlockOffsetType, FlockType, fcntl_getlk};

/// The position of SQLite's PENDING lock, which is a part of its file format.
const PENDING_BYTE: u64 = 0x4000_0000;

/// Closing any descriptor of a file releases all of the process's locks on that file, and SQLite's
/// among them. So each of these stays open until its file is deleted.
static OPEN_FILES: Mutex<Vec<Arc<File>>> = Mutex::new(Vec::new());

pub struct WaitingWriter(Arc<File>);

impl WaitingWriter {
    pub fn watch(path: &Path) -> io::Result<Self> {
        let wanted = path.metadata()?;
        let is_wanted = |file: &&Arc<File>| {
            file.metadata()
                .is_ok_and(|open| (open.dev(), open.ino()) == (wanted.dev(), wanted.ino()))
        };
        let mut files = OPEN_FILES.lock();
        files.retain(|file| file.metadata().is_ok_and(|open| open.nlink() > 0));
        if let Some(file) = files.iter().find(is_wanted) {
            return Ok(Self(file.clone()));
        }
        let file = Arc::new(File::open(path)?);
        files.push(file.clone());
        Ok(Self(file))
    }

    pub fn is_present(&self) -> bool {
        let reading = Flock {
            start: PENDING_BYTE,
            length: 1,
            pid: None,
            typ: FlockType::ReadLock,
            offset_type: FlockOffsetType::Set,
        };
        matches!(fcntl_getlk(&*self.0, &reading), Ok(Some(_)))
    }
}
