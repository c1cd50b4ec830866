//! Checks whether the value of a caller's attribute is usable in the places where routes put it.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{Schema, SchemaView, coerce};

/// A condition that one or more routes put on the value of an attribute.
pub struct AttributeRule {
    pub attribute: String,
    /// The schema of the argument that the attribute fills.
    pub schema: Arc<Schema>,
    /// True if the value goes into a URL, a header or a form. A service may read an empty value
    /// there as "no filter", so an empty value is refused.
    pub refuses_empty: bool,
}

impl AttributeRule {
    /// Returns the index of each rule that these attributes break. An absent attribute breaks no
    /// rule.
    pub fn find_broken(rules: &[Self], attributes: &Map<String, Value>) -> Vec<usize> {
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
            .is_some_and(|argument| !(self.refuses_empty && is_empty_value(&argument)))
    }
}

impl Schema {
    /// Converts an attribute to an argument with this schema. Returns `None` if it does not fit.
    pub fn argument_from(&self, attribute: &Value) -> Option<Value> {
        let mut value = attribute.clone();
        coerce::convert_attribute(&mut value, SchemaView::of(&self.json)).ok()?;
        self.validator.is_valid(&value).then_some(value)
    }
}

/// Whether the value, or any part of it, would be sent as empty text. Parts count because a service
/// may read each part as a separate filter.
pub fn is_empty_value(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        // A null item is left out when the list is sent, which only makes the filter narrower.
        Value::Array(items) => {
            items.iter().all(Value::is_null)
                || items
                    .iter()
                    .any(|item| !item.is_null() && is_empty_value(item))
        }
        Value::Object(members) => members.is_empty() || members.values().any(is_empty_value),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
