//! Runs the commands in the files that ship the gateway, without Docker or a CI service.

mod compose;
mod image;
mod recipes;

use serde_json::Value;

/// Reads YAML, which may have anchors.
fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}

fn texts(list: &Value) -> Vec<&str> {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item.as_str().unwrap()).collect()
}
