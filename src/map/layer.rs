//! Reads one map file, together with the files that it includes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::files::Inputs;
use super::route_key::{self, RouteKey};
use super::scalar::parse_scalar;
use super::section::{Definition, Section, SectionKeys, entries_without_extensions};
use super::service::MCP_KEY;
use super::yaml::{self, MapEntry, Node, NodeKind};
use crate::diagnostic::{FileId, Report, Span, Spanned};

pub const ROOT: SectionKeys = SectionKeys {
    label: "the map",
    known: &[
        "version",
        "extends",
        "project",
        "api",
        "mcp",
        "limits",
        "include",
        "groups",
        "users",
        "sources",
        "routes",
        "auth",
        "journal",
        "state",
        "data",
        "approvals",
    ],
};
const INCLUDED: SectionKeys = SectionKeys {
    label: "an included file",
    known: &["version", "groups", "users", "sources", "routes"],
};
/// The sections besides `routes` that an included file can add to, and what each of them defines.
const DEFINITIONS: [(&str, &str); 3] = [
    ("groups", "group"),
    ("users", "user"),
    ("sources", "source"),
];

/// A map file whose top-level keys are checked, and whose other files are not read yet.
pub struct MapFile {
    pub span: Span,
    pub extends: Vec<Spanned<PathBuf>>,
    include: Vec<Spanned<String>>,
    sections: Vec<MapEntry>,
}

/// A map file with its included files. Its values are not read yet, because another layer may
/// replace them.
pub struct Layer {
    /// The map file comes first.
    pub files: Vec<FileId>,
    /// Every section but `routes`.
    pub sections: Vec<MapEntry>,
    /// The sections that the map file writes as `null`, among those that included files can add to.
    pub cleared: Vec<MapEntry>,
    pub routes: Vec<(RouteKey, Node)>,
    /// False if an included file could not be read.
    pub complete: bool,
}

impl MapFile {
    /// `named_at` is where `extends` names the file, and is `None` for the root map.
    pub fn read(
        path: &Path,
        named_at: Option<Span>,
        inputs: &mut Inputs,
        report: &mut Report,
    ) -> Option<Self> {
        let file = inputs.text(path, named_at, report)?;
        if named_at.is_some() {
            refuse_empty(file, "this base map is empty", report)?;
        }
        let document = yaml::parse(file, report)?;
        if named_at.is_none() && matches!(document.kind, NodeKind::Null) {
            report
                .error("empty-file", document.span, "the map is empty")
                .hint("a map starts with `version: 1`");
            return None;
        }
        let mut root = Section::open(&document, &ROOT, report)?;
        if named_at.is_none() {
            root.require::<Node>("version", "add `version: 1` as its first line");
        }
        check_version(&mut root);
        let names: Vec<Spanned<String>> = root.get_or_default("extends");
        // Without one of its bases the map means something else, and so would each diagnostic.
        if names.len() < root.node("extends").map_or(0, |bases| bases.items().len()) {
            return None;
        }
        let folder = root.report.file(file).folder();
        let in_folder = |name: &Spanned<String>| name.span.with_value(folder.join(&name.value));
        let mut sections = root.entries();
        sections.retain(|entry| !matches!(&*entry.key, "version" | "extends" | "include"));
        Some(Self {
            span: document.span,
            extends: names.iter().map(in_folder).collect(),
            include: root.get_or_default("include"),
            sections,
        })
    }

    /// Returns the files that the patterns of `include` match.
    pub fn included_paths(
        &self,
        inputs: &mut Inputs,
        report: &mut Report,
    ) -> Vec<Spanned<PathBuf>> {
        let folder = report.file(self.span.file).folder().to_owned();
        let mut paths = Vec::new();
        for pattern in &self.include {
            if !pattern.contains(['*', '?', '[']) {
                paths.push(pattern.span.with_value(folder.join(&pattern.value)));
                continue;
            }
            match inputs.files.matching(&folder, pattern) {
                Ok(matched) => paths.extend(
                    matched
                        .into_iter()
                        .map(|path| pattern.span.with_value(path)),
                ),
                Err(error) => {
                    let message = format!("cannot list `{}`: {error}", pattern.value);
                    report
                        .error("unreadable-file", pattern.span, message)
                        .hint("write a pattern such as `routes.d/*.yaml`");
                }
            }
        }
        paths
    }

