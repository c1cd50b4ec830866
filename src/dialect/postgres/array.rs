//! Values and arrays in the text form that PostgreSQL reads into any type.

use serde_json::Value;

/// A string's own text, and any other value as JSON.
pub fn value_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The text of an array. In an array of JSON, an item that is a list is not another dimension.
pub fn array_text(items: &[Value], is_array_of_json: bool) -> String {
    let quoted = |text: String| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    let item_text = |item: &Value| match item {
        Value::Null => "NULL".into(),
        _ if is_array_of_json => quoted(item.to_string()),
        Value::Array(inner) => array_text(inner, false),
        _ => quoted(value_text(item)),
    };
    let items: Vec<_> = items.iter().map(item_text).collect();
    format!("{{{}}}", items.join(","))
}
