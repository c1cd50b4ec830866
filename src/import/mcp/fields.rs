//! Splits a tool's input schema into one schema for each argument.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Map, Value, json};

use super::advice::describe_conditional;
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
    /// Whether a rule is for several arguments together. A default that the gateway adds could break it.
    pub has_joint_rule: bool,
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
    applies: Applies,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Applies {
    Always,
    /// One of several alternatives must apply.
    AsAlternative,
    /// It may be that no such part applies.
    OnCondition,
    /// It only decides whether other parts apply.
    AsCondition,
}

impl Fields {
    pub fn of(input: &Value) -> Result<Self, String> {
        if !input.is_object() && !input.is_null() {
            return Err("its input schema is not an object".into());
        }
        let parts = parts_of(input)?;
        let mut not_kept = Vec::from_iter(notes_on(&parts));
        // Each name has the schemas that all apply, those of which one applies, and those that may apply.
        let mut schemas = Map::new();
        let mut required = HashSet::new();
        for part in &parts {
            let may_not_apply = part.applies != Applies::Always;
            let properties = part.schema["properties"].as_object();
            for (name, schema) in properties.into_iter().flatten() {
                let lists = schemas.entry(name).or_insert(json!([[], [], []]));
                if let Some(Value::Array(list)) = lists.get_mut(part.applies as usize)
                    && !list.contains(schema)
                {
                    list.push(schema.clone());
                }
            }
            for name in list(&part.schema["required"]).filter_map(Value::as_str) {
                schemas.entry(name).or_insert(json!([[], [], []]));
                if !may_not_apply {
                    required.insert(name);
                }
            }
        }
        let mut fields = Vec::new();
        for (name, lists) in schemas {
            let choices = || joined("anyOf", &lists[1]).filter(|_| lists[2] == json!([]));
            let mut schema = joined("allOf", &lists[0])
                .or_else(choices)
                .unwrap_or(json!({}));
            let referred = schema["$ref"].as_str().and_then(|it| resolve(input, it));
            if let Value::Object(keywords) = &mut schema {
                for conditional in list(&lists[2]) {
                    // A description beside a reference hides that of its target.
                    if let Some(words) = referred.and_then(|it| it.get("description")) {
                        keywords.entry("description").or_insert(words.clone());
                    }
                    describe_conditional(keywords, conditional);
                }
            }
            match schema {
                Value::Bool(false) => not_kept.push(format!("no `{name}`: no value fits it")),
                schema => fields.push(Field {
                    required: required.contains(name.as_str()),
                    name,
                    schema,
                }),
            }
        }
        let is_joint = |part: &Part| JOINT_RULES.iter().any(|it| part.schema.get(it).is_some());
        Ok(Self {
            fields,
            has_joint_rule: parts.iter().any(is_joint),
            not_kept,
        })
    }
}

fn parts_of(input: &Value) -> Result<Vec<Part<'_>>, String> {
    let mut parts = vec![Part {
        schema: input,
        applies: Applies::Always,
    }];
    let mut next = 0;
    while let Some(part) = parts.get(next) {
        let (outer, applies) = (part.schema, part.applies);
        next += 1;
        let referred = outer["$ref"].as_str().map(|reference| {
            resolve(input, reference).ok_or("its input schema refers to one that is not there")
        });
        let always = list(&outer["allOf"]).chain(referred.transpose()?);
        let always = always.map(|schema| (schema, applies));
        let choices = list(&outer["anyOf"]).chain(list(&outer["oneOf"]));
        let choices = choices.map(|schema| (schema, applies.max(Applies::AsAlternative)));
        let branches = ["then", "else"].iter().filter_map(|key| outer.get(key));
        let dependent = ["dependentSchemas", "dependencies"].iter();
        let dependent = dependent
            .filter_map(|key| outer[key].as_object())
            .flat_map(Map::values);
        let conditional = branches
            .chain(dependent)
            .map(|schema| (schema, applies.max(Applies::OnCondition)));
        let condition = outer.get("if").map(|schema| (schema, Applies::AsCondition));
        for (schema, applies) in always.chain(choices).chain(condition).chain(conditional) {
            if parts.len() == MAX_PARTS {
                return Err(format!("its input schema has more than {MAX_PARTS} parts"));
            }
            if !parts.iter().any(|part| std::ptr::eq(part.schema, schema)) {
                parts.push(Part { schema, applies });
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
