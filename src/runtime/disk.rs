//! The real files behind a compilation, remembered so that a change in any of them can be told.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytes::Bytes;

use crate::map::Files;

const LARGEST_FILE: u64 = 32 << 20;

#[derive(Default)]
pub struct Disk {
    /// A file that could not be read is here too: its arrival is a change.
    files: HashMap<PathBuf, Seen>,
    patterns: HashMap<(PathBuf, String), Option<Vec<PathBuf>>>,
}

struct Seen {
    stamp: Option<Stamp>,
    contents: Option<Bytes>,
}

type Stamp = (SystemTime, u64, file_id::FileId);

impl Files for Disk {
    fn read(&mut self, path: &Path) -> io::Result<Bytes> {
        if let Some(Seen { contents: Some(contents), .. }) = self.files.get(path) {
            return Ok(contents.clone());
        }
        let (stamp, contents) = (stamp(path), read(path));
        self.files.insert(path.to_owned(), Seen { stamp, contents: contents.as_ref().ok().cloned() });
        contents
    }

    fn matching(&mut self, folder: &Path, pattern: &str) -> io::Result<Vec<PathBuf>> {
        let matched = matching(folder, pattern);
        self.patterns.insert((folder.to_owned(), pattern.to_owned()), matched.as_ref().ok().cloned());
        matched
    }
}

impl Disk {
    /// Whether compiling now would read anything different.
    pub fn has_changed(&mut self) -> bool {
        let differs = |(path, seen): (&PathBuf, &mut Seen)| {
            seen.stamp = stamp(path);
            read(path).ok() != seen.contents
        };
        self.files.iter_mut().any(differs) || self.listings_differ()
    }

    /// A cheaper look, which reads no file.
    pub fn may_have_changed(&self) -> bool {
        self.files.iter().any(|(path, seen)| stamp(path) != seen.stamp) || self.listings_differ()
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.keys().map(PathBuf::as_path)
    }

    /// Each pattern as a path whose last parts hold wildcards.
    pub fn patterns(&self) -> impl Iterator<Item = PathBuf> {
        self.patterns.keys().map(|(folder, pattern)| folder.join(pattern))
    }

    fn listings_differ(&self) -> bool {
        self.patterns.iter().any(|((folder, pattern), matched)| matching(folder, pattern).ok() != *matched)
    }
}

pub(super) fn read(path: &Path) -> io::Result<Bytes> {
    let mut contents = Vec::new();
    File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut contents)?;
    if contents.len() as u64 > LARGEST_FILE {
        return Err(io::Error::other(format!("it is larger than {} MiB", LARGEST_FILE >> 20)));
    }
    Ok(contents.into())
}

fn stamp(path: &Path) -> Option<Stamp> {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len(), file_id::get_file_id(path).ok()?))
}

fn matching(folder: &Path, pattern: &str) -> io::Result<Vec<PathBuf>> {
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    // Editors keep their lock and swap files under names that start with a dot.
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let paths = glob::glob_with(&pattern.to_string_lossy(), options).map_err(io::Error::other)?;
    paths
        .filter(|path| !path.as_ref().is_ok_and(|path| path.is_dir()))
        .map(|path| path.map_err(io::Error::other))
        .collect()
}
