//! Tests `lint`, `extends` and `export map` on the keys of MCP servers.

use serde_json::{Value, json};

use crate::support::Project;

const NONE: [&str; 0] = [];

fn map(source: &str) -> String {
    format!(
        "version: 1
users: {{ ann: {{ token: '${{ANN}}' }} }}
sources:
  docs: {source}
routes:
  POST /read: {{ groups: [AUTHENTICATED], forward: {{ tool: read }} }}
"
    )
}

fn rules(map: &str) -> Vec<String> {
    let found = Project::new(map).diagnostics();
    found
        .iter()
        .map(|it| it["rule"].as_str().unwrap().to_owned())
        .collect()
}

#[track_caller]
fn exported(project: &Project) -> Value {
    let run = project.run(&["export", "map"]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    serde_yaml::from_str::<Value>(&run.stdout).unwrap()["sources"]["docs"].take()
}

const WITH_A_NAMED_SECRET: [&str; 11] = [
    "{ mcp: [server], env: { GITHUB_TOKEN: hunter2 } }",
    "{ mcp: [server], env: { MAPS_KEY: '${KEY:-hunter2}' } }",
    "{ mcp: [server], env: { DB: 'postgres://app:hunter2@db/shop' } }",
    "{ mcp: [server, --api-key, hunter2] }",
    "{ mcp: [server, --token=hunter2] }",
    "{ mcp: [docker, run, -e, API_TOKEN=hunter2, image] }",
    "{ mcp: [docker, run, --env=API_TOKEN=hunter2, image] }",
    "{ mcp: [remote, --header, 'Authorization: Bearer hunter2'] }",
    "{ mcp: [server, 'postgres://app:hunter2@db/shop'] }",
    "{ mcp: 'https://docs.example/mcp?api_key=hunter2' }",
    "{ mcp: 'https://docs.example/mcp', headers: { Authorization: Bearer hunter2 } }",
];

const WITHOUT_A_SECRET: [&str; 5] = [
    r#"{"mcp":["npx","-y","@modelcontextprotocol/server-filesystem","/srv/tokens"]}"#,
    r#"{"mcp":["uvx","mcp-server-time==2026.10.19","--local-timezone=Europe/Warsaw"]}"#,
    r#"{"mcp":["server","--token","${T}","--api-key=${K}","--header","Authorization: Bearer ${T}"]}"#,
    r#"{"mcp":["docker","run","-e","GITHUB_TOKEN","ghcr.io/github/github-mcp-server"]}"#,
    r#"{"mcp":["server"],"env":{"LANG":"C.UTF-8","GIT_AUTHOR_NAME":"Ann","API_KEY":"${KEY}"}}"#,
];

#[test]
fn a_written_credential_is_reported_and_not_shown() {
    for source in WITH_A_NAMED_SECRET {
        assert_eq!(rules(&map(source)), ["literal-secret"], "{source}");
        let report = Project::new(&map(source)).run(&["lint"]).stdout;
        assert!(!report.contains("hunter2"), "{report}");
    }
}

#[test]
fn packages_paths_and_variables_are_not_credentials() {
    for source in WITHOUT_A_SECRET {
        assert_eq!(rules(&map(source)), NONE, "{source}");
        assert_eq!(exported(&Project::new(&map(source))).to_string(), source);
    }
}

#[test]
fn export_leaves_out_each_credential() {
    let by_their_look = [
        "{ mcp: [server, ghp_hunter2hunter2hunter2] }",
        "{ mcp: [sh, -c, 'server --token hunter2 --quiet'] }",
        r#"{ mcp: [server], env: { HEADERS: '{"Authorization": "Bearer hunter2"}' } }"#,
        "{ mcp: 'https://docs.example/s/hunter2hunter2hunter2/mcp' }",
    ];
    for source in WITH_A_NAMED_SECRET.into_iter().chain(by_their_look) {
        let printed = exported(&Project::new(&map(source))).to_string();
        assert!(!printed.contains("hunter2"), "{printed}");
    }
}

#[test]
fn export_puts_a_variable_in_the_place_of_a_credential() {
    let source = "{ mcp: [server, --token=a, --quiet], env: { API_KEY: b } }";
    assert_eq!(
        exported(&Project::new(&map(source))),
        json!({
            "mcp": ["server", "--token=${SECRET_DOCS_MCP}", "--quiet"],
            "env": { "API_KEY": "${SECRET_DOCS_ENV_API_KEY}" },
        })
    );
}

#[test]
fn a_credential_in_the_arguments_of_a_forward_is_reported_and_not_exported() {
    let map = map("{ mcp: [server] }")
        .replace("tool: read", "tool: read, arguments: { api_key: hunter2 }");
    assert_eq!(rules(&map), ["literal-secret"]);
    assert!(
        !Project::new(&map)
            .run(&["export", "map"])
            .stdout
            .contains("hunter2")
    );
}

#[test]
fn export_warns_that_the_command_of_a_base_would_run_in_another_folder() {
    let project = Project::new("version: 1\nextends: lib/base.yaml")
        .with("lib/base.yaml", map("{ mcp: [./server] }"));
    assert_eq!(
        project.run(&["export", "map"]).stderr,
        "warning: check the paths of `source docs`: they now start from the root map's folder\n"
    );
}

#[test]
fn env_merges_key_by_key_and_a_command_is_replaced() {
    let base = map("{ mcp: [server, --all], env: { A: one, B: two, C: three } }");
    let top = "version: 1\nextends: base.yaml\nsources: { docs: { mcp: [other], env: { B: null, C: four, D: five } } }";
    assert_eq!(
        exported(&Project::new(top).with("base.yaml", base)),
        json!({ "mcp": ["other"], "env": { "A": "one", "C": "four", "D": "five" } })
    );
}

#[test]
fn a_replaced_command_stays_out_of_excerpts() {
    let base = map("{ mcp: [server, --token, hunter2], idle_timeout: soon }");
    let top = "version: 1\nextends: base.yaml\nsources: { docs: { mcp: [other] } }";
    let report = Project::new(top)
        .with("base.yaml", base)
        .run(&["lint"])
        .stdout;
    assert!(report.contains("*******], idle_timeout: soon"), "{report}");
}

#[test]
fn a_secret_that_only_a_server_uses_is_used() {
    let with_secret = |source| map(source).replace("token:", "secrets: { key: '${K}' }, token:");
    assert_eq!(
        rules(&with_secret(
            "{ mcp: [server], env: { KEY: '${secret:key}' } }"
        )),
        NONE
    );
    assert_eq!(rules(&with_secret("{ mcp: [server] }")), ["unused-secret"]);
}

#[test]
fn a_server_that_no_route_forwards_to_is_unused() {
    let map = map("{ mcp: [server] }").replace("forward: { tool: read }", "respond: { text: a }");
    assert_eq!(rules(&map), ["unused-source"]);
}
