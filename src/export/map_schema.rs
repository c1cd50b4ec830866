//! Builds the JSON Schema of a map from `map_schema.yaml`, for completion in editors. The schema
//! accepts every spelling that the compiler accepts.

use serde_json::{Map, Value, json};

use crate::map::SCHEMA_KEYWORDS;
use crate::plan::each_reference;

/// The sections that can also be written as one plain value.
const SECTIONS_WITH_SHORT_FORM: [&str; 5] = ["param", "schema", "query", "question", "item"];

/// The prefix of the definitions for a map with `extends`.
const OVERRIDE: &str = "override_";

pub fn map_schema() -> Value {
    let mut sections: Map<String, Value> =
        serde_yaml::from_str(include_str!("map_schema.yaml")).expect("it is valid YAML");
    for keyword in SCHEMA_KEYWORDS {
        if sections["schema"].get(keyword).is_none() {
            sections["schema"][keyword] = format!("any | The JSON Schema keyword {keyword}").into();
        }
    }
    // An argument accepts every keyword of a schema.
    for (keyword, line) in sections["schema"].as_object().cloned().unwrap_or_default() {
        sections["param"][keyword] = line;
    }
    let mut definitions: Map<_, _> = sections
        .iter()
        .map(|(name, keys)| (name.clone(), section_schema(name, keys)))
        .collect();
    let overrides: Vec<_> = definitions
        .iter()
        .map(|(name, whole)| (format!("{OVERRIDE}{name}"), override_schema(whole.clone())))
        .collect();
    definitions.extend(overrides);
    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A routegate route map",
    });
    // Every map fits the schema of an override, and one without `extends` must also be whole.
    schema["if"] = json!({ "required": ["extends"] });
    schema["else"] = kind_schema("map");
    if let Some(Value::Object(root)) = definitions.shift_remove(&format!("{OVERRIDE}map")) {
        for (keyword, value) in root {
            schema[keyword] = value;
        }
    }
    schema["type"] = "object".into();
    schema["required"] = json!(["version"]);
    schema["definitions"] = definitions.into();
    schema
}

/// Returns the schema of one section of `map_schema.yaml`.
fn section_schema(name: &str, keys: &Value) -> Value {
    let keys = || keys.as_object().into_iter().flatten();
    let property = |(key, line): (&String, &Value)| {
        let (kind, description) = line.as_str()?.split_once(" | ")?;
        let mut schema = kind_schema(kind);
        // Draft 7 ignores every keyword that is next to `$ref`.
        if schema.get("$ref").is_some() {
            schema = json!({ "allOf": [schema] });
        }
        schema["description"] = description.into();
        Some((key.trim_end_matches('!').to_owned(), schema))
    };
    let types = if SECTIONS_WITH_SHORT_FORM.contains(&name) {
        json!(["object", "null", "string", "boolean"])
    } else {
        json!(["object", "null"])
    };
    json!({
        "type": types,
        "properties": keys().filter_map(property).collect::<Value>(),
        "patternProperties": { "^(x-|<<$)": {} },
        "additionalProperties": false,
        "required": keys().filter_map(|(key, _)| key.strip_suffix('!')).collect::<Value>(),
    })
}

/// Returns the schema of a section that overrides another: no key is required, and any may be
/// `null`.
fn override_schema(mut section: Value) -> Value {
    let or_null = |schema: &Value| json!({ "anyOf": [schema, { "type": "null" }] });
    each_reference(&mut section, &mut |target| {
        target.insert_str("#/definitions/".len(), OVERRIDE);
    });
    section["required"] = json!([]);
    let properties = section["properties"].as_object_mut().into_iter().flatten();
    for (_, property) in properties {
        if let Some(member) = property.get_mut("additionalProperties") {
            *member = or_null(member);
        }
        let description = property["description"].clone();
        *property = or_null(property);
        property["description"] = description;
    }
    section
}

/// Returns the schema of a kind of value, as the top of `map_schema.yaml` defines the kinds.
fn kind_schema(kind: &str) -> Value {
    match kind {
        "any" => json!({}),
        "text" => json!({ "type": ["string", "number", "boolean"] }),
        "version" => json!({ "enum": [1, "1", "1.0"] }),
        "count" => json!({ "type": ["integer", "string"], "minimum": 0, "pattern": "^[0-9]+$" }),
        "flag" => {
            let words = case_insensitive_schema("true false yes no on off");
            json!({ "anyOf": [{ "type": "boolean" }, words] })
        }
        _ if let Some((one, other)) = kind.split_once(" or ") => {
            json!({ "anyOf": [kind_schema(one), kind_schema(other)] })
        }
        _ if let Some(item) = kind.strip_prefix("list of ").map(kind_schema) => {
            let item_or_null = json!({ "anyOf": [item, { "type": "null" }] });
            json!({ "anyOf": [{ "type": "array", "items": item_or_null }, item_or_null] })
        }
        _ if let Some(member) = kind.strip_prefix("named ") => {
            json!({
                "type": ["object", "null"],
                "patternProperties": { "^(x-|<<$)": {} },
                "additionalProperties": kind_schema(member),
            })
        }
        _ if let Some(words) = kind.strip_prefix("one of ") => {
            let exact = json!({ "enum": words.split(' ').collect::<Value>() });
            json!({ "anyOf": [exact, case_insensitive_schema(words)] })
        }
        section => json!({ "$ref": format!("#/definitions/{section}") }),
    }
}

/// Returns a schema that accepts each of the space-separated words, in upper or lower case.
fn case_insensitive_schema(words: &str) -> Value {
    let letter_pattern = |letter: char| match letter {
        ' ' => "|".into(),
        letter => format!(
            "[{}{}]",
            letter.to_ascii_lowercase(),
            letter.to_ascii_uppercase()
        ),
    };
    let alternatives: String = words.chars().map(letter_pattern).collect();
    json!({ "type": "string", "pattern": format!("^({alternatives})$") })
}
