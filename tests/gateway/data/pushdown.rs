//! Tests that copying conditions into a fence never changes a result.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::json;

use super::gateway::Gateway;
use crate::support::Engine;

on_both_engines!(a_scoped_table_gives_the_same_rows_as_a_table_of_only_its_rows);

const CASES: u32 = 400;
const COLUMNS: &str = "(id integer PRIMARY KEY, region text, n bigint, m int, word text, loose text COLLATE nocase, amount numeric)";
const ROWS: &str = "
    (1, 'north', 1, 2, 'a', 'A', 1), (2, 'south', 1, 1, 'a', 'a', 2), (3, 'north', NULL, 1, 'A', 'a', 1.5),
    (4, 'north', 3, NULL, NULL, 'b', 3), (5, 'north', 1, 4, '1', NULL, NULL), (6, 'south', NULL, 3, 'b', 'B', 1),
    (7, 'north', 4, 3, 'b', '1', 4), (8, 'north', 2, 2, 'B', 'c', -1)";

/// `scoped` is behind a fence. `plain` has only the rows in scope, and so needs none.
fn a_scoped_table_gives_the_same_rows_as_a_table_of_only_its_rows(engine: Engine) {
    let script = format!(
        "CREATE TABLE scoped {COLUMNS}; CREATE TABLE plain {COLUMNS};
        INSERT INTO scoped VALUES {ROWS}; INSERT INTO plain SELECT * FROM scoped WHERE region = 'north';
        CREATE INDEX by_n ON scoped (n); CREATE INDEX by_m ON scoped (m, n); CREATE INDEX by_word ON scoped (word);
        CREATE INDEX by_loose ON scoped (loose); CREATE INDEX by_amount ON scoped (amount);"
    );
    let objects = "Catalog.Scoped: { table: scoped, scope: { region: caller.region } }
        Catalog.Plain: { table: plain }";
    let gateway = Gateway::open(engine, &script, objects);
    let rows = |text: String| {
        let params = json!({ "one": 1, "list": [1, 3, null], "none": [] });
        let arguments = json!({ "text": text, "params": params, "limit": 1000 });
        let response = gateway.north.call("query", arguments);
        (!response.is_error()).then(|| {
            let rows = response.json()["rows"].take();
            let mut rows: Vec<_> = rows
                .as_array()
                .unwrap()
                .iter()
                .map(|row| row.to_string())
                .collect();
            rows.sort();
            rows
        })
    };
    let config = Config {
        cases: CASES,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let with_rows = std::cell::Cell::new(0);
    let compare = |text: String| {
        let expected = rows(text.replace("TABLE", "plain"));
        prop_assert_eq!(&rows(text.replace("TABLE", "scoped")), &expected);
        with_rows.set(with_rows.get() + u32::from(expected.is_some_and(|rows| !rows.is_empty())));
        Ok(())
    };
    runner.run(&query(), compare).unwrap();
    assert!(with_rows.get() > CASES / 4, "{with_rows:?}");
}

fn query() -> impl Strategy<Value = String> {
    let shapes = select(
        &[
            "SELECT a.id FROM TABLE a, plain b WHERE {ab}",
            "SELECT a.id, b.id AS b FROM TABLE a, TABLE b WHERE {a=b} AND {ab}",
            "SELECT a.id, b.id AS b FROM TABLE a {join} TABLE b ON {a=b} WHERE {ab}",
            "SELECT a.id, b.id AS b FROM TABLE a {join} TABLE b ON {a=b} WHERE b.m IS NULL OR b.id = 1",
            "SELECT a.id, b.id AS b FROM TABLE a {join} TABLE b ON {a=b} AND {ab}",
            "SELECT a.id, b.id AS b FROM plain a {join} TABLE b ON {a=b} AND {ab} WHERE {ab}",
            "SELECT a.id, b.id AS b FROM TABLE a {join} TABLE b USING (n) WHERE n = 1 OR n IS NULL",
            "SELECT a.id, b.id AS b FROM TABLE a {join} TABLE b USING (m, n) WHERE {ab}",
            "SELECT a.id, b.id AS b, c.id AS c FROM TABLE a {join} TABLE b ON {a=b} {join} TABLE c ON c.id = b.m WHERE {ab}",
            "SELECT a.id, b.id AS b, c.id AS c FROM TABLE a {join} TABLE b ON {a=b} {join} TABLE c ON c.n = a.m AND {ab}",
            "SELECT a.id, b.id AS b FROM TABLE c {join} (TABLE a {join} TABLE b ON {a=b}) ON c.id = a.n WHERE c.id < 4 AND {ab}",
            "SELECT a.id, (SELECT count(*) FROM TABLE b WHERE {a=b} AND {ab}) AS b FROM TABLE a WHERE a.id IN (1, 4, 7)",
            "SELECT a.id FROM TABLE a WHERE a.n = 1 AND NOT EXISTS (SELECT 1 FROM TABLE b WHERE {a=b})",
            "SELECT a.id FROM TABLE a WHERE a.id = 1 AND EXISTS (SELECT 1 FROM TABLE a, TABLE b WHERE {a=b} AND {ab})",
            "SELECT (SELECT count(*) FROM TABLE a WHERE EXISTS (SELECT 1 FROM TABLE b WHERE {a=b})) AS n FROM TABLE a WHERE a.id = 1",
        ][..],
    );
    let join = select(
        &[
            "JOIN",
            "JOIN",
            "LEFT JOIN",
            "LEFT JOIN",
            "LEFT JOIN",
            "RIGHT JOIN",
            "FULL JOIN",
        ][..],
    );
    (
        shapes,
        [join.clone(), join],
        equality(),
        [condition(), condition()],
    )
        .prop_map(|(shape, joins, equality, conditions)| {
            let mut text = shape.replace("{a=b}", &equality);
            for (join, condition) in joins.iter().zip(&conditions) {
                text = text
                    .replacen("{join}", join, 1)
                    .replacen("{ab}", condition, 1);
            }
            text
        })
}

fn equality() -> impl Strategy<Value = String> {
    let number = select(&["id", "n", "m", "amount"][..]);
    let text = select(&["word", "loose"][..]);
    let columns = prop_oneof![
        6 => (number.clone(), number.clone()),
        3 => (text.clone(), text.clone()),
        1 => (number, text),
    ];
    (columns, any::<bool>()).prop_map(|((one, other), is_swapped)| {
        if is_swapped {
            format!("b.{one} = a.{other}")
        } else {
            format!("a.{one} = b.{other}")
        }
    })
}

fn condition() -> impl Strategy<Value = String> {
    let numbers = (
        select(&["id", "n", "m", "amount"][..]),
        select(
            &[
                "@ = 1",
                "@ = :one",
                "3 = @",
                "@ = '1'",
                "@ < 3",
                "3 <= @",
                "@ > -1",
                "1.5 > @",
                "@ <> 1",
                "@ = NULL",
                "@ IN (1, 3, 4)",
                "@ IN (:list)",
                "@ IN (:none)",
                "@ NOT IN (1, 3)",
                "@ BETWEEN 2 AND 4",
                "@ NOT BETWEEN 2 AND 4",
                "@ IS NULL",
                "@ IS NULL",
                "@ IS NOT NULL",
                "@ = 1 IS NOT TRUE",
                "@ IS DISTINCT FROM 1",
            ][..],
        ),
    );
    let texts = (
        select(&["word", "loose"][..]),
        select(
            &[
                "@ = 'a'",
                "'B' = @",
                "@ >= 'b'",
                "@ IN ('a', 'b')",
                "@ = 1",
                "@ IS NULL",
            ][..],
        ),
    );
    let test = (
        select(&["a", "b"][..]),
        prop_oneof![3 => numbers, 1 => texts],
    )
        .prop_map(|(table, (column, test))| test.replace('@', &format!("{table}.{column}")));
    test.prop_recursive(2, 4, 2, |inner| {
        let forms = select(
            &[
                "$1 AND $2",
                "$1 OR $2",
                "($1 OR $2)",
                "NOT $1",
                "NOT ($1 AND $2)",
            ][..],
        );
        (forms, inner.clone(), inner)
            .prop_map(|(form, one, other)| form.replace("$1", &one).replace("$2", &other))
    })
}
