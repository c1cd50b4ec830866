//! Remembers how a description spells its numbers and booleans. A schema may say that `1.10` is
//! text, and the parsed value `1.1` is then a different one.

use std::collections::HashMap;
use std::ptr;

use serde_json::Value;
use serde_json::value::RawValue;

use super::{list, members};
use crate::map::{Node, NodeKind};

/// The spellings that differ from what JSON prints, by the address of the value. The members and
/// items of a document stay where they are when the document is moved.
#[derive(Default)]
pub struct Spellings(HashMap<*const Value, String>);

impl Spellings {
    /// Returns a number or a boolean of a document as it is written there, and a string unchanged.
    pub fn of(&self, value: &Value) -> String {
        match (value, self.0.get(&ptr::from_ref(value))) {
            (Value::String(text), _) | (_, Some(text)) => text.clone(),
            (other, None) => other.to_string(),
        }
    }

    /// Notes the spellings in `value`, which was made from `node`.
    pub fn add_yaml(&mut self, value: &Value, node: &Node) {
        match &node.kind {
            NodeKind::Bool(_, text) | NodeKind::Number(_, text) => self.add(value, text),
            NodeKind::List(items) => {
                for (value, item) in list(value).iter().zip(items.iter()) {
                    self.add_yaml(value, item);
                }
            }
            NodeKind::Map(entries) => {
                for entry in entries.iter() {
                    self.add_yaml(&value[&*entry.key], &entry.value);
                }
            }
            NodeKind::Null | NodeKind::Text(_) | NodeKind::Invalid => {}
        }
    }

    /// Notes the spellings in `value`, which was parsed from `text`. In JSON only a float has more
    /// than one spelling, so only the parts that hold one are parsed again.
    pub fn add_json(&mut self, value: &Value, text: &str) {
        match value {
            _ if !has_float(value) => {}
            Value::Array(items) => {
                let written: Vec<&RawValue> = serde_json::from_str(text).unwrap_or_default();
                for (item, written) in items.iter().zip(written) {
                    self.add_json(item, written.get());
                }
            }
            Value::Object(_) => {
                let written: HashMap<String, &RawValue> =
                    serde_json::from_str(text).unwrap_or_default();
                for (key, written) in written {
                    self.add_json(&value[key], written.get());
                }
            }
            _ => self.add(value, text),
        }
    }

    fn add(&mut self, value: &Value, spelling: &str) {
        let printed = value.to_string();
        if printed != spelling {
            self.0.insert(value, spelling.into());
        }
    }
}

fn has_float(value: &Value) -> bool {
    value.is_f64()
        || list(value).iter().any(has_float)
        || members(value).any(|(_, member)| has_float(member))
}
