//! YAML text to a tree of values that know their place in the file.
//!
//! serde_yaml keeps no positions and has no bounds, so `tree` builds the structure from an event
//! parser, and `words` asks serde_yaml what each bare word means. A fuzz target holds the result to
//! what serde_yaml reads from the whole file.

mod mapping;
mod syntax;
mod tree;
mod words;

pub use tree::parse;

use std::rc::Rc;

use serde_json::{Number, Value};

use crate::diagnostic::Span;

/// Cheap to clone.
#[derive(Clone)]
pub struct Node {
    /// Of a scalar, its text; of a section, list or empty value under a key, that key.
    pub span: Span,
    pub kind: Kind,
}

#[derive(Clone)]
pub enum Kind {
    Null,
    /// Booleans and numbers keep their spelling, for keys that want text: `1.10` is not `1.1`.
    Bool(bool, Rc<str>),
    Number(Number, Rc<str>),
    Text(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[Entry]>),
    /// A mistake that is already reported. Readers pass over it in silence.
    Invalid,
}

#[derive(Clone)]
pub struct Entry {
    pub key: Rc<str>,
    pub span: Span,
    pub value: Node,
}

impl Node {
    /// A scalar as it was spelt.
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Bool(_, text) | Kind::Number(_, text) | Kind::Text(text) => Some(text),
            Kind::Null | Kind::List(_) | Kind::Map(_) | Kind::Invalid => None,
        }
    }

    pub fn entries(&self) -> &[Entry] {
        match &self.kind {
            Kind::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries()
            .iter()
            .find(|entry| &*entry.key == key)
            .map(|entry| &entry.value)
    }

    /// A list's items. One value stands for a list of one, and no value for an empty list.
    pub fn items(&self) -> &[Node] {
        match &self.kind {
            Kind::List(items) => items,
            Kind::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn to_json(&self) -> Value {
        match &self.kind {
            Kind::Null | Kind::Invalid => Value::Null,
            Kind::Bool(value, _) => Value::Bool(*value),
            Kind::Number(number, _) => Value::Number(number.clone()),
            Kind::Text(text) => Value::String(text.to_string()),
            Kind::List(items) => items.iter().map(Self::to_json).collect(),
            Kind::Map(entries) => entries
                .iter()
                .map(|entry| (&*entry.key, entry.value.to_json()))
                .collect(),
        }
    }
}
