//! Tests that a request for approval holds only while its MCP server is the same.

use serde_json::{Value, json};

use super::mock::MockServer;
use crate::support::Project;

/// Asks for a write, edits the map and approves. Returns the status, and the number of calls.
fn approve_after(mock: &MockServer, old: &str, new: &str, settings: &str) -> (Value, usize) {
    let map = format!(
        "version: 1
groups: {{ MANAGERS: {{}} }}
users: {{ ann: {{ token: ann }}, max: {{ groups: [MANAGERS], token: max }} }}
sources: {{ docs: {{ mcp: {}, {settings} }} }}
routes:
  POST /save: {{ groups: [AUTHENTICATED], approve: {{ by: [MANAGERS] }}, forward: {{ tool: echo }} }}
",
        mock.address()
    );
    assert!(map.contains(old), "the map has no `{old}`");
    let server = Project::new(&map).serve();
    let asked = server.bearer("ann").post("/save", json!({})).json();
    let request = format!("/requests/{}", asked["request"].as_str().unwrap());
    server.reload_map(&map.replace(old, new));
    let max = server.bearer("max");
    max.post(&format!("{request}/approve"), json!({}));
    (
        max.get(&request).json()["status"].take(),
        mock.calls().len(),
    )
}

#[test]
fn a_request_is_not_run_on_a_changed_server() {
    let child = MockServer::stdio(json!({}));
    for (old, new) in [
        ("\"], env", "\", --all], env"),
        ("test }", "live }"),
        ("env:", "per_caller: true, env:"),
    ] {
        assert_eq!(
            approve_after(&child, old, new, "env: { MODE: test }"),
            (json!("failed"), 0),
            "{new}"
        );
    }
    let remote = MockServer::http(json!({}));
    assert_eq!(
        approve_after(&remote, "test }", "live }", "headers: { X-Mode: test }"),
        (json!("failed"), 0)
    );
}

#[test]
fn a_request_outlives_an_edit_that_changes_no_call() {
    for (old, new) in [
        ("1m", "2m"),
        ("tool: echo", "tool: echo, imported: v1-0, reviewed: v1-0"),
    ] {
        let child = MockServer::stdio(json!({}));
        assert_eq!(
            approve_after(&child, old, new, "idle_timeout: 1m"),
            (json!("done"), 1)
        );
    }
}
