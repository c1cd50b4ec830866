//! Moves what the gateway must not enforce from a schema into its description, where agents still
//! read it.

use serde_json::{Map, Value};

use super::digest::canonical;
use crate::plan::CHECKED_FORMATS;

/// Every program reads these formats alike. A server may accept more for any other one.
const EXACT_FORMATS: [&str; 4] = ["uuid", "date", "ipv4", "ipv6"];
/// Under these keywords, a schema that accepts more can make the whole accept less.
const TESTS: [&str; 4] = ["oneOf", "not", "if", "contains"];

/// Moves each inexact `format` into its description, except where the schema would then refuse
/// more. Returns whether it moved any.
pub fn move_formats(schema: &mut Map<String, Value>) -> bool {
    // A test may refer to any of the definitions.
    let keeps_definitions = schema.contains_key("$defs") && {
        let text = Value::from(schema.clone()).to_string();
        TESTS
            .iter()
            .any(|key| text.contains(&format!("\"{key}\":")))
    };
    let has_any_of = schema.contains_key("anyOf");
    let mut moved_in = Vec::new();
    for (key, value) in schema.iter_mut() {
        let parts = match (key.as_str(), value) {
            ("$defs", _) if keeps_definitions => continue,
            ("oneOf", _) if has_any_of => continue,
            (
                "properties" | "patternProperties" | "dependentSchemas" | "$defs",
                Value::Object(members),
            ) => Vec::from_iter(members.values_mut()),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(items)) => {
                Vec::from_iter(items)
            }
            ("items" | "additionalProperties" | "propertyNames" | "then" | "else", part) => {
                vec![part]
            }
            _ => continue,
        };
        for part in parts.into_iter().filter_map(Value::as_object_mut) {
            moved_in.extend(move_formats(part).then(|| key.clone()));
        }
    }
    // A value may now fit several of the choices.
    if moved_in.iter().any(|key| key == "oneOf")
        && let Some(choices) = schema.shift_remove("oneOf")
    {
        schema.insert("anyOf".into(), choices);
    }
    let is_inexact = |it: &&str| {
        !EXACT_FORMATS.contains(it) && schema.get("format").is_some_and(|format| format == it)
    };
    let Some(format) = CHECKED_FORMATS.into_iter().find(is_inexact) else {
        return !moved_in.is_empty();
    };
    schema.shift_remove("format");
    describe(schema, "format", format);
    true
}

/// Adds `(label: text)` to the schema's description.
pub fn describe(schema: &mut Map<String, Value>, label: &str, text: &str) {
    let described = schema.get("description").and_then(Value::as_str);
    let description = format!("{} ({label}: {text})", described.unwrap_or_default().trim());
    schema.insert("description".into(), description.trim_start().into());
}

/// Moves the default into the description, in words that do not depend on the order of its keys.
pub fn describe_default(schema: &mut Map<String, Value>, mut default: Value) {
    schema.shift_remove("default");
    default.sort_all_objects();
    describe(schema, "default", &default.to_string());
}

/// Describes the rules of a schema that applies only sometimes.
pub fn describe_conditional(schema: &mut Map<String, Value>, conditional: &Value) {
    let mut rules = conditional.as_object().cloned().unwrap_or_default();
    if let Some(words) = rules.shift_remove("description") {
        schema.entry("description").or_insert(words);
    }
    if !rules.is_empty() {
        describe(
            schema,
            "in some cases",
            &canonical(rules.into()).to_string(),
        );
    }
}
