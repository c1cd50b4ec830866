//! Runs the official conformance suite against a fixture that is only a map and two files.

use std::fs;
use std::process::Command;

use crate::support::{Project, own_file, required_env};

/// Returns the scored scenarios that pass with at least one check made, and those that fail.
fn run(revision: &str) -> (Vec<String>, Vec<String>) {
    let copy = |project: Project, name: &str| {
        project.with(
            name,
            fs::read(format!(
                "{}/tests/conformance/{name}",
                env!("CARGO_MANIFEST_DIR")
            ))
            .unwrap(),
        )
    };
    let server = ["routes.yaml", "dot.png", "hush.wav"]
        .into_iter()
        .fold(Project::empty(), copy)
        .serve();
    assert_eq!(server.run(&["lint"]).stdout, "No problems found.\n");
    let mut suite = Command::new(required_env("NODE_22"));
    suite.arg(required_env("CONFORMANCE_SUITE")).args([
        "server",
        "--url",
        &format!("{}/mcp", server.url),
        "--requirements",
        revision,
    ]);
    let report =
        String::from_utf8(suite.current_dir(server.path("")).output().unwrap().stdout).unwrap();
    let (summary, unscored) = report
        .split_once("=== SUMMARY ===")
        .unwrap()
        .1
        .split_once("Not scored")
        .unwrap();
    let marked = |mark: &str| {
        let lines = summary
            .lines()
            .filter_map(|line| line.strip_prefix(mark)?.split_once(':'));
        let scored = lines.filter(|(name, tally)| {
            !unscored.contains(&format!(" {name} (")) && *tally != " 0 passed, 0 failed"
        });
        scored.map(|(name, _)| name.to_owned()).collect()
    };
    assert!(!unscored.contains("✗ http-header-validation"));
    (marked("✓ "), marked("✗ "))
}

#[test]
#[ignore = "needs the conformance suite and Node 22"]
fn every_scenario_passes_unless_the_manual_lists_it() {
    let manual = own_file("docs/guides/agents.md");
    for (revision, minimum) in [("2026-07-28", 31), ("2025-11-25", 25)] {
        let (mut passed, failed) = run(revision);
        passed.retain(|name| !manual.contains(&format!("`{name}`")));
        assert!(passed.len() >= minimum, "{revision}: {failed:?}");
        assert!(
            failed
                .iter()
                .all(|name| manual.contains(&format!("`{name}`"))),
            "{revision}: {failed:?}"
        );
    }
}
