//! Turns unambiguous near misses into what a schema asks for. All else is left for it to refuse.

use jiff::civil::Date;
use serde_json::{Number, Value};

use crate::call::{Given, Problem};

/// Past this a float no longer tells one integer from the next.
const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

/// The one value that the occurrences of a name make up, if there are any.
pub fn gather(mut given: Vec<Given>, schema: &Value) -> Result<Option<Value>, Problem> {
    let into_value = |given| match given {
        Given::Json(value) => value,
        Given::Text(text) => Value::String(text),
    };
    let is_list = match &given[..] {
        [] | [Given::Json(_)] => false,
        [Given::Text(text)] => {
            takes(schema, "array") && !takes(schema, "string") && !text.is_empty() && json_of(text, '[').is_none()
        }
        _ if takes(schema, "array") => true,
        _ => return Err(Problem::Repeated),
    };
    Ok(if is_list { Some(given.into_iter().map(into_value).collect()) } else { given.pop().map(into_value) })
}

/// An attribute is typed by the map's author, to whom `branch: 7` may well be text.
pub fn attribute(value: &mut Value, schema: &Value) -> Result<(), Problem> {
    if value.is_number() && schema["type"] == "string" {
        *value = value.to_string().into();
    }
    near_misses(value, schema)
}

pub fn near_misses(value: &mut Value, schema: &Value) -> Result<(), Problem> {
    if let Value::String(text) = value
        && let Some(meant) = from_text(text, schema)
    {
        *value = meant;
    }
    match value {
        Value::Number(number) if !number.is_i64() && takes(schema, "integer") && !takes(schema, "number") => {
            match number.as_f64().filter(|float| float.fract() == 0.0) {
                Some(whole) if whole.abs() < LARGEST_EXACT => *number = (whole as i64).into(),
                Some(_) => return Err(Problem::IntegerRange),
                None => {}
            }
        }
        Value::Array(items) => {
            let item_schema = keyword(schema, "items");
            items.iter_mut().try_for_each(|item| near_misses(item, item_schema))?;
        }
        Value::Object(members) => {
            let properties = keyword(schema, "properties");
            members.iter_mut().try_for_each(|(name, member)| near_misses(member, &properties[name]))?;
        }
        _ => {}
    }
    Ok(())
}

fn from_text(text: &str, schema: &Value) -> Option<Value> {
    if keyword(schema, "format") == "date" {
        let date = Date::strptime("%d.%m.%Y", text).ok().filter(|date| date.year() >= 1000)?;
        return Some(date.to_string().into());
    }
    if takes(schema, "string") {
        return None;
    }
    match text.trim() {
        word if word.eq_ignore_ascii_case("true") => takes(schema, "boolean").then_some(true.into()),
        word if word.eq_ignore_ascii_case("false") => takes(schema, "boolean").then_some(false.into()),
        json if json.starts_with('[') => json_of(json, '[').filter(|_| takes(schema, "array")),
        json if json.starts_with('{') => json_of(json, '{').filter(|_| takes(schema, "object")),
        digits if takes(schema, "integer") || takes(schema, "number") => {
            digits.parse::<i64>().map(Number::from).or_else(|_| digits.parse()).ok().map(Value::Number)
        }
        _ => None,
    }
}

fn json_of(text: &str, opening: char) -> Option<Value> {
    text.starts_with(opening).then(|| serde_json::from_str(text).ok())?
}

/// Whether the schema names this JSON type, by itself or through its values or branches.
fn takes(schema: &Value, wanted: &str) -> bool {
    match &schema["type"] {
        Value::String(name) => name == wanted,
        Value::Array(names) => names.iter().any(|name| name == wanted),
        _ => {
            let mut literals = schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"));
            literals.any(|literal| type_of(literal) == wanted) || branches(schema).any(|branch| takes(branch, wanted))
        }
    }
}

/// A keyword of the schema, or of the only branch that has it.
fn keyword<'a>(schema: &'a Value, name: &str) -> &'a Value {
    schema.get(name).unwrap_or_else(|| {
        let mut found = branches(schema).filter_map(|branch| branch.get(name));
        found.next().filter(|_| found.next().is_none()).unwrap_or(&Value::Null)
    })
}

fn branches(schema: &Value) -> impl Iterator<Item = &Value> {
    ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|name| schema[name].as_array()).flatten()
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
