//! Reads the files of a map through a trait, so that compiling never touches the disk itself.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use sha2::{Digest, Sha256};

use crate::diagnostic::{FileId, Report, Span};

/// Where the compiler gets files from.
pub trait Files {
    fn read(&mut self, path: &Path) -> io::Result<Bytes>;

    /// Returns the files below `folder` that match a pattern such as `routes.d/*.yaml`, sorted.
    fn matching(&mut self, folder: &Path, pattern: &str) -> io::Result<Vec<PathBuf>>;

    /// Returns a path that is the same for all the paths that lead to one file.
    fn identity(&mut self, path: &Path) -> PathBuf {
        path.to_owned()
    }
}

/// Reads files into a report, and hashes their contents to identify the map's revision.
pub struct Inputs<'a> {
    pub files: &'a mut dyn Files,
    texts: HashMap<PathBuf, Option<FileId>>,
    hasher: Sha256,
}

impl<'a> Inputs<'a> {
    pub fn new(files: &'a mut dyn Files) -> Self {
        Self {
            files,
            texts: HashMap::new(),
            hasher: Sha256::new(),
        }
    }

    /// Reads a file, or reports that it cannot be read. `named_at` is where the map names the file,
    /// and is `None` for a file that the command line names.
    pub fn bytes(
        &mut self,
        path: &Path,
        named_at: Option<Span>,
        report: &mut Report,
    ) -> Option<Bytes> {
        match self.files.read(path) {
            Ok(bytes) => {
                self.hasher.update((bytes.len() as u64).to_le_bytes());
                self.hasher.update(&bytes);
                Some(bytes)
            }
            Err(error) => {
                let (span, hint) = match named_at {
                    Some(span) => (span, "a path is relative to the file that names it"),
                    None => (
                        report.add_file(path.to_owned(), "").span(0..0),
                        "name the map with `-c FILE`, or start one with `routegate init`",
                    ),
                };
                report
                    .error(
                        "unreadable-file",
                        span,
                        format!("cannot read `{}`: {error}", path.display()),
                    )
                    .hint(hint);
                None
            }
        }
    }

    /// Adds the file to the report as text, with `\n` line ends and no byte order mark.
    pub fn text(
        &mut self,
        path: &Path,
        named_at: Option<Span>,
        report: &mut Report,
    ) -> Option<FileId> {
        if let Some(known) = self.texts.get(path) {
            return *known;
        }
        let bytes = self.bytes(path, named_at, report)?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let text = if text.contains('\r') {
            text.replace("\r\n", "\n").replace('\r', "\n").into()
        } else {
            text
        };
        let file = report.add_file(path.to_owned(), &text);
        let bad_byte = if malformed {
            text.find(['\0', char::REPLACEMENT_CHARACTER])
        } else {
            text.find('\0')
        };
        if let Some(at) = bad_byte {
            report
                .error("encoding", file.span(at..at), "this file is not UTF-8 text")
                .hint("save it as UTF-8");
        }
        let readable = bad_byte.is_none().then_some(file);
        self.texts.insert(path.to_owned(), readable);
        readable
    }

    /// Returns a short hash of all files that were read.
    pub fn revision(self) -> String {
        hex::encode(&self.hasher.finalize()[..6])
    }
}
