//! Reads the files of a map from disk, and remembers them so that a later change can be detected.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use bytes::Bytes;

use crate::map::Files;

const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_SECRET_BYTES: u64 = 64 << 10;

/// The files that one compilation has read.
///
/// Each file is read only once. So the compilation sees one version of it, and later checks for
/// changes compare with that same version.
#[derive(Clone, Default)]
pub struct Disk {
    /// This includes files that could not be read, because it is a change when such a file appears.
    files: HashMap<PathBuf, RememberedFile>,
    patterns: HashMap<(PathBuf, String), SharedResult<Vec<PathBuf>>>,
    last_read: Option<Instant>,
}

#[derive(Clone)]
struct RememberedFile {
    read: Reader,
    fingerprint: Option<Fingerprint>,
    contents: SharedResult<Bytes>,
}

type Reader = fn(&Path) -> io::Result<Bytes>;
/// An `io::Result` that can be cloned.
type SharedResult<T> = Result<T, Arc<io::Error>>;
/// A file's modification time, length and identity.
type Fingerprint = (SystemTime, u64, file_id::FileId);

impl Files for Disk {
    fn read(&mut self, path: &Path) -> io::Result<Bytes> {
        self.remember(path, read)
    }

    fn matching(&mut self, folder: &Path, pattern: &str) -> io::Result<Vec<PathBuf>> {
        let entry = self.patterns.entry((folder.to_owned(), pattern.to_owned()));
        clone_result(entry.or_insert_with(|| matching(folder, pattern).map_err(Arc::new)))
    }

    fn identity(&mut self, path: &Path) -> PathBuf {
        path.canonicalize().unwrap_or_else(|_| path.to_owned())
    }
}

impl Disk {
    /// Makes later reads of this path return `contents`, and leaves the file as it is.
    pub fn substitute(&mut self, path: &Path, contents: Bytes) {
        let file = RememberedFile {
            fingerprint: None,
            contents: Ok(contents),
            read,
        };
        self.files.insert(path.to_owned(), file);
    }

    /// Reads the file of a `${file:PATH}`.
    pub fn read_secret(&mut self, path: &Path) -> io::Result<Bytes> {
        self.remember(path, read_secret)
    }

    fn remember(&mut self, path: &Path, read: Reader) -> io::Result<Bytes> {
        let file = self.files.entry(path.to_owned()).or_insert_with(|| {
            let file = RememberedFile {
                read,
                fingerprint: fingerprint(path),
                contents: read(path).map_err(Arc::new),
            };
            self.last_read = Some(Instant::now());
            file
        });
        clone_result(&file.contents)
    }

    /// Returns whether compiling now would read anything different.
    pub fn has_changed(&mut self) -> bool {
        let differs = |(path, file): (&PathBuf, &mut RememberedFile)| {
            file.fingerprint = fingerprint(path);
            (file.read)(path).ok().as_ref() != file.contents.as_ref().ok()
        };
        self.files.iter_mut().any(differs) || self.listings_differ()
    }

    /// Checks for changes more cheaply than `has_changed`, without reading any file's contents.
    pub fn may_have_changed(&self) -> bool {
        self.files
            .iter()
            .any(|(path, file)| fingerprint(path) != file.fingerprint)
            || self.listings_differ()
    }

    /// Returns when the compilation read its last file.
    pub fn last_read(&self) -> Option<Instant> {
        self.last_read
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.keys().map(PathBuf::as_path)
    }

    /// Returns each glob pattern as a path whose last components contain wildcards.
    pub fn patterns(&self) -> impl Iterator<Item = PathBuf> {
        self.patterns
            .keys()
            .map(|(folder, pattern)| folder.join(pattern))
    }

    fn listings_differ(&self) -> bool {
        self.patterns.iter().any(|((folder, pattern), matched)| {
            matching(folder, pattern).ok().as_ref() != matched.as_ref().ok()
        })
    }
}

fn clone_result<T: Clone>(result: &SharedResult<T>) -> io::Result<T> {
    result
        .clone()
        .map_err(|error| io::Error::new(error.kind(), error))
}

/// Reads a whole file. Fails if it is larger than `MAX_FILE_BYTES`.
pub fn read(path: &Path) -> io::Result<Bytes> {
    let mut contents = Vec::new();
    File::open(path)?
        .take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut contents)?;
    if contents.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!(
            "it is larger than {} MiB",
            MAX_FILE_BYTES >> 20
        )));
    }
    Ok(contents.into())
}

/// Refuses a pipe or a device, because reading it could block and could not be repeated.
fn read_secret(path: &Path) -> io::Result<Bytes> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > MAX_SECRET_BYTES {
        return Err(io::Error::other(format!(
            "it is larger than {} KiB",
            MAX_SECRET_BYTES >> 10
        )));
    }
    read(path)
}

fn fingerprint(path: &Path) -> Option<Fingerprint> {
    let metadata = path.metadata().ok()?;
    Some((
        metadata.modified().ok()?,
        metadata.len(),
        file_id::get_file_id(path).ok()?,
    ))
}

fn matching(folder: &Path, pattern: &str) -> io::Result<Vec<PathBuf>> {
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    // Editors keep their lock and swap files under names that start with a dot.
    let options = glob::MatchOptions {
        require_literal_leading_dot: true,
        ..glob::MatchOptions::new()
    };
    let paths = glob::glob_with(&pattern.to_string_lossy(), options).map_err(io::Error::other)?;
    paths
        .filter(|path| !path.as_ref().is_ok_and(|path| path.is_dir()))
        .map(|path| path.map_err(io::Error::other))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This is a unit test because, with the real binary, the file would have to appear in the
    /// middle of a compilation.
    #[test]
    fn a_file_that_arrives_between_two_reads_is_a_change() {
        let lookups: [fn(&mut Disk, &Path) -> bool; 2] = [
            |disk, folder| disk.read(&folder.join("a.sql")).is_ok(),
            |disk, folder| !disk.matching(folder, "*.sql").unwrap().is_empty(),
        ];
        for finds in lookups {
            let folder = tempfile::tempdir().unwrap();
            let mut disk = Disk::default();
            assert!(!finds(&mut disk, folder.path()));
            std::fs::write(folder.path().join("a.sql"), "SELECT 1").unwrap();
            assert!(!finds(&mut disk, folder.path()));
            assert!(disk.has_changed());
        }
    }
}
