//! Tests the tool `query` on an OData source.

mod bound;
mod pushdown;
mod same_as_sqlite;
mod version_4;
mod virtual_tables;

use serde_json::{Value, json};

use super::gateway::Gateway;
use crate::support::Response;

impl Gateway {
    fn try_select(&self, text: &str, params: Value) -> Response {
        self.base.take_requests();
        self.send("query", json!({ "text": text, "params": params }))
    }

    /// Returns the values of each row.
    #[track_caller]
    fn select(&self, text: &str) -> Value {
        values_in(&self.try_select(text, json!({})))
    }

    /// Returns what the last query has asked of the base, below the root and without encoding.
    fn asked(&self) -> Vec<String> {
        let requests = self.base.requests().into_iter();
        let below_root = |target: String| target.split_once(".odata/").unwrap().1.to_owned();
        requests
            .map(|request| below_root(request.decoded()))
            .collect()
    }
}

#[track_caller]
fn values_in(response: &Response) -> Value {
    assert_eq!(response.status, 200, "{}", response.text);
    let body = response.json();
    let rows = body["rows"].as_array().unwrap().iter();
    rows.map(|row| Value::from_iter(row.as_object().unwrap().values().cloned()))
        .collect()
}

/// Returns the value of an option in a request, or an empty string.
fn option<'a>(request: &'a str, name: &str) -> &'a str {
    let mut options = request.split(['?', '&']);
    let value = options.find_map(|option| option.strip_prefix(name)?.strip_prefix('='));
    value.unwrap_or_default()
}

/// Returns the key of the generated object with this number. Keys do not grow with numbers.
fn key(kind: u32, number: usize) -> String {
    let scattered = (number as u32).wrapping_mul(0x9e37_79b1);
    format!("{scattered:08x}-0000-0000-0000-{kind:012x}")
}
