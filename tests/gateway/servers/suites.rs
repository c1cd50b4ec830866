//! Tests the canned answers of MCP servers in `routegate test`.

use crate::support::{Project, Run};

const MAP: &str = "version: 1
users:
  ann: { attrs: { team: red }, secrets: { key: '${ANN_KEY}' } }
sources:
  docs: { mcp: ['${PROGRAM}'], env: { KEY: '${secret:key}', ROOT: '${file:absent}' } }
  issues: { mcp: '${ISSUES_URL}', headers: { X-Key: '${ISSUES_KEY}' } }
x-open: &open { groups: [AUTHENTICATED] }
routes:
  POST /read:
    <<: *open
    params: { path: string, lines: integer, team: { from: caller.team } }
    forward: { source: docs, tool: read }
  POST /issue: { <<: *open, forward: { source: issues, tool: read } }
  GET /greet: { <<: *open, params: { who: string }, forward: { source: docs, prompt: greet } }
  GET /pages/{name}: { <<: *open, forward: { source: docs, resource: 'doc://pages/{name}?raw' } }
";

fn run(suite: &str) -> Run {
    Project::new(MAP)
        .with("routes.test.yaml", suite)
        .run(&["test"])
}

#[track_caller]
fn assert_fails(test: &str, message: &str) {
    let run = run(&format!(
        "tests: {{ one: {{ as: ann, call: POST /read, {test} }} }}"
    ));
    let output = run.stdout + &run.stderr;
    assert_eq!(run.status, 1, "{output}");
    assert!(output.contains(message), "{output}");
}

#[test]
fn tools_prompts_and_resources_get_canned_answers_with_no_variable_set() {
    let run = run("
upstream:
  tool read?path=secret.md&lines=2: { is_error: true, text: Access denied }
  tool read:
    source: docs
    json: { state: old }
    then: { tool read: { source: docs, result: { content: [{ type: text, text: newer }] } } }
  prompt greet?who=nobody: { is_error: true, text: No such person }
  prompt greet: { text: Hello }
  resource doc://pages/home?raw: { text: Welcome }
tests:
  a tool:
    as: ann
    steps:
      - call: POST /read
        args: { path: a.md }
        result: { state: old }
        sent: { source: docs, tool: read, arguments: { path: a.md, team: red } }
      - { call: POST /read, contains: newer, sent: [{ tool: read }] }
  an error:
    as: ann
    call: POST /read
    args: { path: secret.md, lines: 2 }
    expect: UPSTREAM_ERROR
    contains: Access denied
  another source: { as: ann, call: POST /issue, upstream: { tool read: { text: Open } }, contains: Open }
  a prompt: { as: ann, call: GET /greet?who=Bo, contains: Hello, sent: { prompt: greet, arguments: { who: Bo } } }
  a failed prompt: { as: ann, call: GET /greet?who=nobody, expect: UPSTREAM_ERROR }
  a resource: { as: ann, call: GET /pages/home, contains: Welcome, sent: [] }
");
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}

#[test]
fn a_call_without_a_canned_answer_fails_and_is_named() {
    assert_fails(
        "upstream: { tool read: { source: issues } }",
        "it sent `tool read`, which has no canned answer",
    );
}

#[test]
fn other_arguments_than_expected_fail() {
    assert_fails(
        "upstream: { tool read: { text: a } }, sent: { arguments: { team: blue } }",
        r#"expected "blue", found "red""#,
    );
}

#[test]
fn a_key_of_the_other_kind_of_answer_is_refused() {
    assert_fails(
        "upstream: { tool read: { status: 500 } }",
        "only the answer of an HTTP service has this key",
    );
    assert_fails(
        "upstream: { GET /x: { is_error: true } }",
        "only the answer of an MCP server has this key",
    );
}
