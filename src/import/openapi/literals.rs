//! Reads the values in `enum`, `const` and `default` as their schema's type, because YAML only
//! guesses a value's type from its spelling.

use std::collections::HashSet;

use serde_json::{Number, Value};

use super::list;
use super::merged_schema::MergedSchema;
use crate::map::parse_boolean;

/// Every integer up to this one is exact as a float.
const MAX_EXACT_INTEGER: f64 = (1_u64 << 53) as f64;

/// Returns the values that `const` or `enum` allows, each once. It is empty if there is neither.
pub fn allowed(schema: &MergedSchema) -> Vec<Value> {
    allowed_as(&schema.types(), schema)
}

/// Like `allowed`, for a schema whose types are declared elsewhere.
pub fn allowed_as(types: &[&str], schema: &MergedSchema) -> Vec<Value> {
    let constant = schema.parts.iter().find_map(|part| part.get("const"));
    let written = constant.map_or(list(schema.keyword("enum")), std::slice::from_ref);
    distinct(written.iter().map(|value| typed(value, types, schema)))
}

pub fn default(schema: &MergedSchema) -> Value {
    typed(schema.keyword("default"), &schema.types(), schema)
}

/// Drops the repeated values. `1` and `1.0` are the same value in JSON Schema.
pub fn distinct(values: impl Iterator<Item = Value>) -> Vec<Value> {
    let mut seen = HashSet::new();
    let is_new = |value: &Value| seen.insert(as_integer(value).unwrap_or_else(|| value.clone()));
    values.filter(is_new).collect()
}

fn typed(value: &Value, types: &[&str], schema: &MergedSchema) -> Value {
    let allows = |name| types.contains(&name);
    let is_numeric = allows("integer") || allows("number");
    let inner =
        |value: &Value, schemas: Vec<&Value>| match MergedSchema::of(&schemas, schema.documents) {
            Ok(inner) => typed(value, &inner.types(), &inner),
            Err(_) => value.clone(),
        };
    let converted = match value {
        Value::Null => None,
        Value::Array(items) => {
            let item = |item| inner(item, vec![schema.keyword("items")]);
            Some(items.iter().map(item).collect())
        }
        Value::Object(members) => {
            let member = |(name, member)| (name, inner(member, schema.property_schemas(name)));
            Some(
                members
                    .iter()
                    .map(|(name, value)| member((name.as_str(), value)))
                    .collect(),
            )
        }
        Value::Number(_) if is_numeric => as_integer(value).filter(|_| !allows("number")),
        Value::Bool(_) if allows("boolean") => None,
        _ if allows("string") => Some(schema.documents.spellings.of(value).into()),
        Value::String(text) if is_numeric && let Some(number) = parse_number(text) => Some(number),
        Value::String(text) if allows("boolean") => parse_boolean(text).map(Value::Bool),
        _ => None,
    };
    converted.unwrap_or_else(|| value.clone())
}

/// Reads a number that YAML left as text, such as `010`, or that the description quotes.
fn parse_number(text: &str) -> Option<Value> {
    if let Ok(integer) = text.parse::<i128>() {
        return Number::from_i128(integer).map(Value::Number);
    }
    let float = Value::Number(Number::from_f64(text.parse().ok()?)?);
    as_integer(&float).or(Some(float))
}

/// Returns a float such as `1e3` as an integer.
fn as_integer(value: &Value) -> Option<Value> {
    let float = value.as_f64().filter(|_| value.is_f64())?;
    (float.fract() == 0.0 && float.abs() <= MAX_EXACT_INTEGER).then(|| (float as i64).into())
}
