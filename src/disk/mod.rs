//! Reads the files of a map from disk, and remembers them so that a later change can be detected.

use std::collections::{HashMap, HashSet};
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
    files: HashMap<PathBuf, FileVersion>,
    patterns: HashMap<(PathBuf, String), SharedResult<Vec<PathBuf>>>,
    last_read: Option<Instant>,
    /// Files that were read before the compilation asked for them.
    read_ahead: HashMap<PathBuf, FileVersion>,
    pins: Pins,
}

/// What a compilation sees in place of the files that are still being written.
#[derive(Clone, Default)]
pub struct Pins {
    pub versions: HashMap<PathBuf, FileVersion>,
    /// No pattern matches these.
    pub unlisted: HashSet<PathBuf>,
}

/// What one read of a file has found. Two are equal if their contents are.
#[derive(Clone)]
pub struct FileVersion {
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
        let list = || self.pins.matching(folder, pattern).map_err(Arc::new);
        clone_result(entry.or_insert_with(list))
    }

    fn identity(&mut self, path: &Path) -> PathBuf {
        path.canonicalize().unwrap_or_else(|_| path.to_owned())
    }
}

impl Disk {
    /// Makes later reads of this path return `contents`, and leaves the file as it is.
    pub fn substitute(&mut self, path: &Path, contents: Bytes) {
        let file = FileVersion {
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
            let given = self.pins.versions.get(path).or(self.read_ahead.get(path));
            given.cloned().unwrap_or_else(|| {
                let file = FileVersion::read(path, read);
                self.last_read = Some(Instant::now());
                file
            })
        });
        clone_result(&file.contents)
    }

    /// Reads the same files for another compilation. Returns `None` if it would see nothing new.
    pub fn read_again(&mut self, pins: &Pins) -> Option<Self> {
        let mut read_ahead = HashMap::new();
        let mut differs = self.listings_differ_under(pins);
        for (path, file) in &mut self.files {
            if let Some(pinned) = pins.versions.get(path) {
                differs |= pinned != file;
            } else {
                let current = file.read_again(path);
                differs |= current != *file;
                file.fingerprint = current.fingerprint;
                read_ahead.insert(path.clone(), current);
            }
        }
        differs.then(|| Self {
            last_read: Some(Instant::now()),
            read_ahead,
            pins: pins.clone(),
            ..Self::default()
        })
    }

    /// Returns a copy that sees each file that it has not read yet as `other` does.
    pub fn with_reads_of(&self, other: &Self) -> Self {
        Self {
            read_ahead: other.files.clone(),
            pins: Pins::default(),
            ..self.clone()
        }
    }

    pub fn version(&self, path: &Path) -> Option<&FileVersion> {
        self.files.get(path).or(self.read_ahead.get(path))
    }

    /// Returns each file that was read from the disk itself.
    pub fn unpinned(&self) -> impl Iterator<Item = &Path> {
        let others = self
            .files()
            .filter(|path| !self.read_ahead.contains_key(*path));
        let all = self.read_ahead.keys().map(PathBuf::as_path).chain(others);
        all.filter(|path| !self.pins.versions.contains_key(*path))
    }

    /// Returns the files that would now be read differently.
    pub fn changed_files(&self) -> HashSet<PathBuf> {
        let differs = |path: &&Path| {
            self.version(path)
                .is_some_and(|it| it.read_again(path) != *it)
        };
        self.unpinned()
            .filter(differs)
            .map(Path::to_owned)
            .collect()
    }

    /// Checks for changes cheaply, without reading any file's contents.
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

    pub fn listings_differ(&self) -> bool {
        self.listings_differ_under(&self.pins)
    }

    fn listings_differ_under(&self, pins: &Pins) -> bool {
        self.patterns.iter().any(|((folder, pattern), matched)| {
            pins.matching(folder, pattern).ok().as_ref() != matched.as_ref().ok()
        })
    }
}

impl Pins {
    fn matching(&self, folder: &Path, pattern: &str) -> io::Result<Vec<PathBuf>> {
        let mut paths = matching(folder, pattern)?;
        paths.retain(|path| !self.unlisted.contains(path));
        Ok(paths)
    }
}

impl FileVersion {
    fn read(path: &Path, read: Reader) -> Self {
        Self {
            read,
            fingerprint: fingerprint(path),
            contents: read(path).map_err(Arc::new),
        }
    }

    pub fn read_again(&self, path: &Path) -> Self {
        Self::read(path, self.read)
    }

    /// A file that could not be read has none.
    pub fn bytes(&self) -> &[u8] {
        self.contents.as_deref().unwrap_or_default()
    }
}

impl PartialEq for FileVersion {
    fn eq(&self, other: &Self) -> bool {
        self.contents.as_ref().ok() == other.contents.as_ref().ok()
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
            assert!(disk.read_again(&Pins::default()).is_some());
        }
    }
}
