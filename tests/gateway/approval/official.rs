//! Takes the official clients from a pending result to the call's own, in each of their modes.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::Shop;
use crate::support::required_env;

/// `program` is `node`, or a path in the folder of the clients.
fn check(program: PathBuf, script: &str, revisions: &[&str]) {
    let shop = Shop::open();
    let output = Command::new(program)
        .args([script, &shop.server.url])
        .current_dir(required_env("MCP_PROBES_DIR"))
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let seen =
        |revision| json!([revision, "pending", "pending", "done", { "amount": 50, "pin": null }]);
    assert_eq!(
        serde_json::from_slice::<Value>(&output.stdout).unwrap(),
        revisions.iter().map(seen).collect::<Value>()
    );
    assert_eq!(shop.refunds().len(), revisions.len());
}

#[test]
#[ignore = "needs the official MCP clients"]
fn the_typescript_clients_wait_for_approval() {
    let revisions = [
        "2025-03-26",
        "2025-06-18",
        "2025-11-25",
        "2025-11-25",
        "2026-07-28",
    ];
    check("node".into(), "approval.mjs", &revisions);
}

#[test]
#[ignore = "needs the official MCP clients"]
fn the_python_client_waits_for_approval() {
    let python = PathBuf::from(required_env("MCP_PROBES_DIR")).join(".venv/bin/python");
    check(python, "approval.py", &["2025-11-25", "2026-07-28"]);
}
