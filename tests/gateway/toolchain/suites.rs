//! Tests `routegate test`.

use super::examples;
use crate::support::{Database, Engine, Mock, NOTES, Project};

const MAP: &str = "
version: 1
mcp: { enabled: true, builtin_tools: false }
users:
  agent: { groups: [NATIVE_MCP_CLIENT], token: '${UNSET}' }
  outsider: {}
sources:
  live: { sqlite: '${LIVE}' }
  erp: { postgres: '${UNSET}' }
  crm: { http: '${CRM}', headers: { Authorization: 'Bearer ${CRM_KEY}' } }
state: { redis: '${UNSET}' }
x-tool: &tool { type: mcp, groups: [AUTHENTICATED] }
routes:
  GET /notes: { <<: *tool, mcp: { code: notes, description: d }, sql: { source: live, query: SELECT * FROM notes } }
  DELETE /notes/{id}: { <<: *tool, sql: { source: live, query: 'DELETE FROM notes WHERE id = :id' } }
  GET /bills:
    <<: *tool
    params: { ids: { type: array, items: integer } }
    sql: { source: erp, query: 'SELECT total FROM bills WHERE id IN (:ids)' }
  GET /dollars: { <<: *tool, sql: { source: erp, query: \"SELECT $$it's$$ AS text\" } }
  GET /deals:
    <<: *tool
    mcp: { code: deals, description: d }
    params: { owner: { from: caller.name }, state: string }
    http: {}";

const PASSING: &str = "
data:
  live: { copy: real.db }
  erp: { sql: 'CREATE TABLE bills (id, total); INSERT INTO bills VALUES (1, 2.0)' }
upstream:
  GET /deals: { json: [{ id: 7, name: x }] }
tests:
  deletes:
    as: agent
    read_only: false
    steps:
      - { call: DELETE /notes/1, result: { affected: 1 } }
      - { call: notes, result: { rows: [{ text: two }, {}] } }
  starts afresh: { as: agent, call: notes, contains: [one, three] }
  adds its own rows:
    data: { live: { sql: DELETE FROM notes } }
    as: agent
    call: notes
    result: { rows: [] }
  is read-only: { as: agent, call: DELETE /notes/1, expect: 403 }
  needs the endpoint: { as: outsider, call: notes, expect: forbidden }
  lists: { as: agent, tools: [deals, notes] }
  runs a server's SQL: { as: outsider, call: GET /bills?ids=1&ids=2, result: { rows: [{ total: 2 }] } }
  asks the upstream:
    as: agent
    call: deals
    result: [{ id: 7 }]
    sent: { query: { owner: agent }, headers: { authorization: Bearer CRM_KEY } }
  meets a refusal:
    upstream: { 'GET /deals?state=odd': { status: 422, text: no such state } }
    as: agent
    call: deals
    args: { state: odd }
    expect: INVALID_ARGUMENT
    contains: no such state";

#[test]
fn the_examples_pass_their_own_tests() {
    for project in examples() {
        let run = project.run(&["test"]);
        assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
        assert!(
            run.stdout.ends_with(" passed, 0 failed.\n"),
            "{}{}",
            run.stdout,
            run.stderr
        );
        assert!(run.stderr.is_empty(), "{}{}", run.stdout, run.stderr);
        assert!(!project.path(".routegate").exists());
    }
}

#[test]
fn tests_run_on_throwaway_data_and_reach_nothing_real() {
    let live = Database::new(Engine::Sqlite, NOTES);
    let mock = Mock::always_ok();
    let project = Project::new(MAP)
        .env("LIVE", &live.address())
        .env("CRM", &format!("http://{}", mock.address))
        .env("CRM_KEY", "hunter2");
    project.write(
        "routes.test.yaml",
        PASSING.replace("real.db", &live.address()),
    );
    let run = project.run(&["test"]);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
    assert!(
        run.stdout.ends_with("\n9 passed, 0 failed.\n"),
        "{}{}",
        run.stdout,
        run.stderr
    );

    let attach = format!(
        "ATTACH \"{}\" AS real; DELETE FROM real.notes",
        live.address()
    );
    project.write(
        "routes.test.yaml",
        format!("data: {{ live: {{ sql: '{attach}' }} }}\ntests: {{ a: {{ tools: [] }} }}"),
    );
    assert!(
        project
            .run(&["test"])
            .stdout
            .contains("the test data cannot be made")
    );
    assert_eq!(live.count("notes"), 3);
    assert_eq!(mock.take().len(), 0);
}

#[test]
fn a_failure_shows_the_difference_and_its_line() {
    let project = Project::new(MAP).with("notes.sql", NOTES);
    for (step, line, words) in [
        (
            "call: notes\n    result:\n      rows:\n        - {}\n        - text: too\n        - {}",
            9,
            "expected \"too\", found \"two\"",
        ),
        (
            "call: notes\n    result: { rows: [] }",
            6,
            "expected 0 items in `result.rows`, found 3",
        ),
        (
            "call: notes\n    result: { row: 1 }",
            6,
            "`result` has no `row`",
        ),
        ("call: notes\n    contains: four", 6, "does not contain"),
        (
            "call: notes\n    expect: FORBIDDEN",
            6,
            "expected FORBIDDEN, got ok (200)",
        ),
        (
            "call: DELETE /notes/1",
            5,
            "expected ok, got READ_ONLY (403)",
        ),
        ("call: ntoes", 5, "did you mean `notes`?"),
        (
            "call: deals\n    expect: SOURCE_UNAVAILABLE",
            5,
            "`GET /deals`, which has no canned answer",
        ),
        ("call: GET /bills", 5, "no such table: bills"),
        ("call: GET /dollars", 5, "got INTERNAL"),
        ("tools: [notes]", 5, "also shown `deals`"),
        (
            "call: notes\n    expcet: FORBIDDEN",
            6,
            "did you mean `expect`?",
        ),
        (
            "call: notes\n    expect: FORBIDEN",
            6,
            "did you mean `FORBIDDEN`?",
        ),
    ] {
        project.write(
            "other.yaml",
            format!(
                "data: {{ live: {{ init: notes.sql }} }}\ntests:\n  it:\n    as: agent\n    {step}"
            ),
        );
        let run = project.run(&["test", "other.yaml"]);
        let printed = run.stdout + &run.stderr;
        assert_eq!(run.status, 1, "{step}:\n{printed}");
        assert!(printed.contains(words), "{step}:\n{printed}");
        assert!(
            printed.contains(&format!("other.yaml:{line}:")),
            "{step}:\n{printed}"
        );
    }
    project.write("other.yaml", "tests:");
    assert_eq!(
        [
            project.run(&["test", "other.yaml"]).status,
            project.run(&["test"]).status
        ],
        [1, 1]
    );
}
