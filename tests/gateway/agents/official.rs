//! Takes the official clients on one tour of every feature, over HTTP and over stdio.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::{logged_writes, shop};
use crate::support::{Project, required_env};

fn tour(program: &str, script: &str, project: &Project, target: &str) {
    let probes = PathBuf::from(required_env("MCP_PROBES_DIR"));
    let mut command = Command::new(if program == "node" {
        program.into()
    } else {
        probes.join(program)
    });
    let output = command
        .args([script, target])
        .arg(project.path("routes.yaml"))
        .current_dir(probes)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    assert_eq!(
        serde_json::from_slice::<Value>(&output.stdout).unwrap(),
        json!({
            "resource": r#"{"id":1,"customer":"Harbour Cafe"}"#,
            "prompt": ["Write a warm letter to Mill Inn in 3 lines", "Dear"],
            "completion": ["Mill Inn"],
            "asked": ["Cancel order 1?", "Cancel order 2?", "How much of order 1?", "Pay 10 back?"],
            "failed": [false, true, false],
            "tools": ["find_order"],
        })
    );
    assert_eq!(
        logged_writes(project),
        ["cancelled 1", "1 refunded 10 late"]
    );
}

fn tour_both_ways(program: &str, script: &str) {
    let server = shop().serve();
    tour(program, script, &server, &format!("{}/mcp", server.url));
    tour(program, script, &shop(), env!("CARGO_BIN_EXE_routegate"));
}

#[test]
#[ignore = "needs the official MCP clients"]
fn the_typescript_client_takes_the_tour() {
    tour_both_ways("node", "tour.mjs");
}

#[test]
#[ignore = "needs the official MCP clients"]
fn the_python_client_takes_the_tour() {
    tour_both_ways(".venv/bin/python", "tour.py");
}
