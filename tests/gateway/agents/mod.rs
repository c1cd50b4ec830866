//! Tests the MCP features that agents get beyond plain tools.

mod choices;
mod confirm;
mod conformance;
mod content;
mod follow_ups;
mod listen;
mod long_calls;
mod official;
mod publications;
mod search;
mod sessions;
mod stdio;

use serde_json::{Value, json};

use crate::support::{Client, Project, Response};

const MAP: &str = include_str!("shop.yaml");
const DATA: &str = "
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, region TEXT);
INSERT INTO orders VALUES (1, 'Harbour Cafe', 'EU'), (2, 'Hill Bakery', 'US'), (12, 'Harbour Cafe', 'EU'), (20, 'Mill Inn', 'EU');
CREATE TABLE log (line TEXT)";
const MODERN: &str = "2026-07-28";

fn shop() -> Project {
    Project::new(MAP).with("data.sql", DATA)
}

/// Returns the lines that the writing tools have added to the table `log`.
fn logged_writes(project: &Project) -> Vec<String> {
    let database = project.database();
    let mut lines = database.prepare("SELECT line FROM log").unwrap();
    lines
        .query_map([], |row| row.get(0))
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

/// Adds the `_meta` that a client sends if it can show forms.
fn with_meta(mut params: Value) -> Value {
    if params.get("_meta").is_none() {
        params["_meta"] =
            json!({ "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} } });
    }
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
    params
}

pub fn modern_rpc(client: &Client, method: &str, params: Value) -> Response {
    let client = client
        .header("MCP-Protocol-Version", MODERN)
        .header("Mcp-Method", method);
    let name = params
        .get("name")
        .or(params.get("uri"))
        .and_then(Value::as_str);
    name.map_or(client.clone(), |name| client.header("Mcp-Name", name))
        .rpc(method, with_meta(params))
}

#[track_caller]
fn result(response: Response) -> Value {
    response
        .json()
        .get("result")
        .unwrap_or_else(|| panic!("{response:?}"))
        .clone()
}

#[track_caller]
fn error_code(response: Response) -> i64 {
    response.json()["error"]["code"]
        .as_i64()
        .unwrap_or_else(|| panic!("{response:?}"))
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["name"].as_str().unwrap())
        .collect()
}
