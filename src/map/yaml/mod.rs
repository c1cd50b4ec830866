//! Parses YAML into a tree of values, each with its position in the file.
//!
//! serde_yaml keeps no positions and has no limits on size. So `tree` builds the structure from an
//! event parser, and `resolver` asks serde_yaml only what each unquoted scalar means. A fuzz target
//! checks the result against what serde_yaml reads from the whole file.

mod mapping;
mod resolver;
mod syntax;
mod tree;

pub use tree::parse;

use std::rc::Rc;

use serde_json::{Number, Value};

use crate::diagnostic::Span;

/// A YAML value with its position. It is cheap to clone.
#[derive(Clone)]
pub struct Node {
    /// For a scalar, this is the span of its text. For a mapping, a list or an empty value under a
    /// key, it is the span of that key. The word `null` is not an empty value.
    pub span: Span,
    pub kind: NodeKind,
}

/// The type and contents of a node.
#[derive(Clone)]
pub enum NodeKind {
    Null,
    /// Booleans and numbers keep their spelling, for keys that expect text: `1.10` is not `1.1`.
    Bool(bool, Rc<str>),
    Number(Number, Rc<str>),
    Text(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[MapEntry]>),
    /// A value whose mistake is already reported. Readers skip it without a second diagnostic.
    Invalid,
}

/// One `key: value` pair of a mapping. `span` is the span of the key.
#[derive(Clone)]
pub struct MapEntry {
    pub key: Rc<str>,
    pub span: Span,
    pub value: Node,
}

impl MapEntry {
    /// Returns an entry that no file spells out. Diagnostics about it point at `span`.
    pub fn new(key: &str, span: Span, kind: NodeKind) -> Self {
        Self {
            key: key.into(),
            span,
            value: Node { span, kind },
        }
    }

    pub fn is_written_null(&self) -> bool {
        self.value.is_written_null(self.span)
    }
}

impl Node {
    /// Whether the value under the key at this span is `null` or `~`, and not merely empty.
    pub fn is_written_null(&self, key: Span) -> bool {
        matches!(self.kind, NodeKind::Null) && self.span != key
    }

    /// Returns a scalar's text as it was written, or `None` for any other node.
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            NodeKind::Bool(_, text) | NodeKind::Number(_, text) | NodeKind::Text(text) => {
                Some(text)
            }
            NodeKind::Null | NodeKind::List(_) | NodeKind::Map(_) | NodeKind::Invalid => None,
        }
    }

    pub fn entries(&self) -> &[MapEntry] {
        match &self.kind {
            NodeKind::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries()
            .iter()
            .find(|entry| &*entry.key == key)
            .map(|entry| &entry.value)
    }

    /// Returns a list's items. Any other value counts as a list of one item, and an empty value as
    /// an empty list.
    pub fn items(&self) -> &[Node] {
        match &self.kind {
            NodeKind::List(items) => items,
            NodeKind::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn to_json(&self) -> Value {
        match &self.kind {
            NodeKind::Null | NodeKind::Invalid => Value::Null,
            NodeKind::Bool(value, _) => Value::Bool(*value),
            NodeKind::Number(number, _) => Value::Number(number.clone()),
            NodeKind::Text(text) => Value::String(text.to_string()),
            NodeKind::List(items) => items.iter().map(Self::to_json).collect(),
            NodeKind::Map(entries) => entries
                .iter()
                .map(|entry| (&*entry.key, entry.value.to_json()))
                .collect(),
        }
    }
}
