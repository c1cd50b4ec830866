//! A compiled JSON Schema, which the gateway validates values with and publishes.

use std::sync::Arc;

use jsonschema::{Draft, ValidationError, Validator};
use serde_json::Value;

/// The values of `format` that the validator checks.
#[rustfmt::skip]
pub const CHECKED_FORMATS: [&str; 14] = [
    "date", "date-time", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uri-reference",
    "uri-template", "uuid", "json-pointer", "regex",
];

/// The keywords that can restrict the type of a value.
pub const TYPING_KEYWORDS: [&str; 7] = ["type", "enum", "const", "anyOf", "oneOf", "allOf", "$ref"];

/// The keywords whose value is one schema.
#[rustfmt::skip]
pub const SUBSCHEMA_KEYWORDS: [&str; 10] = [
    "items", "contains", "additionalProperties", "propertyNames", "unevaluatedItems",
    "unevaluatedProperties", "not", "if", "then", "else",
];

/// A JSON Schema with its validator.
pub struct Schema {
    pub json: Value,
    pub validator: Arc<Validator>,
}

impl Schema {
    pub fn new(json: Value) -> Result<Self, Box<ValidationError<'static>>> {
        let options = jsonschema::options()
            .with_draft(Draft::Draft202012)
            .should_validate_formats(true);
        let validator = options.offline().build(&json).map_err(Box::new)?.into();
        Ok(Self { json, validator })
    }

    /// Returns the schema for use under `properties.NAME` of another schema, where `#` means the
    /// root of that other schema.
    pub fn as_property(&self, name: &str) -> Value {
        self.moved_to(&format!(
            "/properties/{}",
            name.replace('~', "~0").replace('/', "~1")
        ))
    }

    /// Returns the schema for use at this JSON pointer of a larger document, with its references
    /// adjusted.
    pub fn moved_to(&self, pointer: &str) -> Value {
        let mut json = self.json.clone();
        each_reference(&mut json, &mut |target| {
            if target.starts_with('#') {
                target.insert_str(1, pointer);
            }
        });
        json
    }
}

/// Visits the text of every `$ref` in a document.
pub fn each_reference(json: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match json {
        Value::Array(items) => {
            for item in items {
                each_reference(item, visit);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                match member {
                    Value::String(target) if key == "$ref" => visit(target),
                    other => each_reference(other, visit),
                }
            }
        }
        _ => {}
    }
}
