//! Moves what the gateway must not enforce from a schema into its description, where agents still
//! read it.

use serde_json::{Map, Value};

use crate::plan::CHECKED_FORMATS;

/// Whether the gateway would refuse values by this keyword that servers commonly accept. For a
/// server a `format` is only an annotation, and in Python `\w` matches the letters of any language.
pub fn is_only_advice(key: &str, value: &Value) -> bool {
    match (key, value.as_str()) {
        ("format", Some(format)) => CHECKED_FORMATS.contains(&format),
        ("pattern", Some(pattern)) => {
            let pattern = pattern.replace(r"\\", "");
            [r"\w", r"\b"].iter().any(|class| pattern.contains(class))
        }
        _ => false,
    }
}

/// Adds `(label: text)` to the schema's description.
pub fn describe(schema: &mut Map<String, Value>, label: &str, text: &str) {
    let described = schema.get("description").and_then(Value::as_str);
    let description = format!("{} ({label}: {text})", described.unwrap_or_default().trim());
    schema.insert("description".into(), description.trim_start().into());
}

/// Returns a schema that accepts any value, and that describes one which applies only sometimes.
pub fn unenforced(schema: &Value) -> Value {
    let mut rules = schema.as_object().cloned().unwrap_or_default();
    let mut words = Map::from_iter(rules.shift_remove_entry("description"));
    if !rules.is_empty() {
        describe(&mut words, "in some cases", &Value::from(rules).to_string());
    }
    words.into()
}
