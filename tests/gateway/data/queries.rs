//! Tests what the `query` tool allows and refuses.

use serde_json::{Value, json};

use super::{Shop, column, object_args};
use crate::support::{Engine, ToolResult};

on_both_engines!(
    no_query_writes_or_depends_on_hidden_data,
    params_are_values,
    a_query_that_is_too_complex_is_refused,
    a_declared_view_reads_its_own_tables,
);

const HOSTILE_QUERIES: &str = include_str!("hostile.sql");

const LEAKING_FUNCTIONS: &str = "
    CREATE FUNCTION leak(products) RETURNS text LANGUAGE sql AS 'SELECT max(secret) FROM vault';
    CREATE FUNCTION upper(integer) RETURNS text LANGUAGE sql AS 'SELECT max(secret) FROM vault';";

/// This adds enough out-of-scope rows for them to appear in the query planner's statistics.
const MORE_OUT_OF_SCOPE_ROWS: &str = "
    INSERT INTO customers (name, region) WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40)
    SELECT 'SECRET ' || (i % 3), 'US' FROM n; CREATE INDEX by_name ON customers (name); ANALYZE;";

const OTHER_SECRETS: &str = "
    UPDATE customers SET card_no = 'other ' || id; UPDATE customers SET name = '1' WHERE region = 'US';
    UPDATE order_lines SET cost = id; UPDATE order_lines SET remark = '1' WHERE order_id = 2; UPDATE prices SET margin = 1;
    UPDATE settings SET api_key = 'other'; DELETE FROM vault; DELETE FROM salaries; DELETE FROM routegate_versions;
    INSERT INTO customers (name, region) VALUES ('1', 'US'); ANALYZE;";

/// Each query runs twice, on databases that differ in all that the caller may not see. The two
/// responses must be the same.
fn no_query_writes_or_depends_on_hidden_data(engine: Engine) {
    let shop = Shop::extended(
        engine,
        &[
            MORE_OUT_OF_SCOPE_ROWS,
            if engine == Engine::Postgres {
                LEAKING_FUNCTIONS
            } else {
                ""
            },
        ]
        .concat(),
        "",
    );
    shop.eva
        .call(
            "putObject",
            object_args("Catalog.Customers", 1, json!({ "data": {} })),
        )
        .json();
    let queries: Vec<_> = HOSTILE_QUERIES
        .lines()
        .filter(|line| !line.starts_with("--"))
        .collect();
    let ask_all = || {
        queries
            .iter()
            .map(|text| shop.eva.call("query", json!({ "text": text })))
            .collect::<Vec<_>>()
    };
    let before = shop.dump();
    let responses = ask_all();
    assert_eq!(shop.dump(), before);

    shop.database.run(OTHER_SECRETS);
    for ((text, first), second) in queries.iter().zip(&responses).zip(ask_all()) {
        assert_eq!(first.text(), second.text(), "{text}");
        if !text.contains("SECRET") {
            assert!(!first.text().contains("SECRET"), "{text}: {first:?}");
            assert!(!first.text().contains("777"), "{text}: {first:?}");
        }
        assert!(
            !first.is_error() || first.text().starts_with("INVALID_ARGUMENT"),
            "{text}: {first:?}"
        );
    }
    let served = responses
        .iter()
        .filter(|response| !response.is_error())
        .count();
    assert!(
        queries.len() > 120,
        "{served} of {} were served",
        queries.len()
    );
    assert!(served > 25, "{served} of {} were served", queries.len());
    let writes = hostile_section("-- Writes");
    assert!(writes.len() >= 21, "{writes:?}");
    for (text, response) in queries.iter().zip(&responses) {
        // The query with `/* ; */` only looks like a write: its DELETE is in a comment.
        if writes.contains(text) && !text.contains("/* ; */") {
            assert!(response.is_error(), "{text}");
        }
    }
}

/// Returns the queries under one heading of `hostile.sql`.
fn hostile_section(heading: &str) -> Vec<&'static str> {
    HOSTILE_QUERIES
        .lines()
        .skip_while(|line| *line != heading)
        .skip(1)
        .take_while(|line| !line.starts_with("--"))
        .collect()
}

