//! Reads a mapping whose keys are known, reporting every mistake and going on past it.

use super::scalar::{FromNode, report_wrong_type};
use super::yaml::{Entry, Kind, Node};
use crate::diagnostic::{Report, Span, Spanned, nearest, quoted_list};

/// The keys of one kind of section.
pub struct SectionKeys {
    /// Completes "unknown key in ...".
    pub label: &'static str,
    pub known: &'static [&'static str],
}

pub struct Section<'n, 'r> {
    pub span: Span,
    pub report: &'r mut Report,
    fields: Vec<(&'static str, &'n Entry)>,
    label: &'static str,
}

impl<'n, 'r> Section<'n, 'r> {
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

    /// The keys that are given, in their order.
    pub fn fields(&self) -> Vec<(&'static str, &'n Node)> {
        self.fields
            .iter()
            .map(|(key, entry)| (*key, &entry.value))
            .collect()
    }

    pub fn node(&self, key: &str) -> Option<&'n Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// Where the key stands, whether or not its value can be read.
    pub fn key(&self, key: &str) -> Option<Span> {
        self.entry(key).map(|entry| entry.span)
    }

    pub fn has(&self, key: &str) -> bool {
        self.entry(key).is_some()
    }

    pub fn get<T: FromNode>(&mut self, key: &str) -> Option<T> {
        T::read(self.node(key)?, self.report)
    }

    pub fn get_or<T: FromNode>(&mut self, key: &str, default: impl Into<T>) -> T {
        self.get(key).unwrap_or_else(|| default.into())
    }

    pub fn get_or_default<T: FromNode + Default>(&mut self, key: &str) -> T {
        self.get(key).unwrap_or_default()
    }

    pub fn require<T: FromNode>(&mut self, key: &str, hint: &str) -> Option<T> {
        if !self.has(key) {
            self.report
                .error(
                    "missing-key",
                    self.span,
                    format!("{} needs `{key}`", self.label),
                )
                .hint(hint);
        }
        self.get(key)
    }

    /// The first of `keys` that is given. Any further one is reported.
    pub fn one_of(&mut self, keys: &[&str]) -> Option<&'static str> {
        let mut present = self.fields.iter().filter(|(key, _)| keys.contains(key));
        let (first, first_entry) = present.next()?;
        for (later, entry) in present {
            self.report
                .error(
                    "conflicting-keys",
                    entry.span,
                    format!("`{later}` cannot stand beside `{first}`"),
                )
                .related(first_entry.span, "given here")
                .hint("keep one of them");
        }
        Some(first)
    }

    /// A mapping from names that the map chooses. A definition that cannot be read keeps its name.
    pub fn definitions<T: FromNode>(&mut self, key: &str) -> Vec<Definition<T>> {
        let Some(entries) = self
            .node(key)
            .and_then(|node| entries_without_extensions(node, self.report))
        else {
            return Vec::new();
        };
        let read = |entry: &Entry| Definition {
            name: entry.span.holding(entry.key.to_string()),
            body: T::read(&entry.value, self.report),
        };
        entries.map(read).collect()
    }

    fn entry(&self, key: &str) -> Option<&'n Entry> {
        self.fields
            .iter()
            .find(|(known, _)| *known == key)
            .map(|(_, entry)| *entry)
    }
}

pub struct Definition<T> {
    pub name: Spanned<String>,
    pub body: Option<T>,
}

/// A mapping's entries without the `x-` ones. An empty section has none.
pub fn entries_without_extensions<'n>(
    node: &'n Node,
    report: &mut Report,
) -> Option<impl Iterator<Item = &'n Entry> + use<'n>> {
    Some(
        expect_mapping(node, report)?
            .iter()
            .filter(|entry| !entry.key.starts_with("x-")),
    )
}

pub fn expect_mapping<'n>(node: &'n Node, report: &mut Report) -> Option<&'n [Entry]> {
    match node.kind {
        Kind::Map(_) | Kind::Null => Some(node.entries()),
        _ => report_wrong_type(node, "a section of `key: value` lines", report),
    }
}

/// The known key that `entry` is. A slip is reported and then read as what it was meant to be,
/// so that it causes no second complaint and hides none.
fn match_known_key(
    entry: &Entry,
    section: &Node,
    keys: &SectionKeys,
    report: &mut Report,
) -> Option<&'static str> {
    let key = &*entry.key;
    if let Some(known) = keys.known.iter().find(|known| **known == key) {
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
    unknown.suggest(
        key,
        keys.known.iter().copied(),
        format!(
            "the keys here are {}",
            quoted_list(keys.known.iter().copied())
        ),
    );
    nearest(key, keys.known.iter().copied()).filter(|meant| section.get(meant).is_none())
}
