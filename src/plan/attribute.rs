//! Whether the value of a caller's attribute can be used where a route puts it.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{Expected, Schema, coerce};

/// What one or more routes ask of an attribute's value.
pub struct AttributeRule {
    pub attribute: String,
    /// The schema of the argument that it fills.
    pub schema: Arc<Schema>,
    /// It goes into a URL, a header or a form. A service may take an empty value there for no filter at all.
    pub refuses_empty: bool,
}

impl AttributeRule {
    /// The index of each rule that these attributes break. One that is absent breaks none.
    pub fn broken(rules: &[Self], attributes: &Map<String, Value>) -> Vec<usize> {
        let is_broken = |rule: &Self| {
            attributes
                .get(&rule.attribute)
                .is_some_and(|value| !rule.accepts(value))
        };
        (0..rules.len())
            .filter(|index| is_broken(&rules[*index]))
            .collect()
    }

    fn accepts(&self, value: &Value) -> bool {
        self.schema
            .argument_from(value)
            .is_some_and(|argument| !(self.refuses_empty && is_empty(&argument)))
    }
}

impl Schema {
    /// An attribute as the argument with this schema takes it, if it fits.
    pub fn argument_from(&self, attribute: &Value) -> Option<Value> {
        let mut value = attribute.clone();
        coerce::attribute(&mut value, Expected::of(&self.json)).ok()?;
        self.validator.is_valid(&value).then_some(value)
    }
}

/// Whether it, or any part of it, would be sent as no text. A service may read each part as a filter of its own.
pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        // A null is left out of a list, which only narrows it.
        Value::Array(items) => {
            items.iter().all(Value::is_null)
                || items.iter().any(|item| !item.is_null() && is_empty(item))
        }
        Value::Object(members) => members.is_empty() || members.values().any(is_empty),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
