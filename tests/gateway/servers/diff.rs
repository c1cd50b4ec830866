//! Tests what `diff` and `rights` say of MCP servers and of `forward`.

use serde_json::Value;

use crate::support::Project;

const MAP: &str = "version: 1
mcp: { enabled: true, read_only: false, builtin_tools: false }
users:
  ann: { groups: [NATIVE_MCP_CLIENT], attrs: { team: red }, secrets: { key: '${ANN_KEY}' } }
  bob: { groups: [NATIVE_MCP_CLIENT], attrs: { team: blue } }
sources:
  docs: { mcp: [server, --root, /srv], env: { MODE: read, LANG: C }, per_caller: true }
  issues: { mcp: 'https://issues.example/mcp', headers: { X-Key: '${secret:key}' } }
routes:
  POST /read:
    groups: [AUTHENTICATED]
    params: { path: string, team: { from: caller.team } }
    forward: { source: docs, tool: read }
  POST /file:
    groups: [AUTHENTICATED]
    forward: { source: issues, tool: file }
";

const NONE: [&str; 0] = [];

fn changes_in(project: &Project, old: &str, new: &str) -> Vec<String> {
    let diff = project.run(&["diff", old, new, "--format", "json"]).json();
    let line = |change: &Value| {
        let [kind, subject, message] =
            ["kind", "subject", "message"].map(|key| change[key].as_str().unwrap());
        format!("{kind} {subject}: {message}")
    };
    diff["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[track_caller]
fn changes(old: &str, new: &str) -> Vec<String> {
    assert!(MAP.contains(old), "the map has no `{old}`");
    let project = Project::new(&MAP.replace(old, new)).with("old.yaml", MAP);
    changes_in(&project, "old.yaml", "routes.yaml")
}

#[test]
fn a_new_command_is_a_widening_before_any_route_uses_it() {
    for command in [
        "[other]",
        "[server, --root, /srv], env: { MODE: read, LANG: C }",
    ] {
        assert_eq!(
            changes(
                "sources:\n",
                &format!("sources:\n  spare: {{ mcp: {command} }}\n")
            ),
            ["widened source spare: it starts a new command"]
        );
    }
}

#[test]
fn a_url_that_becomes_a_command_is_a_widening() {
    assert_eq!(
        changes("'https://issues.example/mcp', headers:", "[proxy], env:"),
        ["widened source issues: it starts a new command"]
    );
}

#[test]
fn a_changed_command_is_a_widening_and_is_not_shown() {
    assert_eq!(
        changes("/srv]", "/srv, --token, hunter2]"),
        ["widened source docs: its command has changed"]
    );
}

#[test]
fn a_changed_env_is_a_widening_that_names_only_the_variables() {
    assert_eq!(
        changes("MODE: read, LANG: C", "LANG: C, TOKEN: hunter2"),
        ["widened source docs: its `env` has changed in `MODE`, `TOKEN`"]
    );
}

#[test]
fn a_command_that_moves_to_another_folder_is_a_widening() {
    let project = Project::new("version: 1\nextends: lib/base.yaml")
        .with("lib/base.yaml", MAP)
        .with("old.yaml", MAP);
    assert_eq!(
        changes_in(&project, "old.yaml", "routes.yaml"),
        ["widened source docs: its command runs in another folder"]
    );
}

#[test]
fn two_checkouts_a_new_name_and_another_order_change_nothing() {
    let edited = MAP
        .replace("docs", "manuals")
        .replace("MODE: read, LANG: C", "LANG: C, MODE: read");
    let project = Project::empty()
        .with("a/routes.yaml", MAP)
        .with("b/routes.yaml", edited);
    assert_eq!(changes_in(&project, "a/routes.yaml", "b/routes.yaml"), NONE);
}

#[test]
fn a_session_that_becomes_shared_is_a_widening() {
    assert_eq!(
        changes(", per_caller: true", ""),
        ["widened source docs: its callers now share one session"]
    );
}

#[test]
fn one_key_for_all_in_place_of_each_callers_own_is_a_widening() {
    assert_eq!(
        changes("${secret:key}", "${KEY}"),
        [
            "widened source issues: its callers now share one session",
            "widened POST /file: a write, gained (no longer without the secret key)",
            "review source issues: its address or credentials have changed",
        ]
    );
}

#[test]
fn the_other_settings_of_a_server_are_to_review() {
    assert_eq!(
        changes(
            "/mcp',",
            "/v2', retry: 2, idle_timeout: 1h, connections: 2,"
        ),
        [
            "review source issues: its address or credentials have changed",
            "review source issues: its `idle_timeout` has changed",
            "review source issues: its `connections` has changed",
            "review source issues: its `retry` has changed",
        ]
    );
}

#[test]
fn a_changed_target_is_named() {
    assert_eq!(
        changes("tool: read", "tool: write"),
        [
            "review POST /read: its handler has changed",
            "review POST /read: it now forwards to the tool `write`"
        ]
    );
}

#[test]
fn a_newly_accepted_definition_is_to_review() {
    assert_eq!(
        changes(
            "tool: read",
            "tool: read, reviewed: v1-0123456789abcdef0123456789abcdef"
        ),
        ["review POST /read: its `reviewed` accepts another definition of the tool `read`"]
    );
}

#[test]
fn a_newly_imported_definition_is_to_review() {
    assert_eq!(
        changes("tool: read", "tool: read, imported: v1-0"),
        ["review POST /read: its `imported` pins another definition of the tool `read`"]
    );
}

#[test]
fn a_lost_from_is_a_widening() {
    let edits = [
        ("{ from: caller.team }", "string"),
        (
            "tool: read",
            "tool: read, arguments: { path: '{{ args.path }}' }",
        ),
    ];
    for (old, new) in edits {
        assert_eq!(
            changes(old, new)[0],
            "widened POST /read: no longer only where `team` is `caller.team` in the body"
        );
    }
}

#[test]
fn rights_shows_the_from_of_a_forward_and_who_lacks_a_secret() {
    let rights = Project::new(MAP)
        .run(&["rights", "--format", "json"])
        .json();
    let entry = |name: &str| {
        rights["rights"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == name)
            .unwrap()
    };
    assert_eq!(
        entry("POST /read")["limits"][0],
        "only where `team` is `caller.team`"
    );
    assert_eq!(
        entry("POST /file")["blocked"][0]["why"],
        "without the secret key"
    );
}

#[test]
fn a_from_value_that_moves_in_a_resources_uri_is_a_widening() {
    let with = |uri: &str| {
        MAP.replace("tool: read", &format!("resource: '{uri}'"))
            .replace("path: string", "path: { required: true }")
    };
    let is_widened = |uri: &str| {
        let project = Project::new(&with(uri)).with("old.yaml", with("f:///{team}/{path}"));
        let changes = changes_in(&project, "old.yaml", "routes.yaml");
        changes.iter().any(|change| change.starts_with("widened"))
    };
    let moved = [
        "f:///{path}/{team}",
        "f:///{+path}{?team}",
        "f:///{+path}#{team}",
        "f:///{team}{path}",
        "f:///{team}/../{path}",
    ];
    assert_eq!(moved.map(is_widened), [true; 5]);
    assert!(!is_widened("f:///{team}/new/{path}"));
}
