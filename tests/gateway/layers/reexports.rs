//! Follows re-exports to the place where an item is defined.

use std::collections::HashMap;

use super::source::{ItemPath, SourceFile};

/// For each name that a `use` creates, the path that it stands for.
pub struct Reexports(HashMap<ItemPath, ItemPath>);

impl Reexports {
    pub fn of(files: &[SourceFile]) -> Self {
        let mut originals = HashMap::new();
        for file in files {
            for import in file.imports() {
                if let Some(name) = import.local_name {
                    originals.insert([&file.module[..], &[name]].concat(), import.path);
                }
            }
        }
        Self(originals)
    }

    pub fn definition(&self, path: ItemPath) -> ItemPath {
        let original = (1..=path.len()).find_map(|length| self.0.get(&path[..length]));
        match original {
            Some(original) if *original != path => self.definition(original.clone()),
            _ => path,
        }
    }
}
