//! Tests `extends` and `routegate export map`.

mod chain;
mod export;
mod merge;
mod reimport;

use serde_json::Value;

use crate::support::Project;

/// Returns a project whose map is `top`, laid over `base`. The text of `top` starts on line 3.
fn layered(base: &str, top: &str) -> Project {
    Project::new(&format!("version: 1\nextends: base.yaml\n{top}")).with("base.yaml", base)
}

/// Returns the merged map, as `export map` prints it.
#[track_caller]
fn merged(project: &Project) -> Value {
    let run = project.run(&["export", "map"]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    serde_yaml::from_str(&run.stdout).unwrap()
}

/// Returns the errors, and the warnings about overrides, each as `FILE:LINE RULE`.
fn findings(project: &Project) -> Vec<String> {
    let warnings = [
        "dropped-key",
        "new-argument",
        "same-name-argument",
        "ignored-override",
        "invalid-allow",
    ];
    let describe = |found: &Value| {
        let [file, rule] = ["file", "rule"].map(|key| found[key].as_str().unwrap());
        (found["severity"] == "error" || warnings.contains(&rule))
            .then(|| format!("{file}:{} {rule}", found["line"]))
    };
    project.diagnostics().iter().filter_map(describe).collect()
}

/// Returns what `diff` reports between two maps, each change as `KIND SUBJECT`.
#[track_caller]
fn changes(project: &Project, old: &str, new: &str) -> Vec<String> {
    let diff = project.run(&["diff", old, new, "--format", "json"]).json();
    let describe = |change: &Value| {
        ["kind", "subject"]
            .map(|key| change[key].as_str().unwrap())
            .join(" ")
    };
    diff["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect()
}

const NONE: [&str; 0] = [];
