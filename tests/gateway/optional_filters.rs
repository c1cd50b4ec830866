//! Tests that `:x IS NULL OR …` lets the database use an index, and changes no result.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use crate::support::{Database, Engine, SERVER_ENGINES};

const PARAMS: &str = "{ a: integer, b: string, c: { type: array, items: integer } }";

fn route(key: &str, query: &str) -> String {
    let query = json!(query);
    format!("\n  {key}: {{ groups: AUTHENTICATED, params: {PARAMS}, sql: {{ query: {query} }} }}")
}

#[test]
fn a_given_filter_uses_its_index() {
    // `abs` overflows on the second row, so a call fails if it scans the table.
    let database = Database::new(
        Engine::Sqlite,
        "CREATE TABLE t (x INTEGER, y TEXT, z INTEGER, trap INTEGER);
         CREATE INDEX by_x ON t (x); CREATE INDEX by_y ON t (y); CREATE INDEX by_z ON t (z);
         INSERT INTO t VALUES (1, 'p', 1, 0), (2, 'q', 2, -9223372036854775808)",
    );
    let query = "SELECT x FROM t WHERE abs(trap) = 0 AND (:a IS NULL OR x = :a) \
                 AND (y = :b OR :b IS NULL) AND (:c IS NULL OR z IN (:c))";
    let (_server, agent) = database.serve(&route("GET /t", query));
    for filter in ["a=1", "b=p", "c=1&c=3"] {
        let found = agent.get(&format!("/t?{filter}")).json();
        assert_eq!(found["rows"], json!([{ "x": 1 }]), "{filter}");
    }
    assert_eq!(agent.get("/t").status, 500);
}

/// Generates conditions in which `<` and `>` enclose each test of an argument.
fn conditions(engine: Engine) -> impl Strategy<Value = String> {
    let mut operands = vec![
        "x = :a",
        "y = :b",
        "x IN (:c)",
        "x NOT IN (:c)",
        "x BETWEEN 1 AND :a",
        "y IS NULL",
    ];
    if engine != Engine::Postgres {
        // A number is a condition too, and `OR` turns it into 0 or 1.
        operands.extend(["x", "x", "x"]);
    }
    let operand = prop::sample::select(operands).prop_map(String::from);
    operand.prop_recursive(4, 16, 2, |inner| {
        let forms = prop::sample::select(vec![
            "<T> OR L",
            "L OR <T>",
            "(<T> OR L)",
            "(L OR <T>)",
            "(<T> OR L) AND (R OR <T>)",
            "L AND R",
            "L OR R",
            "NOT (L)",
            "(L) = (R)",
            "(x = 2) BETWEEN (L) AND (<T> OR R)",
            "CASE WHEN L THEN R END",
            "id IN (SELECT id FROM t WHERE L)",
        ]);
        let tests = prop::sample::select(vec!["<:a IS NULL>", "<:b IS NULL>", "<:c IS NULL>"]);
        (forms, tests, inner.clone(), inner).prop_map(|(form, test, left, right)| {
            let word = |word: &str| match word.trim_matches(['(', ')']) {
                "<T>" => word.replace("<T>", test),
                "L" => word.replace('L', &left),
                "R" => word.replace('R', &right),
                _ => word.into(),
            };
            form.split(' ').map(word).collect::<Vec<_>>().join(" ")
        })
    })
}

/// A test in brackets of its own means the same, and reaches the database as it is written.
fn check_results_are_unchanged(engine: Engine) {
    let database = Database::new(
        engine,
        "CREATE TABLE t (id INTEGER PRIMARY KEY, x INTEGER, y VARCHAR(9));
         INSERT INTO t VALUES (1, 0, 'p'), (2, 1, 'q'), (3, 2, 'p'), (4, 2, NULL), (5, NULL, 'p'),
           (6, NULL, NULL), (7, 3, 'q')",
    );
    let mut runner = TestRunner::deterministic();
    let conditions: Vec<_> = (0..60)
        .map(|_| conditions(engine).new_tree(&mut runner).unwrap().current())
        .collect();
    let mut routes = String::new();
    for (number, condition) in conditions.iter().enumerate() {
        for (name, open, close) in [("decided", "", ""), ("written", "(", ")")] {
            let condition = condition.replace('<', open).replace('>', close);
            let query = format!("SELECT id FROM t WHERE {condition} ORDER BY id");
            routes += &route(&format!("GET /{name}/{number}"), &query);
        }
    }
    let (_server, agent) = database.serve(&routes);
    for (number, condition) in conditions.iter().enumerate() {
        for arguments in ["", "a=2", "b=p", "c=1&c=2", "a=2&b=p", "a=1&b=q&c=3"] {
            let [decided, written] = ["decided", "written"]
                .map(|name| agent.get(&format!("/{name}/{number}?{arguments}")));
            assert_eq!(written.status, 200, "{engine:?} {condition}");
            assert_eq!(decided.json(), written.json(), "{condition} {arguments}");
        }
    }
}

#[test]
fn results_are_unchanged_on_sqlite() {
    check_results_are_unchanged(Engine::Sqlite);
}

#[test]
#[ignore = "needs the database servers"]
fn results_are_unchanged_on_a_server() {
    for engine in SERVER_ENGINES {
        check_results_are_unchanged(engine);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_common_table_that_writes_may_have_a_filter() {
    let script = "CREATE TABLE t (x integer); INSERT INTO t VALUES (1), (2), (3)";
    let database = Database::new(Engine::Postgres, script);
    let query = "WITH gone AS (DELETE FROM t WHERE :a IS NULL OR x = :a RETURNING x) \
                 SELECT x FROM gone WHERE :c IS NULL OR x NOT IN (:c)";
    let (_server, agent) = database.serve(&route("POST /t", query));
    let gone = agent.post("/t", json!({ "a": 2, "c": [3] })).json();
    assert_eq!(gone["rows"], json!([{ "x": 2 }]));
    assert_eq!(database.rows("SELECT x FROM t ORDER BY x"), ["1", "3"]);
}