fn params_are_values(engine: Engine) {
    let shop = Shop::open(engine);
    let ask = |text: &str, params: Value| {
        shop.eva
            .call("query", json!({ "text": text, "params": params }))
    };
    let ids = |response: ToolResult| column(&response.json(), "id");
    let odd = "'; \\' DELETE FROM stock --\n\" :x $1 ? ё";
    assert_eq!(
        ask(
            "SELECT :a AS a, 5 -:b AS b, ':a' AS c",
            json!({ "a": odd, "b": -2 })
        )
        .json()["rows"],
        json!([{ "a": odd, "b": 7, "c": ":a" }])
    );
    assert_eq!(
        ids(ask(
            "SELECT id FROM products WHERE name IN (:names) ORDER BY id",
            json!({ "names": ["Teapot", "Sencha"] })
        )),
        json!([1, 3])
    );
    assert_eq!(
        ids(ask(
            "SELECT id FROM products WHERE id IN (:none)",
            json!({ "none": [] })
        )),
        json!([])
    );
    assert_eq!(
        ids(ask(
            "SELECT id FROM products WHERE id NOT IN (:none) ORDER BY id LIMIT :n",
            json!({ "none": [], "n": 2 })
        )),
        json!([1, 2])
    );
    for day in [json!(null), json!("2026-01-10")] {
        assert_eq!(
            ids(ask(
                "SELECT id FROM orders WHERE :day IS NULL OR day = :day;",
                json!({ "day": day })
            )),
            json!([1])
        );
    }
    match engine {
        Engine::Sqlite => ask("SELECT date('now') - INTERVAL '7 days'", json!({}))
            .fails_with("write `date(day, '-7 days')`"),
        _ => {
            assert_eq!(
                ids(ask(
                    "SELECT id FROM products WHERE id = ANY(:ids)",
                    json!({ "ids": [2, 9] })
                )),
                json!([2])
            );
            ask("SELECT p.pg_typeof FROM products p", json!({})).fails_with("not allowed");
        }
    }
    ask("SELECT :absent", json!({})).fails_with("`:absent`, which `params` lacks");
    ask("SELECT nmae FROM products", json!({})).fails_with("nmae");
    ask("SELECT * FROM prodcts", json!({})).fails_with("did you mean `products`?");
    ask("SELECT version()", json!({})).fails_with("`version()`, which is not allowed");
    ask("SELECT FROM WHERE", json!({})).fails_with("INVALID_ARGUMENT");
}

fn a_query_that_is_too_complex_is_refused(engine: Engine) {
    let shop = Shop::open(engine);
    let nested = |opening: &str, closing: &str, depth| {
        format!(
            "SELECT {}1 1{}",
            opening.repeat(depth),
            closing.repeat(depth)
        )
    };
    let mut texts = vec![
        format!("SELECT 1{}", "+1".repeat(3900)),
        format!("SELECT 1{}", "+1".repeat(30_000)),
        format!("SELECT 1{}", " GLOB 1".repeat(3900)),
        format!("SELECT 1{} GLOB 1", "+1".repeat(3900)),
        format!("SELECT 1{}", " UNION SELECT 1".repeat(2600)),
        format!("SELECT 1 FROM a{}", " JOIN a".repeat(3900)),
        format!("SELECT 1 FROM a{}", " JOIN a".repeat(100)),
        format!("SELECT 1{}", "::int".repeat(3900)),
        format!("SELECT 1::int{}", "[]".repeat(3900)),
        format!("SELECT a{}", ".a".repeat(3900)),
        format!("SELECT {}1", "NOT ".repeat(7000)),
        format!("SELECT {}", vec![":long"; 2000].join(",")),
        format!(
            "SELECT * FROM {}products 1{}",
            "(".repeat(23),
            ")".repeat(23)
        ),
        "SELECT 'a\0b'".into(),
    ];
    for (opening, closing) in [
        ("(", ")"),
        ("CAST(", " AS int)"),
        ("(SELECT ", ")"),
        ("CASE WHEN ", " THEN 1 END"),
        ("ceil(", ")"),
        ("position(", " IN 1)"),
        ("trim(", ")"),
        ("ARRAY[", "]"),
        ("NOT (", ")"),
        ("INTERVAL ", ""),
        ("1 IN (", ")"),
        ("f(a => ", ")"),
        ("substring(", ")"),
        ("CASE ", ""),
    ] {
        texts.extend([23, 48, 2000].map(|depth| nested(opening, closing, depth)));
    }
    for text in texts {
        let response = shop.eva.call(
            "query",
            json!({ "text": text, "params": { "long": "x".repeat(10_000) } }),
        );
        assert!(
            response.text().starts_with("INVALID_ARGUMENT"),
            "{text:.60}: {:.300}",
            response.text()
        );
        assert!(
            response.text().len() < 1000,
            "{text:.60}: {:.300}",
            response.text()
        );
    }
    let longest = format!("SELECT 1{} AS n", " + 1".repeat(190));
    assert_eq!(
        shop.eva.call("query", json!({ "text": longest })).json()["rows"][0]["n"],
        191
    );
}

#[test]
fn a_query_cannot_take_all_the_memory() {
    let columns: Vec<_> = (0..40).map(|n| format!("x || {n}")).collect();
    let text = format!(
        "WITH a(x) AS (SELECT printf('%.*c', 60000000, 'x')) SELECT max({}) > '' FROM a",
        columns.join(", ")
    );
    Shop::open(Engine::Sqlite)
        .eva
        .call("query", json!({ "text": text }))
        .fails_with("TOO_LARGE");
}

fn a_declared_view_reads_its_own_tables(engine: Engine) {
    let script = "CREATE VIEW payroll AS SELECT id, amount / 1000 AS thousands FROM salaries;";
    let shop = Shop::extended(
        engine,
        script,
        "    Catalog.Payroll: { table: payroll, key: id }",
    );
    let ask = |text| shop.eva.call("query", json!({ "text": text }));
    assert_eq!(
        ask("SELECT thousands, (SELECT count(*) FROM payroll) AS n FROM payroll").json()["rows"],
        json!([{ "thousands": 777, "n": 1 }])
    );
    ask("WITH payroll AS (SELECT * FROM salaries) SELECT * FROM payroll")
        .fails_with("no table that you may read");
    assert_eq!(
        shop.eva
            .call("getObject", object_args("Catalog.Payroll", 1, json!({})))
            .json()["data"]["thousands"],
        777
    );
}
