//! Tests the output for other programs: CI systems, editors and shells.

use std::collections::BTreeSet;

use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::examples;
use super::mutations::{Kind, mutations, with_planted};
use crate::support::{Project, own_file, required_env};

const INVALID_MAP: &str = "version: 1\nusers:\n  ёж: { token: hunter2, \"a%\\n::error::b\": 1 }";

fn as_json(yaml: &str) -> Value {
    serde_yaml::from_str(yaml).unwrap()
}

#[test]
fn github_gets_one_command_for_each_diagnostic() {
    let run = Project::empty()
        .with("a,b.yaml", INVALID_MAP)
        .run(&["lint", "a,b.yaml", "--format", "github"]);
    let lines: Vec<_> = run.stdout.lines().collect();
    assert!(
        lines[0].starts_with(
            "::warning file=a%2Cb.yaml,line=3,col=16,endColumn=23,title=literal-secret::the token of `ёж`"
        ),
        "{}",
        lines[0]
    );
    assert!(lines[1].starts_with("::error "));
    assert!(lines[1].contains("`a%25%0A::error::b`"));
    assert_eq!(run.status, 1);
    assert_eq!(&lines[2..], &["1 error, 1 warning."][..]);
}

#[test]
fn each_sarif_rule_has_a_full_description_without_examples() {
    let log = Project::new("version: 1")
        .run(&["lint", "--format", "sarif"])
        .json();
    let rules = log["runs"][0]["tool"]["driver"]["rules"]
        .as_array()
        .unwrap();
    assert!(!rules.is_empty());
    for rule in rules {
        let [short, full] =
            ["shortDescription", "fullDescription"].map(|key| rule[key]["text"].as_str().unwrap());
        assert!(full.starts_with(short), "{full}");
        assert!(!full.contains("```"), "{full}");
    }
}

#[test]
#[ignore = "needs the SARIF 2.1.0 schema"]
fn sarif_validates_against_its_schema() {
    // The schema's pattern for a language has a stray bracket, which a strict validator refuses.
    let schema = std::fs::read_to_string(required_env("SARIF_SCHEMA"))
        .unwrap()
        .replace("{2}]?$", "{2}$");
    let schema: Value = serde_json::from_str(&schema).unwrap();
    let validator = jsonschema::options()
        .should_validate_formats(true)
        .offline()
        .build(&schema)
        .unwrap();
    let project = Project::new("version: 1")
        .with("моя карта.yaml", INVALID_MAP)
        .with("data.yaml", own_file("tests/lint/data.yaml"));
    for files in [
        &["routes.yaml"][..],
        &["моя карта.yaml", "data.yaml", "missing.yaml"],
    ] {
        let mut log = project
            .run(&[&["lint", "--format", "sarif"], files].concat())
            .json();
        validator.validate(&log).unwrap();
        assert_eq!(
            log["runs"][0]["results"].as_array().unwrap().is_empty(),
            files.len() == 1
        );
        log["runs"][0]["columnKind"] = json!("bytes");
        assert!(!validator.is_valid(&log));
    }
}

#[test]
fn the_schema_accepts_the_examples_but_not_their_typos() {
    let validator =
        jsonschema::validator_for(&Project::empty().run(&["export", "schema"]).json()).unwrap();
    let typed_loosely = "
version: 1
x-anchors: [1]
mcp:
groups: { A: }
routes:
  get /a: { type: MCP, groups: A, enabled: Yes, params: { n: integer, x-id: { in: header } }, sql: { query: [a, { query: b }] } }";
    validator.validate(&as_json(typed_loosely)).unwrap();
    let mut runner = TestRunner::deterministic();
    let mut rejected = 0;
    for project in examples() {
        let map = || as_json(&project.read("routes.yaml"));
        validator.validate(&map()).unwrap();
        for mutation in mutations(&project, &mut runner)
            .iter()
            .filter(|mutation| matches!(mutation.kind, Kind::Key | Kind::Type))
        {
            assert!(
                !validator.is_valid(&with_planted(&project, &[mutation], map)),
                "{mutation:?}"
            );
            rejected += 1;
        }
    }
    assert!(rejected > 200);
}

/// The compiler lists a section's keys when it meets one that is like none of them.
#[test]
fn the_schema_has_exactly_the_keys_that_the_compiler_accepts() {
    let map = "
version: 1
zzzz:
project: &z { zzzz: }
api: { zzzz: , cors: *z }
mcp: { zzzz: , license: *z }
limits: *z
groups: { A: *z }
users: { a: { zzzz: , limits: *z } }
sources: { a: { zzzz: , http: x, oauth: *z, errors: [*z] } }
auth: { zzzz: , jwt: *z, sign_in: { zzzz: , provider: *z } }
journal: *z
state: *z
approvals: *z
routes:
  GET /a: { zzzz: , mcp: { zzzz: , output: *z, confirm: *z, complete: { a: *z } }, params: { a: *z }, sql: { zzzz: , query: [*z] }, http: *z, page: *z, respond: *z }
  POST /d: { steps: [*z], approve: *z, undo: *z }
  POST /e: { forward: *z }
  GET /b: { respond: { messages: *z } }
  GET /c: { sql: { query: SELECT 1 }, page: *z }
data:
  zzzz:
  functions: { F: *z }
  objects: { Document.A: { zzzz: , hide: { a: *z }, sections: { B: *z } }, InformationRegister.B: *z, Constant.C: *z }";
    let mut known = BTreeSet::new();
    let mut of_objects = BTreeSet::new();
    for found in Project::new(map)
        .diagnostics()
        .iter()
        .filter(|found| found["rule"] == "unknown-key")
    {
        let keys: BTreeSet<_> = found["hint"]
            .as_str()
            .unwrap()
            .split('`')
            .skip(1)
            .step_by(2)
            .map(str::to_owned)
            .collect();
        if keys.contains("hide") {
            of_objects.extend(keys);
        } else {
            known.insert(keys);
        }
    }
    known.insert(of_objects);
    let schema = Project::empty().run(&["export", "schema"]).json();
    let sections = schema["definitions"]
        .as_object()
        .unwrap()
        .values()
        .chain([&schema])
        .map(|section| section["properties"].as_object().unwrap());
    assert!(
        sections
            .clone()
            .flat_map(|keys| keys.values())
            .all(|key| key["description"].as_str().unwrap().len() > 10)
    );
    assert_eq!(
        sections
            .map(|keys| keys.keys().cloned().collect())
            .collect::<BTreeSet<_>>(),
        known
    );
}

#[test]
fn init_points_its_map_at_the_schema() {
    let [_, starter, _] = examples();
    assert!(
        starter
            .read("routes.yaml")
            .starts_with("# yaml-language-server: $schema=routes.schema.json\n")
    );
    assert_eq!(
        starter.read("routes.schema.json"),
        starter.run(&["export", "schema"]).stdout
    );
}

#[test]
fn shells_get_completions() {
    let [_, starter, _] = examples();
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            starter
                .run(&["completions", shell])
                .stdout
                .contains("deny-warnings")
        );
    }
}

#[test]
fn the_pre_commit_hooks_pass_on_the_starter() {
    let [_, starter, _] = examples();
    for hook in as_json(&own_file(".pre-commit-hooks.yaml"))
        .as_array()
        .unwrap()
    {
        let command: Vec<_> = hook["entry"].as_str().unwrap().split(' ').skip(1).collect();
        assert_eq!(starter.run(&command).status, 0, "{hook}");
    }
}