    /// Adds the definitions of the included files to those of this file.
    pub fn with_included(
        self,
        paths: &[Spanned<PathBuf>],
        inputs: &mut Inputs,
        report: &mut Report,
    ) -> Layer {
        let mut files = vec![self.span.file];
        let mut sections = self.sections;
        for path in paths {
            if let Some((file, added)) = read_included(path, inputs, report) {
                files.push(file);
                sections.extend(added);
            }
        }
        let mut cleared = Vec::new();
        let mut take = |key: &str, sections: &mut Vec<MapEntry>, report: &mut Report| {
            let mut entries = Vec::new();
            let mut span = None;
            for section in sections.extract_if(.., |section| &*section.key == key) {
                if section.is_written_null() && section.span.file == self.span.file {
                    cleared.push(section);
                } else if let Some(defined) = entries_without_extensions(&section.value, report) {
                    entries.extend(defined.cloned());
                    span.get_or_insert(section.span);
                }
            }
            span.map(|span| (span, entries))
        };
        for (key, what) in DEFINITIONS {
            if let Some((span, entries)) = take(key, &mut sections, report) {
                let entries = without_duplicates(entries, what, report);
                sections.push(MapEntry::new(key, span, NodeKind::Map(entries.into())));
            }
        }
        let (_, routes) = take("routes", &mut sections, report).unwrap_or_default();
        let definition = |entry: MapEntry| Definition {
            name: entry.span.with_value(entry.key.to_string()),
            body: Some(entry.value),
        };
        Layer {
            complete: files.len() == 1 + paths.len(),
            files,
            sections,
            cleared,
            routes: route_key::read_all(routes.into_iter().map(definition).collect(), report),
        }
    }
}

fn read_included(
    path: &Spanned<PathBuf>,
    inputs: &mut Inputs,
    report: &mut Report,
) -> Option<(FileId, Vec<MapEntry>)> {
    let file = inputs.text(path, Some(path.span), report)?;
    refuse_empty(file, "this included file is empty", report)?;
    let document = yaml::parse(file, report)?;
    let mut included = Section::open(&document, &INCLUDED, report)?;
    check_version(&mut included);
    let mut sections = included.entries();
    sections.retain(|entry| &*entry.key != "version");
    Some((file, sections))
}

/// An empty file is more often a failed save than a wish to drop its routes.
fn refuse_empty(file: FileId, message: &str, report: &mut Report) -> Option<()> {
    if !report.file(file).text.trim().is_empty() {
        return Some(());
    }
    report
        .error("empty-file", file.span(0..0), message)
        .hint("delete it, or leave a comment in it");
    None
}

fn check_version(file: &mut Section) {
    if let Some(version) = file.node("version") {
        let hint = "this version of routegate reads only `version: 1`";
        parse_scalar(version, "version 1", hint, file.report, |text| {
            matches!(text, "1" | "1.0").then_some(())
        });
    }
}

fn without_duplicates(
    mut entries: Vec<MapEntry>,
    what: &str,
    report: &mut Report,
) -> Vec<MapEntry> {
    let mut seen = HashMap::new();
    entries.retain(|entry| {
        let first = *seen.entry(entry.key.clone()).or_insert(entry.span);
        if first != entry.span {
            redact_unread(&entry.value, report);
            report
                .error(
                    "duplicate",
                    entry.span,
                    format!("the {what} `{}` is defined twice", entry.key),
                )
                .related(first, "first defined here")
                .hint("remove or rename one of them");
        }
        first == entry.span
    });
    entries
}

/// Keeps a value that will not be read out of every excerpt, because only its reader could tell
/// whether it is a secret.
pub fn redact_unread(node: &Node, report: &mut Report) {
    match &node.kind {
        NodeKind::Map(entries) => {
            for entry in entries.iter() {
                redact_unread(&entry.value, report);
                redact_unread_command(&entry.key, &entry.value, report);
            }
        }
        NodeKind::Text(_) | NodeKind::Number(..) => report.redact(node.span),
        NodeKind::Null | NodeKind::Bool(..) | NodeKind::List(_) | NodeKind::Invalid => {}
    }
}

/// Other lists hold names, but the words of a source's command may hold a credential.
pub fn redact_unread_command(key: &str, value: &Node, report: &mut Report) {
    if let (MCP_KEY, NodeKind::List(words)) = (key, &value.kind) {
        for word in words.iter() {
            report.redact(word.span);
        }
    }
}
