//! YAML text to a tree of values that know their place in the file.
//!
//! serde_yaml decides what the text means but keeps no positions and has no bounds. So `outline`
//! reads it first, for the positions and to refuse what would harm, and `values` joins the two.

mod outline;
mod syntax;
mod values;

use std::rc::Rc;

use serde_json::{Number, Value};

use crate::diagnostic::{FileId, Report, Span};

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
    Faulty,
}

#[derive(Clone)]
pub struct Entry {
    pub key: Rc<str>,
    pub span: Span,
    pub value: Node,
}

/// The file's one document, or nothing after a syntax error.
pub fn parse(file: FileId, report: &mut Report) -> Option<Node> {
    let text = report.file(file).text.clone();
    match outline::read(file, &text, report)? {
        outline::Document::Empty => Some(Node { span: file.span(0..0), kind: Kind::Null }),
        outline::Document::Content(outline) => values::read(&outline, &text, report),
    }
}

impl Node {
    /// A scalar as it was spelt.
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Bool(_, text) | Kind::Number(_, text) | Kind::Text(text) => Some(text),
            Kind::Null | Kind::List(_) | Kind::Map(_) | Kind::Faulty => None,
        }
    }

    pub fn entries(&self) -> &[Entry] {
        match &self.kind {
            Kind::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|entry| &*entry.key == key).map(|entry| &entry.value)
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
            Kind::Null | Kind::Faulty => Value::Null,
            Kind::Bool(value, _) => Value::Bool(*value),
            Kind::Number(number, _) => Value::Number(number.clone()),
            Kind::Text(text) => Value::String(text.to_string()),
            Kind::List(items) => items.iter().map(Self::to_json).collect(),
            Kind::Map(entries) => entries.iter().map(|entry| (&*entry.key, entry.value.to_json())).collect(),
        }
    }
}
