//! Takes the official clients on one tour of every feature, over HTTP and over stdio.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::long_calls::STEPS;
use super::sessions::serve;
use super::{MAP, logged_writes, shop};
use crate::support::{Project, required_env};

/// Returns what the client saw.
fn run(program: &str, script: &str, project: &Project, target: &str) -> Value {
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
        logged_writes(project),
        ["cancelled 1", "1 refunded 10 late"]
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

fn tour(program: &str, script: &str, project: &Project, target: &str) {
    assert_eq!(
        run(program, script, project, target),
        json!({
            "resource": r#"{"id":1,"customer":"Harbour Cafe"}"#,
            "prompt": ["Write a warm letter to Mill Inn in 3 lines", "Dear"],
            "completion": ["Mill Inn"],
            "asked": ["Cancel order 1?", "Cancel order 2?", "How much of order 1?", "Pay 10 back?"],
            "failed": [false, true, false],
            "tools": ["find_order"],
        })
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

#[test]
#[ignore = "needs the official MCP clients"]
fn the_clients_of_2025_get_questions_progress_and_list_changes() {
    let map = format!("{MAP}{STEPS}");
    let expected = json!({
        "asked": ["Cancel order 1?", "Cancel order 2?", "How much of order 1?", "Pay 10 back?"],
        "failed": [false, true, false],
        "progress": [0, 1, 2],
        "tools": ["find_order", "steps"],
    });
    for (program, script) in [("node", "legacy.mjs"), (".venv/bin/python", "legacy.py")] {
        let server = serve(&map);
        let url = format!("{}/mcp", server.url);
        assert_eq!(run(program, script, &server, &url), expected);
        let project = shop().with("routes.yaml", &map);
        let binary = env!("CARGO_BIN_EXE_routegate");
        assert_eq!(run(program, script, &project, binary), expected);
    }
}
