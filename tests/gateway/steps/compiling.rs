//! Tests the mistakes that the compiler finds in `steps`.

use serde_json::Value;

use super::{RENT, map};
use crate::support::{Engine, Project};

const DELETE: &str =
    "{ id: a, sql: { source: db, result: row, query: DELETE FROM t WHERE 0 RETURNING id } }";
const SELECT: &str = "{ id: a, sql: { source: db, result: row, query: SELECT 1 AS id } }";

/// Returns each error, with its line counted from the first step.
fn errors(steps: &[&str], more: &str) -> Vec<String> {
    let head = map(Engine::Sqlite, "\n  POST /x:\n    <<: *clerks\n    steps:")
        .replace("sources:", "sources:\n  other: { sqlite: other.db }");
    let steps: String = steps
        .iter()
        .map(|step| format!("\n      - {step}"))
        .collect();
    let found = Project::new(&format!("{head}{steps}\n    {more}")).diagnostics();
    let errors = found.iter().filter(|found| found["severity"] == "error");
    errors
        .map(|error| {
            let line = error["line"].as_u64().unwrap() - head.lines().count() as u64;
            format!("{line}: {}", error["message"].as_str().unwrap())
        })
        .collect()
}

#[test]
fn a_sound_route_has_no_findings() {
    let routes = RENT.replace("integer,", "{ type: integer, description: Its id },");
    let map = map(Engine::Sqlite, &routes).replace("token: clerk, ", "");
    assert_eq!(Project::new(&map).diagnostics(), [Value::Null; 0]);
}

#[test]
fn a_later_or_unknown_step_is_an_error_wherever_it_is_named() {
    let uses = [
        "{ sql: { source: db, query: 'SELECT :ID.id' } }",
        "{ require: steps.ID.id > 0 }",
        "{ when: steps.ID is defined, require: 'true' }",
        "{ require: 'true', else: '{{ steps.ID.id }}' }",
        "{ http: { path: '/{{ steps.ID.id }}' } }",
        "{ http: { query: { id: '{{ steps.ID.id }}' } } }",
        "{ http: { headers: { X-Id: '{{ steps.ID.id }}' } } }",
        "{ http: { method: POST, body: ['{{ steps.ID.id }}'] } }",
        "{ http: { errors: [{ when: steps.ID.id, code: CONFLICT }] } }",
    ];
    for step in uses {
        let later = errors(&[&step.replace("ID", "a"), SELECT], "");
        assert_eq!(later, ["1: the step `a` has not run yet"], "{step}");
        let unknown = errors(&[SELECT, &step.replace("ID", "b")], "");
        assert_eq!(unknown, ["2: no step has the id `b`"], "{step}");
        assert_eq!(errors(&[SELECT, &step.replace("ID", "a")], ""), [""; 0]);
    }
}

#[test]
fn respond_and_undo_can_name_only_the_steps_of_their_route() {
    for key in [
        "respond: { text: '{{ steps.b.id }}' }",
        "undo: { sql: { source: db, query: 'DELETE FROM t WHERE id = :b.id' } }",
        "undo: { http: { method: DELETE, path: '/{{ steps.b.id }}' } }",
    ] {
        assert_eq!(errors(&[DELETE], key), ["2: no step has the id `b`"]);
        assert_eq!(errors(&[DELETE], &key.replace("b.id", "a.id")), [""; 0]);
    }
}

#[test]
fn each_other_mistake_is_reported_on_its_line() {
    let write = |source| format!("{{ sql: {{ source: {source}, query: DELETE FROM t WHERE 0 }} }}");
    let cases: [(&[&str], &str); 10] = [
        (
            &[&write("db"), &write("other")],
            "2: this step writes to a second database",
        ),
        (&[SELECT, SELECT], "2: two steps have the id `a`"),
        (&["{ id: a }"], "1: this step does nothing"),
        (
            &["{ id: a-b, require: 'true' }"],
            "1: SQL and templates could not name this step",
        ),
        (
            &["{ id: result, require: 'true' }"],
            "1: `result` is the name of the latest step's result",
        ),
        (
            &["{ require: result.id }"],
            "1: no step before this one has a result",
        ),
        (
            &["{ require: 'true', http: {} }"],
            "1: `http` cannot stand beside `require`",
        ),
        (
            &["{ require: 'true', read_only: true }"],
            "1: only an `http` or `forward` step has `read_only`",
        ),
        (
            &["{ id: a, require: 'true' }", "{ require: steps.a }"],
            "2: the step `a` is a `require`, which has no result",
        ),
        (
            &[
                &SELECT.replace("result: row, ", ""),
                "{ require: steps.a.id }",
            ],
            "2: the result of `a` has no `id`, only `rows`, `truncated`",
        ),
    ];
    for (steps, expected) in cases {
        assert_eq!(errors(steps, ""), [expected]);
    }
}

#[test]
fn an_undo_of_steps_that_only_read_is_an_error() {
    let found = errors(&[SELECT], "undo: { http: { method: DELETE } }");
    assert_eq!(found, ["2: no step of this route writes"]);
}

#[test]
fn an_undo_that_only_reads_is_an_error() {
    let found = errors(&[DELETE], "undo: { http: { path: /tickets } }");
    assert_eq!(found, ["2: this undo changes nothing"]);
}

#[test]
fn two_sources_of_a_route_cannot_pin_one_name_to_different_values() {
    let has_error = |value: &str| {
        let routes = "
  GET /x: { <<: *clerks, steps: [{ sql: { query: 'SELECT :tenant' } }, { http: { path: '/{tenant}' } }] }";
        let map = map(Engine::Sqlite, routes)
            .replace("'${DB}'", "'${DB}', pins: { tenant: a }")
            .replace(
                "'${SMS}'",
                &format!("'${{SMS}}', pins: {{ tenant: {value} }}"),
            );
        Project::new(&map).run(&["lint"]).status != 0
    };
    assert_eq!(["a", "b"].map(has_error), [false, true]);
}

#[test]
fn the_rules_for_statements_and_requests_look_into_steps_and_undo() {
    let routes = "
  POST /x:
    <<: *clerks
    params: { name: string, unused: string }
    steps:
      - sql: { query: DELETE FROM rentals }
      - http: { path: \"/People('{{ args.name }}')\" }
      - require: args.nmae
    undo: { http: { method: POST, query: { api_key: sesame } } }";
    let map = map(Engine::Sqlite, routes).replace("token: clerk, ", "");
    let found = Project::new(&map).diagnostics();
    let mut rules: Vec<_> = found
        .iter()
        .map(|it| it["rule"].as_str().unwrap())
        .collect();
    rules.sort_unstable();
    let expected = [
        "literal-secret",
        "quoted-argument",
        "unconditional-write",
        "unknown-template-name",
        "unused-argument",
    ];
    assert_eq!(rules, expected);
}
