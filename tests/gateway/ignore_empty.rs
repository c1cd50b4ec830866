//! Tests `mcp.ignore_empty`.

use serde_json::{Value, json};

use crate::support::{HEAD, Project};

const ROUTES: &str = "
routes:
  GET /read:
    <<: *tool
    mcp: { code: read, description: Returns the arguments that it got }
    params: &params
      needed: { type: string, required: true }
      optional: string
      preset: { type: string, default: usual }
    sql: &echo { result: row, query: 'SELECT :needed AS needed, :optional AS optional, :preset AS preset' }
  POST /write:
    <<: *tool
    mcp: { code: write, description: Returns the arguments that it got }
    params: *params
    sql: *echo
";

fn map(is_on: bool) -> String {
    let settings = format!("enabled: true, ignore_empty: {is_on}");
    HEAD.replace("enabled: true", &settings) + ROUTES
}

fn project(is_on: bool) -> Project {
    Project::new(&map(is_on)).with("data.sql", "")
}

fn all_empty() -> Value {
    json!({ "needed": "", "optional": "", "preset": "" })
}

#[test]
fn an_empty_optional_argument_of_a_reading_tool_is_absent() {
    let server = project(true).serve();
    assert_eq!(
        server.bearer("agent").call("read", all_empty()).json(),
        json!({ "needed": "", "optional": null, "preset": "usual" })
    );
}

#[test]
fn a_write_and_a_rest_call_keep_the_empty_string() {
    let server = project(true).serve();
    let agent = server.bearer("agent");
    assert_eq!(agent.call("write", all_empty()).json(), all_empty());
    let over_rest = agent.get("/read?needed=&optional=&preset=");
    assert_eq!(over_rest.json(), all_empty());
}

#[test]
fn without_the_setting_the_empty_string_is_a_value() {
    let server = project(false).serve();
    let read = server.bearer("agent").call("read", all_empty());
    assert_eq!(read.json(), all_empty());
}

#[test]
fn an_undeclared_argument_is_still_refused() {
    let server = project(true).serve();
    let misspelt = json!({ "needed": "", "optinal": "" });
    server
        .bearer("agent")
        .call("read", misspelt)
        .fails_with("optinal");
}

#[test]
fn a_test_of_the_map_ignores_it_too() {
    let tests = "
tests:
  empty:
    as: agent
    call: read
    args: { needed: '', preset: '' }
    result: { preset: usual }
";
    let run = project(true).with("routes.test.yaml", tests).run(&["test"]);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}

#[test]
fn diff_reports_the_setting() {
    let project = project(true).with("old.yaml", map(false));
    let run = project.run(&["diff", "old.yaml", "routes.yaml"]);
    assert!(run.stdout.contains("mcp.ignore_empty"), "{}", run.stdout);
}
