//! Reads a mapping whose keys are known. It reports every mistake and continues after it.

use super::scalar::{FromNode, report_wrong_type};
use super::yaml::{MapEntry, Node, NodeKind};
use crate::diagnostic::{Report, Span, Spanned, nearest, quoted_list};

/// The keys that one kind of section allows.
pub struct SectionKeys {
    /// How messages refer to the section, as in "unknown key in LABEL".
    pub label: &'static str,
    pub known: &'static [&'static str],
}

/// A mapping whose keys have been checked. Its methods read values, and report invalid ones.
pub struct Section<'n, 'r> {
    pub span: Span,
    pub report: &'r mut Report,
    fields: Vec<(&'static str, &'n MapEntry)>,
    label: &'static str,
}

impl<'n, 'r> Section<'n, 'r> {
    /// Reports each unknown key. Returns `None` if the node is not a mapping.
    pub fn open(node: &'n Node, keys: &SectionKeys, report: &'r mut Report) -> Option<Self> {
        let entries = entries_without_extensions(node, report)?;
        let fields = entries
            .filter_map(|entry| Some((match_known_key(entry, node, keys, report)?, entry)))
            .collect();
        Some(Self {
            span: node.span,
            report,
            fields,
            label: keys.label,
        })
    }

    /// Returns the keys that are present, with their values, in the order of the file.
    pub fn fields(&self) -> Vec<(&'static str, &'n Node)> {
        self.fields
            .iter()
            .map(|(key, entry)| (*key, &entry.value))
            .collect()
    }

    /// Returns the entries that are present, each under the key that was meant.
    pub fn entries(&self) -> Vec<MapEntry> {
        let corrected = |(key, entry): &(&str, &MapEntry)| MapEntry {
            key: (*key).into(),
            ..(*entry).clone()
        };
        self.fields.iter().map(corrected).collect()
    }

    pub fn node(&self, key: &str) -> Option<&'n Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// Returns the span of the key, whether or not its value is valid.
    pub fn key(&self, key: &str) -> Option<Span> {
        self.entry(key).map(|entry| entry.span)
    }

    pub fn has(&self, key: &str) -> bool {
        self.entry(key).is_some()
    }

    /// Returns `None` if the key is absent or its value is invalid.
    pub fn get<T: FromNode>(&mut self, key: &str) -> Option<T> {
        T::read(self.node(key)?, self.report)
    }

    pub fn get_or<T: FromNode>(&mut self, key: &str, default: impl Into<T>) -> T {
        self.get(key).unwrap_or_else(|| default.into())
    }

    pub fn get_or_default<T: FromNode + Default>(&mut self, key: &str) -> T {
        self.get(key).unwrap_or_default()
    }

    /// Like `get`, but also reports an absent key.
    pub fn require<T: FromNode>(&mut self, key: &str, hint: &str) -> Option<T> {
        if !self.has(key) {
            let message = format!("{} needs `{key}`", self.label);
            self.report
                .error("missing-key", self.span, message)
                .hint(hint);
        }
        self.get(key)
    }

    /// Returns the first of `keys` that is present, and reports any other as a conflict.
    pub fn one_of(&mut self, keys: &[&str]) -> Option<&'static str> {
        let mut present = self.fields.iter().filter(|(key, _)| keys.contains(key));
        let (first, first_entry) = present.next()?;
        for (later, entry) in present {
            let message = format!("`{later}` cannot stand beside `{first}`");
            self.report
                .error("conflicting-keys", entry.span, message)
                .related(first_entry.span, "given here")
                .hint("keep one of them");
        }
        Some(first)
    }

    /// Reads a mapping whose keys are names that the map's author chose.
    pub fn definitions<T: FromNode>(&mut self, key: &str) -> Vec<Definition<T>> {
        let Some(entries) = self
            .node(key)
            .and_then(|node| entries_without_extensions(node, self.report))
        else {
            return Vec::new();
        };
        let read = |entry: &MapEntry| Definition {
            name: entry.span.with_value(entry.key.to_string()),
            body: T::read(&entry.value, self.report),
        };
        entries.map(read).collect()
    }

    fn entry(&self, key: &str) -> Option<&'n MapEntry> {
        self.fields
            .iter()
            .find(|(known, _)| *known == key)
            .map(|(_, entry)| *entry)
    }
}

/// A named entry, such as one user. If its body is invalid, `body` is `None` but the name still
/// counts as defined.
pub struct Definition<T> {
    pub name: Spanned<String>,
    pub body: Option<T>,
}

/// Returns a mapping's entries, except those whose key starts with `x-`.
pub fn entries_without_extensions<'n>(
    node: &'n Node,
    report: &mut Report,
) -> Option<impl Iterator<Item = &'n MapEntry> + use<'n>> {
    let entries = expect_mapping(node, report)?;
    Some(entries.iter().filter(|entry| !entry.key.starts_with("x-")))
}

/// Returns a mapping's entries, or reports that the node is not a mapping. An empty value counts as
/// an empty mapping.
pub fn expect_mapping<'n>(node: &'n Node, report: &mut Report) -> Option<&'n [MapEntry]> {
    match node.kind {
        NodeKind::Map(_) | NodeKind::Null => Some(node.entries()),
        _ => report_wrong_type(node, "a section of `key: value` lines", report),
    }
}

/// Returns the known key of an entry. A typo is reported and then read as the intended key, so that
/// it neither causes nor hides a second diagnostic.
fn match_known_key(
    entry: &MapEntry,
    section: &Node,
    keys: &SectionKeys,
    report: &mut Report,
) -> Option<&'static str> {
    let key = &*entry.key;
    if let Some(known) = keys.known.iter().find(|known| **known == key) {
        // Only `state` keeps a credential under `key`, and it marks that value itself.
        if key == "key" {
            report.show_value_of(entry.span);
        }
        return Some(known);
    }
    let unknown = report.error(
        "unknown-key",
        entry.span,
        format!("unknown key `{key}` in {}", keys.label),
    );
    if key.contains('\u{a0}') {
        unknown.hint(
            "it holds a no-break space, as pasted text often does: replace that with a plain space",
        );
        return None;
    }
    let known = quoted_list(keys.known.iter().copied());
    let hint = format!("the keys here are {known}");
    unknown.suggest(key, keys.known.iter().copied(), hint);
    nearest(key, keys.known.iter().copied()).filter(|meant| section.get(meant).is_none())
}
