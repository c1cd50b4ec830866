//! Writes a value as text in each of OpenAPI's parameter styles.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use serde_json::Value;

use crate::call::{Failure, Problem, items, url_encoded};
use crate::plan::{Field, Style};

/// One `name=value` pair of a query string or a form. The name is not encoded yet.
pub struct Pair {
    pub name: String,
    pub encoded_value: String,
}

/// Returns a string unchanged, null as empty text, and any other value as JSON.
pub fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Null => "".into(),
        other => other.to_string().into(),
    }
}

/// Returns the bytes of a file, which a caller sends as Base64.
pub fn decoded_base64(field: &Field, value: &Value) -> Result<Bytes, Failure> {
    let decoded = BASE64_STANDARD.decode(&*text(value)).map(Bytes::from);
    decoded.map_err(|_| Failure::invalid(&field.argument, Problem::Format("Base64".into())))
}

pub fn in_path(field: &Field, value: &Value) -> String {
    let parts = parts(value, field.explode, |part| url_encoded(part).into_owned());
    if parts.iter().all(String::is_empty) {
        return String::new();
    }
    if field.style == Style::Simple {
        return parts.join(",");
    }
    let name_prefix = format!(";{}=", url_encoded(&field.name));
    let (start, separator) = match (field.style, field.explode) {
        (Style::Label, true) => (".", "."),
        (Style::Label, false) => (".", ","),
        (Style::Matrix, true) if value.is_object() => (";", ";"),
        (Style::Matrix, true) => (name_prefix.as_str(), name_prefix.as_str()),
        (Style::Matrix, false) => (name_prefix.as_str(), ","),
        _ => ("", ","),
    };
    format!("{start}{}", parts.join(separator))
}

pub fn in_header(field: &Field, value: &Value) -> Result<String, Problem> {
    let parts = parts(value, field.explode, str::to_owned);
    if parts
        .iter()
        .any(|part| part.contains(|c: char| c.is_ascii_control() && c != '\t'))
    {
        return Err(Problem::NotHeaderText);
    }
    if (value.is_array() || value.is_object()) && parts.iter().any(|part| part.contains(',')) {
        return Err(Problem::HoldsDelimiter(','));
    }
    Ok(parts.join(","))
}

/// Returns the pairs for a query string or a form. Null and an empty list produce no pair.
pub fn in_query(field: &Field, value: &Value) -> Result<Vec<Pair>, Problem> {
    let mut pairs = Vec::new();
    match value {
        _ if field.style == Style::DeepObject => {
            push_deep_object(field.name.clone(), value, &mut pairs)
        }
        Value::Object(members) if field.explode => {
            for (name, member) in members {
                push_repeated(name, member, &mut pairs);
            }
        }
        Value::Array(_) | Value::Object(_) if !field.explode => {
            let parts = parts(value, false, |part| url_encoded(part).into_owned());
            let (delimiter, separator) = match field.style {
                Style::SpaceDelimited => (' ', "%20"),
                Style::PipeDelimited => ('|', "%7C"),
                _ => (',', ","),
            };
            // A comma inside an item is encoded, so it differs from the separator. A space or a bar
            // inside an item would look the same as the separator.
            if parts.iter().any(|part| part.contains(separator)) {
                return Err(Problem::HoldsDelimiter(delimiter));
            }
            if !parts.is_empty() {
                pairs.push(Pair {
                    name: field.name.clone(),
                    encoded_value: parts.join(separator),
                });
            }
        }
        _ => push_repeated(&field.name, value, &mut pairs),
    }
    Ok(pairs)
}

/// Adds a pair with this name for each item that is not null.
fn push_repeated(name: &str, value: &Value, pairs: &mut Vec<Pair>) {
    let items = items(value);
    let pair = |item| Pair {
        name: name.into(),
        encoded_value: url_encoded(&text(item)).into_owned(),
    };
    pairs.extend(items.iter().filter(|item| !item.is_null()).map(pair));
}

/// Adds pairs in the style `deepObject`, such as `filter[region]=north`.
fn push_deep_object(name: String, value: &Value, pairs: &mut Vec<Pair>) {
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                push_deep_object(format!("{name}[{key}]"), member, pairs);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                push_deep_object(format!("{name}[{index}]"), item, pairs);
            }
        }
        _ => push_repeated(&name, value, pairs),
    }
}

/// Returns the encoded parts of a value: a list's items, an object's keys and values, or the single
/// value.
fn parts(value: &Value, explode: bool, encode: impl Fn(&str) -> String) -> Vec<String> {
    match value {
        Value::Array(items) => items
            .iter()
            .filter(|item| !item.is_null())
            .map(|item| encode(&text(item)))
            .collect(),
        Value::Object(members) => {
            let members = members
                .iter()
                .map(|(key, member)| [encode(key), encode(&text(member))]);
            if explode {
                members.map(|member| member.join("=")).collect()
            } else {
                members.flatten().collect()
            }
        }
        single => vec![encode(&text(single))],
    }
}
