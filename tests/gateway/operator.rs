//! Tests a user who has the same name as the operator at the command line.

use serde_json::{Value, json};

use crate::support::{Project, Server};

const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false }
groups: { STAFF: { profiles: [user] } }
users:
  local: { groups: [STAFF, NATIVE_MCP_CLIENT], token: '${TOKEN}' }
sources:
  db: { sqlite: data.db, init: data.sql }
data:
  read: [STAFF]
  objects:
    Catalog.Notes: { table: notes }
";

/// Starts a server on which the operator has called `module_info`, and the user `project_info`.
fn serve() -> Server {
    let server = Project::new(MAP)
        .with("data.sql", crate::support::NOTES)
        .env("TOKEN", "secret")
        .serve();
    assert_eq!(server.run(&["call", "module_info"]).status, 0);
    server.bearer("secret").call("project_info", json!({}));
    server
}

fn events(records: &Value) -> Vec<&str> {
    records
        .as_array()
        .unwrap()
        .iter()
        .map(|record| record["event"].as_str().unwrap())
        .collect()
}

#[test]
fn lint_warns_of_a_user_with_the_operators_name() {
    let diagnostics = Project::new(MAP).with("data.sql", "").diagnostics();
    assert_eq!(
        diagnostics
            .iter()
            .map(|diagnostic| diagnostic["rule"].as_str().unwrap())
            .collect::<Vec<_>>(),
        ["operator-name"]
    );
}

#[test]
fn the_event_log_hides_the_operators_calls_from_that_user() {
    let log = serve()
        .bearer("secret")
        .call("getEventLog", json!({}))
        .json();
    assert_eq!(events(&log["rows"]), ["project_info"]);
}

#[test]
fn the_console_hides_the_operators_calls_from_that_user() {
    let journal = serve()
        .bearer("secret")
        .post("/console/api/journal", json!({}))
        .json();
    assert_eq!(events(&journal["records"]), ["project_info"]);
}
