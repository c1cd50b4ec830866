//! Finds files that import each other in a ring.

use std::collections::{BTreeMap, BTreeSet};

use super::reexports::Reexports;
use super::source::SourceFile;

/// For each module, the modules in the same folder that it imports from.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// Returns each import that is part of a ring, such as `mcp/era -> mcp/error`.
///
/// A folder counts as one module among its siblings. A file may use the items that its parent
/// `mod.rs` defines, because the two are parts of one module. An item that a `mod.rs` only
/// imports or re-exports belongs to the file that defines it.
pub fn imports_in_rings(files: &[SourceFile]) -> Vec<String> {
    let graph = sibling_imports(files);
    let mut in_rings = Vec::new();
    for (module, imports) in &graph {
        for imported in imports {
            if reachable_from(imported, &graph).contains(module) {
                in_rings.push(format!("{module} -> {imported}"));
            }
        }
    }
    in_rings
}

fn sibling_imports(files: &[SourceFile]) -> Graph {
    let reexports = Reexports::of(files);
    let modules: BTreeSet<_> = files.iter().map(|file| &file.module[..]).collect();
    let mut graph = Graph::new();
    for file in files {
        for import in file.imports() {
            let target = reexports.definition(import.path);
            let mut segments = file.module.iter().zip(&target);
            if let Some(fork) = segments.position(|(own, other)| own != other)
                && modules.contains(&target[..=fork])
            {
                let imported = graph.entry(file.module[..=fork].join("/")).or_default();
                imported.insert(target[..=fork].join("/"));
            }
        }
    }
    graph
}

fn reachable_from<'a>(start: &'a String, graph: &'a Graph) -> BTreeSet<&'a String> {
    let mut reached = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(module) = pending.pop() {
        for imported in graph.get(module).into_iter().flatten() {
            if reached.insert(imported) {
                pending.push(imported);
            }
        }
    }
    reached
}

#[test]
fn a_ring_is_found_through_a_reexport() {
    let files = [
        SourceFile::new("a/mod.rs", "mod one; use one::One; struct Shared;"),
        SourceFile::new("a/one.rs", "use super::{Shared, two::Two};"),
        SourceFile::new("a/two/mod.rs", "mod inner;"),
        SourceFile::new("a/two/inner.rs", "use crate::a; fn f() { a::One::new(); }"),
        SourceFile::new("a/three.rs", "use super::{One, Shared};"),
    ];
    assert_eq!(
        imports_in_rings(&files),
        ["a/one -> a/two", "a/two -> a/one"]
    );
}

#[test]
fn a_file_and_its_parent_may_import_everything_from_each_other() {
    let files = [
        SourceFile::new("a/mod.rs", "mod one; pub use one::*;"),
        SourceFile::new("a/one.rs", "use super::*;"),
    ];
    assert_eq!(imports_in_rings(&files), super::NONE);
}
