//! The JSON Schema of a map, for completion in editors. It takes every spelling that the compiler does.

use serde_json::{Map, Value, json};

use crate::map::SCHEMA_KEYWORDS;

/// Sections that one plain value may stand for.
const SECTIONS_WITH_SHORT_FORM: [&str; 5] = ["param", "schema", "query", "question", "item"];

pub fn map_schema() -> Value {
    let mut sections: Map<String, Value> =
        serde_yaml::from_str(include_str!("map_schema.yaml")).expect("it is valid YAML");
    for keyword in SCHEMA_KEYWORDS
        .iter()
        .filter(|keyword| sections["schema"].get(**keyword).is_none())
        .collect::<Vec<_>>()
    {
        sections["schema"][keyword] = format!("any | The JSON Schema keyword {keyword}").into();
    }
    for (keyword, line) in sections["schema"].as_object().cloned().unwrap_or_default() {
        sections["param"][keyword] = line;
    }
    let mut definitions: Map<_, _> = sections
        .iter()
        .map(|(name, keys)| (name.clone(), section_schema(name, keys)))
        .collect();
    let mut schema = json!({ "$schema": "http://json-schema.org/draft-07/schema#", "title": "A routegate route map" });
    for (keyword, value) in definitions
        .shift_remove("map")
        .iter()
        .filter_map(Value::as_object)
        .flatten()
    {
        schema[keyword] = value.clone();
    }
    schema["type"] = "object".into();
    schema["definitions"] = definitions.into();
    schema
}

fn section_schema(name: &str, keys: &Value) -> Value {
    let keys = || keys.as_object().into_iter().flatten();
    let property = |(key, line): (&String, &Value)| {
        let (kind, description) = line.as_str()?.split_once(" | ")?;
        let mut schema = kind_schema(kind);
        // Beside `$ref`, this draft ignores every other keyword.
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

fn kind_schema(kind: &str) -> Value {
    match kind {
        "any" => json!({}),
        "text" => json!({ "type": ["string", "number", "boolean"] }),
        "version" => json!({ "enum": [1, "1", "1.0"] }),
        "count" => json!({ "type": ["integer", "string"], "minimum": 0, "pattern": "^[0-9]+$" }),
        "flag" => {
            json!({ "anyOf": [{ "type": "boolean" }, case_insensitive_schema("true false yes no on off")] })
        }
        _ if let Some(item) = kind.strip_prefix("list of ").map(kind_schema) => {
            let item_or_null = json!({ "anyOf": [item, { "type": "null" }] });
            json!({ "anyOf": [{ "type": "array", "items": item_or_null }, item_or_null] })
        }
        _ if let Some(member) = kind.strip_prefix("named ") => {
            json!({ "type": ["object", "null"], "patternProperties": { "^(x-|<<$)": {} }, "additionalProperties": kind_schema(member) })
        }
        _ if let Some(words) = kind.strip_prefix("one of ") => {
            json!({ "anyOf": [{ "enum": words.split(' ').collect::<Value>() }, case_insensitive_schema(words)] })
        }
        section => json!({ "$ref": format!("#/definitions/{section}") }),
    }
}

fn case_insensitive_schema(words: &str) -> Value {
    let letter_pattern = |letter: char| match letter {
        ' ' => "|".into(),
        letter => format!(
            "[{}{}]",
            letter.to_ascii_lowercase(),
            letter.to_ascii_uppercase()
        ),
    };
    json!({ "type": "string", "pattern": format!("^({})$", words.chars().map(letter_pattern).collect::<String>()) })
}
