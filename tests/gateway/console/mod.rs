//! Tests the web console, by direct request and in a real browser.

mod browser;
mod guards;
mod tasks;

use serde_json::{Value, json};

use crate::support::{Client, Project, Response};

const MAP: &str = include_str!("shop.yaml");
const DATA: &str = "CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT); INSERT INTO notes VALUES (1, '<img src=x onerror=alert(1)>')";

fn shop() -> Project {
    Project::new(MAP).with("data.sql", DATA)
}

fn run_task(client: &Client, task: &str, values: Value) -> Response {
    client.post(&format!("/console/api/{task}"), values)
}

fn call(client: &Client, route: &str, arguments: Value) -> Response {
    run_task(
        client,
        "call",
        json!({ "route": route, "arguments": arguments }),
    )
}

fn column(rows: &Value, key: &str) -> Vec<Value> {
    rows.as_array()
        .unwrap_or_else(|| panic!("{rows}"))
        .iter()
        .map(|row| row[key].clone())
        .collect()
}
