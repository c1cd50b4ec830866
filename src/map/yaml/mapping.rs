//! Turns a mapping's keys and values into entries. It applies `<<`, and reports duplicate keys and
//! the mistakes that are still valid YAML.

use std::collections::{HashMap, HashSet};

use super::{MapEntry, Node, NodeKind};
use crate::diagnostic::{Report, Span};

/// Up to this many keys, comparing each pair costs less than hashing.
const FEW_KEYS: usize = 16;

/// Reads one mapping.
pub struct MappingReader<'a> {
    pub span: Span,
    /// Whether it is written with `{ }`.
    pub is_flow: bool,
    pub text: &'a str,
    pub report: &'a mut Report,
}

impl MappingReader<'_> {
    /// In `children`, keys and values alternate.
    pub fn read(mut self, children: Vec<Node>) -> NodeKind {
        if self.is_unquoted_text(&children) {
            return NodeKind::Invalid;
        }
        let mut entries = Vec::with_capacity(children.len() / 2);
        let mut children = children.into_iter();
        while let Some(key) = children.next()
            && let Some(value) = children.next()
        {
            entries.extend(self.entry(key, value));
        }
        let entries = self.without_duplicates(entries);
        NodeKind::Map(self.apply_merge_key(entries).into())
    }

    /// Detects a key inside `{ }` with no colon after it. YAML allows that, but it is never
    /// intended.
    fn lacks_colon(&self, key: &Node) -> bool {
        let after_key = self.text.get(key.span.end..).unwrap_or_default();
        self.is_flow && !after_key.trim_start().starts_with(':')
    }

    /// Detects and reports `{id}` or `{{ name }}` without quotes, which YAML reads as a mapping.
    fn is_unquoted_text(&mut self, children: &[Node]) -> bool {
        let [key, value] = children else {
            return false;
        };
        if !matches!(value.kind, NodeKind::Null) || !self.lacks_colon(key) {
            return false;
        }
        if !matches!(key.kind, NodeKind::Invalid) {
            let message = "YAML reads these braces as a mapping, not as text";
            let hint = "quote the value, as in \"{id}\" or \"{{ name }}\"; \
                        a key needs a space after its colon";
            self.report
                .error("unquoted-value", self.span, message)
                .hint(hint);
        }
        true
    }

    fn entry(&mut self, key: Node, mut value: Node) -> Option<MapEntry> {
        let (spelling, rest) = self
            .text
            .get(key.span.start..)?
            .split_at_checked(key.span.end - key.span.start)?;
        let name = match &key.kind {
            NodeKind::Invalid => return None,
            NodeKind::Text(name) | NodeKind::Bool(_, name) | NodeKind::Number(_, name) => {
                name.clone()
            }
            NodeKind::Null if !matches!(spelling, "" | ":") => spelling.into(),
            NodeKind::Null | NodeKind::List(_) | NodeKind::Map(_) => {
                self.report
                    .error("syntax", key.span, "a key must be text")
                    .hint("quote it");
                return None;
            }
        };
        if matches!(value.kind, NodeKind::Null) && self.lacks_colon(&key) {
            let message = "inside `{ }` a comma ends a value, so this is read as a key";
            let hint = "quote the value that holds the comma; \
                        a key needs a colon and a space after it";
            self.report
                .error("unquoted-value", key.span, message)
                .hint(hint);
            return None;
        }
        if self.is_flow
            && !spelling.ends_with(['"', '\''])
            && [":,", ":]", ":}"].iter().any(|end| rest.starts_with(end))
        {
            self.report
                .error(
                    "unquoted-value",
                    key.span,
                    "YAML reads text that ends in a colon as a key with no value",
                )
                .hint("quote the text, or give the key a value");
            return None;
        }
        let written = self.text.get(value.span.start..value.span.end);
        let is_empty = matches!(value.kind, NodeKind::Null)
            && !matches!(written, Some("null" | "Null" | "NULL" | "~"));
        if is_empty || matches!(value.kind, NodeKind::List(_) | NodeKind::Map(_)) {
            value.span = key.span;
        }
        Some(MapEntry {
            key: name,
            span: key.span,
            value,
        })
    }

    fn without_duplicates(&mut self, mut entries: Vec<MapEntry>) -> Vec<MapEntry> {
        let is_new = |(at, entry): (usize, &MapEntry)| {
            entries[..at].iter().all(|earlier| earlier.key != entry.key)
        };
        if entries.len() <= FEW_KEYS && entries.iter().enumerate().all(is_new) {
            return entries;
        }
        let mut seen = HashMap::with_capacity(entries.len());
        entries.retain(|entry| {
            let first = *seen.entry(entry.key.clone()).or_insert(entry.span);
            if first != entry.span {
                self.report
                    .error(
                        "duplicate",
                        entry.span,
                        format!("`{}` is defined twice", entry.key),
                    )
                    .related(first, "first defined here")
                    .hint("remove one, or join them");
            }
            first == entry.span
        });
        entries
    }

    /// Replaces `<<` with the entries that it refers to, except those whose keys the mapping
    /// already has.
    fn apply_merge_key(&mut self, mut entries: Vec<MapEntry>) -> Vec<MapEntry> {
        let Some(at) = entries.iter().position(|entry| &*entry.key == "<<") else {
            return entries;
        };
        let merge = entries.remove(at);
        let mut present: HashSet<_> = entries.iter().map(|entry| entry.key.clone()).collect();
        let mut inherited = Vec::new();
        for base in merge.value.items() {
            if !matches!(base.kind, NodeKind::Map(_) | NodeKind::Invalid) {
                self.report
                    .error("syntax", merge.span, "`<<` merges only mappings")
                    .hint("write `<<: *anchor`");
            }
            inherited.extend(
                base.entries()
                    .iter()
                    .filter(|entry| present.insert(entry.key.clone()))
                    .cloned(),
            );
        }
        entries.splice(at..at, inherited);
        entries
    }
}
