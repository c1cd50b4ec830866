//! Splits a tool's input schema into one schema for each argument.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Map, Value, json};

use super::schema::resolve;

/// The most schemas that the root of an input schema may be made of.
const MAX_PARTS: usize = 1000;
/// These keywords are rules for the arguments together, which `params` cannot state.
#[rustfmt::skip]
const JOINT_RULES: [&str; 10] = [
    "anyOf", "oneOf", "not", "if", "dependencies", "dependentRequired", "dependentSchemas",
    "minProperties", "maxProperties", "propertyNames",
];
/// These keywords allow arguments that have no name in `properties`.
const OPENERS: [&str; 3] = [
    "additionalProperties",
    "patternProperties",
    "unevaluatedProperties",
];

pub struct Fields {
    pub fields: Vec<Field>,
    pub not_kept: Vec<String>,
}

pub struct Field {
    pub name: String,
    /// Its references point into the input schema.
    pub schema: Value,
    pub required: bool,
}

/// A schema that describes the arguments together.
struct Part<'a> {
    schema: &'a Value,
    /// Whether it is one of several alternatives, and so need not apply.
    is_alternative: bool,
}

impl Fields {
    pub fn of(input: &Value) -> Result<Self, String> {
        if !input.is_object() && !input.is_null() {
            return Err("its input schema is not an object".into());
        }
        let parts = parts_of(input)?;
        let mut not_kept = Vec::from_iter(notes_on(&parts));
        // Each name has the schemas that all apply, and those of which one applies.
        let mut schemas = Map::new();
        let mut required = HashSet::new();
        for part in &parts {
            let properties = part.schema["properties"].as_object();
            for (name, schema) in properties.into_iter().flatten() {
                let lists = schemas.entry(name).or_insert(json!([[], []]));
                if let Value::Array(list) = &mut lists[usize::from(part.is_alternative)]
                    && !list.contains(schema)
                {
                    list.push(schema.clone());
                }
            }
            for name in list(&part.schema["required"]).filter_map(Value::as_str) {
                schemas.entry(name).or_insert(json!([[], []]));
                if !part.is_alternative {
                    required.insert(name);
                }
            }
        }
        let mut fields = Vec::new();
        for (name, lists) in schemas {
            let schema = joined("allOf", &lists[0]).or_else(|| joined("anyOf", &lists[1]));
            match schema.unwrap_or(json!({})) {
                Value::Bool(false) => not_kept.push(format!("no `{name}`: no value fits it")),
                schema => fields.push(Field {
                    required: required.contains(name.as_str()),
                    name,
                    schema,
                }),
            }
        }
        Ok(Self { fields, not_kept })
    }
}

fn parts_of(input: &Value) -> Result<Vec<Part<'_>>, String> {
    let mut parts = vec![Part {
        schema: input,
        is_alternative: false,
    }];
    let mut next = 0;
    while let Some(part) = parts.get(next) {
        let (outer, is_alternative) = (part.schema, part.is_alternative);
        next += 1;
        let referred = outer["$ref"].as_str().map(|reference| {
            resolve(input, reference).ok_or("its input schema refers to one that is not there")
        });
        let always = list(&outer["allOf"]).chain(referred.transpose()?);
        let always = always.map(|schema| (schema, is_alternative));
        let choices = list(&outer["anyOf"]).chain(list(&outer["oneOf"]));
        let choices = choices.chain(["then", "else"].iter().filter_map(|key| outer.get(key)));
        for (schema, is_alternative) in always.chain(choices.map(|schema| (schema, true))) {
            if parts.len() == MAX_PARTS {
                return Err(format!("its input schema has more than {MAX_PARTS} parts"));
            }
            if !parts.iter().any(|part| std::ptr::eq(part.schema, schema)) {
                parts.push(Part {
                    schema,
                    is_alternative,
                });
            }
        }
    }
    Ok(parts)
}

fn notes_on(parts: &[Part]) -> BTreeSet<String> {
    let mut notes = BTreeSet::new();
    for Part { schema, .. } in parts {
        for key in JOINT_RULES.iter().filter(|key| schema.get(key).is_some()) {
            notes.insert(format!(
                "only the server checks the rule `{key}` for the arguments together"
            ));
        }
        let is_open = |key: &&str| schema.get(key).is_some_and(|others| others != false);
        if OPENERS.iter().any(is_open) {
            notes.insert("the server takes other arguments too; declare them in `params`".into());
        }
    }
    notes
}

fn joined(keyword: &str, schemas: &Value) -> Option<Value> {
    match schemas.as_array()?.as_slice() {
        [] => None,
        [only] => Some(only.clone()),
        several => Some(json!({ keyword: several })),
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
