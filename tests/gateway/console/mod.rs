//! Tests the web console, by direct request and in a real browser.

mod browser;
mod guards;
mod inbox;
mod preview;
mod tasks;

use serde_json::{Value, json};

use crate::support::{Client, Mock, Project, Response, Server};

const MAP: &str = include_str!("shop.yaml");
const DATA: &str = "CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT); INSERT INTO notes VALUES (1, '<img src=x onerror=alert(1)>')";

const DESK: &str = include_str!("desk.yaml");
const DESK_DATA: &str = "
    CREATE TABLE staff (id INTEGER PRIMARY KEY, name TEXT UNIQUE, region TEXT, salary INTEGER);
    INSERT INTO staff VALUES (1, 'Anna', 'north', 100), (2, 'Boris', 'south', 100);
    CREATE TABLE refunds (
      id INTEGER PRIMARY KEY, amount INTEGER CONSTRAINT at_most_1000 CHECK (amount <= 1000),
      note TEXT, pin TEXT, region TEXT
    )";

/// A map whose writes need approval.
fn desk(sms: &Mock) -> Project {
    Project::new(DESK)
        .with("data.sql", DESK_DATA)
        .env("SMS", &format!("http://{}", sms.address))
}

/// Makes a call that must wait, and returns the arguments that name its request.
fn ask(server: &Server, path: &str, arguments: Value) -> Value {
    let response = server.bearer("agent").post(path, arguments);
    assert_eq!(response.status, 202, "{}", response.text);
    let pending: Value = serde_json::from_str(&response.text).unwrap();
    json!({ "id": pending["request"] })
}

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
