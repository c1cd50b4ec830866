//! Makes the files of a map from one input.

use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::compile::compile;
use crate::map::Files;
use crate::plan::Plan;

pub const ROOT: &str = "routes.yaml";
/// The input before this marker is the root file. The input after it is every other file.
const FILE_BREAK: &str = "\n--8<--\n";

pub fn compile_checked(mut files: TwoFiles) -> Option<Plan> {
    let (plan, report) = compile(Path::new(ROOT), &mut files);
    assert_eq!(plan.is_none(), report.has_errors());
    report.to_plain_text();
    plan
}

/// A root file, and one text that every other path reads.
pub struct TwoFiles {
    pub root: Bytes,
    pub other: Bytes,
}

impl TwoFiles {
    pub fn split(input: &[u8]) -> Self {
        let at = input
            .windows(FILE_BREAK.len())
            .position(|part| part == FILE_BREAK.as_bytes());
        let (root, other) = at.map_or((input, &[][..]), |at| {
            (&input[..=at], &input[at + FILE_BREAK.len()..])
        });
        Self {
            root: Bytes::copy_from_slice(root),
            other: Bytes::copy_from_slice(other),
        }
    }
}

impl Files for TwoFiles {
    fn read(&mut self, path: &Path) -> io::Result<Bytes> {
        let is_root = path == Path::new(ROOT);
        let contents = if is_root { &self.root } else { &self.other };
        Ok(contents.clone())
    }

    fn matching(&mut self, folder: &Path, _: &str) -> io::Result<Vec<PathBuf>> {
        Ok(vec![folder.join("other.yaml")])
    }

    fn identity(&mut self, path: &Path) -> PathBuf {
        let is_root = path == Path::new(ROOT);
        if is_root { ROOT } else { "other.yaml" }.into()
    }
}
