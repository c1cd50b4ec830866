//! Converts a value to the type that its schema expects, such as `"7"` to `7`.
//!
//! Only unambiguous values are converted. Every other value is left for the schema to refuse.

use std::collections::HashSet;
use std::ptr;

use jiff::civil::Date;
use serde_json::{Number, Value};

use super::schema_view::SchemaView;
use crate::call::{ArgumentValue, MAX_EXACT_INTEGER, Problem, are_all_exact};

/// Merges all occurrences of one argument, as in `?id=1&id=2`, into one value. Returns `None` if
/// there is no occurrence.
pub fn merge_occurrences(
    mut occurrences: Vec<ArgumentValue>,
    schema: SchemaView,
) -> Result<Option<Value>, Problem> {
    let into_value = |occurrence| match occurrence {
        ArgumentValue::Json(value) => value,
        ArgumentValue::Text(text) => Value::String(text),
    };
    let is_list = match &occurrences[..] {
        [] | [ArgumentValue::Json(_)] => false,
        [ArgumentValue::Text(text)] => {
            schema.declares_type("array")
                && !schema.declares_type("string")
                && !text.is_empty()
                && parse_json(text, '[').is_none()
        }
        _ if schema.declares_type("array") => true,
        _ => return Err(Problem::Repeated),
    };
    Ok(if is_list {
        Some(occurrences.into_iter().map(into_value).collect())
    } else {
        occurrences.pop().map(into_value)
    })
}

/// Converts the value of a caller's attribute. A number may also become a string, because the map's
/// author may mean text by `branch: 7`.
pub fn convert_attribute(value: &mut Value, schema: SchemaView) -> Result<(), Problem> {
    if value.is_number()
        && schema.declares_type("string")
        && !schema.declares_type("integer")
        && !schema.declares_type("number")
    {
        *value = value.to_string().into();
    }
    convert(value, schema)
}

/// Converts the value, and each of its items and members, where the meaning is unambiguous.
pub fn convert(value: &mut Value, schema: SchemaView) -> Result<(), Problem> {
    if let Value::String(text) = value
        && let Some(converted) = parse_text(text, schema)
    {
        if !are_all_exact(text.as_bytes()) {
            return Err(Problem::Inexact);
        }
        *value = converted;
    }
    match value {
        Value::Number(number)
            if !number.is_i64()
                && schema.declares_type("integer")
                && !schema.declares_type("number") =>
        {
            match number.as_f64().filter(|float| float.fract() == 0.0) {
                Some(integer) if integer.abs() < MAX_EXACT_INTEGER as f64 => {
                    *number = (integer as i64).into()
                }
                Some(_) => return Err(Problem::IntegerRange),
                None => {}
            }
        }
        Value::Array(items) => {
            let item_schema = schema.item();
            for item in items {
                convert(item, item_schema)?;
            }
        }
        Value::Object(members) => {
            for (name, member) in members {
                convert(member, schema.member(name))?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Whether this module converts every value in the same way under both schemas.
pub fn converts_alike(one: SchemaView, other: SchemaView) -> bool {
    let mut pairs = vec![(one, other)];
    // A schema may refer to itself, so each pair is visited only once.
    let mut seen = HashSet::new();
    while let Some((one, other)) = pairs.pop() {
        if conversions(one) != conversions(other) {
            return false;
        }
        let items = [one, other].map(|schema| schema.keyword("items"));
        if seen.insert(("items", items.map(ptr::from_ref))) {
            pairs.push((one.item(), other.item()));
        }
        let members = [one, other].map(|schema| schema.keyword("properties"));
        if seen.insert(("properties", members.map(ptr::from_ref))) {
            let names = members
                .into_iter()
                .filter_map(Value::as_object)
                .flat_map(|properties| properties.keys());
            pairs.extend(names.map(|name| (one.member(name), other.member(name))));
        }
    }
    true
}

/// Returns every property of a schema that affects a conversion in this module.
fn conversions(schema: SchemaView) -> [bool; 7] {
    let parses = |type_name| schema.declares_type(type_name) && !schema.declares_type("string");
    [
        schema.format() == Some("date"),
        schema.declares_type("array"),
        schema.declares_type("integer") && !schema.declares_type("number"),
        parses("integer") || parses("number"),
        parses("boolean"),
        parses("array"),
        parses("object"),
    ]
}

fn parse_text(text: &str, schema: SchemaView) -> Option<Value> {
    if schema.format() == Some("date") {
        let date = Date::strptime("%d.%m.%Y", text)
            .ok()
            .filter(|date| date.year() >= 1000)?;
        return Some(date.to_string().into());
    }
    if schema.declares_type("string") {
        return None;
    }
    match text.trim() {
        word if word.eq_ignore_ascii_case("true") => {
            schema.declares_type("boolean").then_some(true.into())
        }
        word if word.eq_ignore_ascii_case("false") => {
            schema.declares_type("boolean").then_some(false.into())
        }
        json if json.starts_with('[') => {
            parse_json(json, '[').filter(|_| schema.declares_type("array"))
        }
        json if json.starts_with('{') => {
            parse_json(json, '{').filter(|_| schema.declares_type("object"))
        }
        digits if schema.declares_type("integer") || schema.declares_type("number") => digits
            .parse::<i64>()
            .map(Number::from)
            .or_else(|_| digits.parse())
            .ok()
            .map(Value::Number),
        _ => None,
    }
}

/// Parses the text as JSON if it starts with `opening`.
fn parse_json(text: &str, opening: char) -> Option<Value> {
    if !text.starts_with(opening) {
        return None;
    }
    serde_json::from_str(text).ok()
}
