//! Spells the keywords of older drafts of JSON Schema, and of OpenAPI 3.0, as 2020-12 does.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

const BOUNDS: [(&str, &str); 2] = [
    ("minimum", "exclusiveMinimum"),
    ("maximum", "exclusiveMaximum"),
];

/// Returns the keywords of one schema. The schemas inside them are left as they are.
pub fn upgraded(schema: &Map<String, Value>) -> Vec<(&str, Cow<'_, Value>)> {
    let is_set = |key: &str| schema.get(key) == Some(&Value::Bool(true));
    let is_tuple = schema.get("items").is_some_and(Value::is_array);
    let mut keywords = Vec::new();
    for (key, value) in schema {
        let bound = BOUNDS.iter().find(|(inclusive, _)| inclusive == key);
        let key = match (key.as_str(), value) {
            ("items", _) if is_tuple => "prefixItems",
            ("additionalItems", _) if is_tuple => "items",
            ("additionalItems" | "nullable", _) => continue,
            ("exclusiveMinimum" | "exclusiveMaximum", Value::Bool(_)) => continue,
            _ if let Some((_, exclusive)) = bound.filter(|(_, flag)| is_set(flag)) => exclusive,
            ("type", Value::String(name)) if is_set("nullable") && name != "null" => {
                keywords.push(("type", Cow::Owned(json!([name, "null"]))));
                continue;
            }
            ("dependencies", Value::Object(members)) => {
                for (key, is_list) in [("dependentRequired", true), ("dependentSchemas", false)] {
                    let mut part = members.clone();
                    part.retain(|_, member| member.is_array() == is_list);
                    if !part.is_empty() {
                        keywords.push((key, Cow::Owned(part.into())));
                    }
                }
                continue;
            }
            (key, _) => key,
        };
        keywords.push((key, Cow::Borrowed(value)));
    }
    keywords
}
