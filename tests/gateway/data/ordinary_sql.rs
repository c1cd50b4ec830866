//! Tests that `query` accepts the SQL that people commonly write, on a table with a scope.

use serde_json::{Value, json};

use super::gateway::Gateway;
use crate::support::Engine;

const CUSTOMERS: &str =
    "Catalog.Customers: { table: customers, hide: [concat], scope: { region: caller.region } }";

const ON_SQLITE: &str = r#"
    CREATE TABLE customers (id integer PRIMARY KEY, region text, name text, tags text, glob text, concat text);
    INSERT INTO customers VALUES (1, 'north', 'Чай', '["a", "b"]', 'g', 'x'), (2, 'south', 'SECRET', '{', 'g', 'x'),
      (3, 'north', 'Éclair 5%', '[]', 'h', 'x');"#;

const ON_POSTGRES: &str = r#"
    CREATE TYPE stage AS ENUM ('draft', 'shipped');
    CREATE TABLE customers (id int PRIMARY KEY, region text, name text, tags text[], doc jsonb, note json, format text, concat text);
    INSERT INTO customers VALUES (1, 'north', 'green tea', '{a,b}', '{"k": [{"n": 5}]}', '{}', 'pdf', 'x'),
      (2, 'south', 'SECRET', '{c}', '1', '{}', 'csv', 'x');"#;

/// Each query is paired with the values of all its rows.
fn assert_returns(gateway: &Gateway, pairs: &[(&str, Value)]) {
    for (text, expected) in pairs {
        let response = gateway.north.call("query", json!({ "text": text }));
        assert!(!response.is_error(), "{text}: {response:?}");
        let rows = response.json()["rows"].take();
        let rows = rows.as_array().unwrap().iter();
        let values: Value = rows
            .flat_map(|row| row.as_object().unwrap().values().cloned())
            .collect();
        assert_eq!(values, *expected, "{text}");
    }
}

#[test]
fn ordinary_sqlite_queries_return_their_rows() {
    let long_glob = format!(
        "SELECT id FROM customers WHERE name GLOB 'Ч*' AND id IN ({}1)",
        "9, ".repeat(300)
    );
    assert_returns(
        &Gateway::open(Engine::Sqlite, ON_SQLITE, CUSTOMERS),
        &[
            (
                "SELECT region FROM customers ORDER BY random()",
                json!(["north", "north"]),
            ),
            (
                "SELECT value FROM customers, json_each(tags)",
                json!(["a", "b"]),
            ),
            (
                "SELECT c.id, count(t.atom) FROM customers c LEFT JOIN json_tree(c.tags) t GROUP BY 1",
                json!([1, 2, 3, 0]),
            ),
            (
                "SELECT id FROM customers WHERE name NOT GLOB 'Ч*'",
                json!([3]),
            ),
            (
                "SELECT id FROM customers WHERE lower(glob) NOT GLOB (glob || '?') AND NOT glob('g', glob)",
                json!([3]),
            ),
            (
                "SELECT glob FROM customers WHERE NOT glob GLOB 'h'",
                json!(["g"]),
            ),
            (&long_glob, json!([1])),
            (
                "SELECT 1 << 3, json_set('{}', '$.a', 1) ->> 'a'",
                json!([8, 1]),
            ),
        ],
    );
}

#[test]
fn a_condition_of_many_bracketed_parts_is_not_too_deep_for_sqlite() {
    let gateway = Gateway::open(Engine::Sqlite, ON_SQLITE, CUSTOMERS);
    for operator in [" OR ", " AND "] {
        let part = format!("({})", ["id = 1"; 40].join(operator));
        let condition = vec![part; 30].join(operator);
        let text = format!("SELECT id FROM customers WHERE {condition}");
        assert_returns(&gateway, &[(&text, json!([1]))]);
    }
}

#[test]
fn like_ignores_case_in_every_language_on_sqlite() {
    assert_returns(
        &Gateway::open(Engine::Sqlite, ON_SQLITE, CUSTOMERS),
        &[
            ("SELECT id FROM customers WHERE name LIKE 'чай'", json!([1])),
            (
                "SELECT id FROM customers WHERE name LIKE 'é' || 'CLAIR%'",
                json!([3]),
            ),
            (
                "SELECT id FROM customers WHERE name NOT LIKE 'ч_й'",
                json!([3]),
            ),
            (
                "SELECT id FROM customers WHERE name LIKE 'чай' = 0",
                json!([3]),
            ),
            (
                "SELECT id FROM customers WHERE name LIKE 'чай' BETWEEN 0 AND 0",
                json!([3]),
            ),
            (
                "SELECT id FROM customers WHERE name LIKE 'чай' GLOB '0'",
                json!([3]),
            ),
            (
                "SELECT id FROM customers WHERE name ILIKE 'é%X%' ESCAPE 'X'",
                json!([3]),
            ),
            (
                "SELECT id FROM customers WHERE like('ЧА%', name)",
                json!([1]),
            ),
            (
                "SELECT casefold(name) FROM customers WHERE id LIKE 1",
                json!(["чай"]),
            ),
        ],
    );
}

#[test]
#[ignore = "needs the database servers that .ci/run starts"]
fn ordinary_postgres_queries_return_their_rows() {
    assert_returns(
        &Gateway::open(Engine::Postgres, ON_POSTGRES, CUSTOMERS),
        &[
            ("SELECT random() < 1", json!([true])),
            ("SELECT unnest(ARRAY[1, 2])", json!([1, 2])),
            (
                "SELECT generate_series(1, 1000000000000) LIMIT 2",
                json!([1, 2]),
            ),
            ("SELECT (ARRAY[1, 2])[1]", json!([1])),
            (
                "SELECT tags[2] AS a, c.tags[1:1] AS b, (string_to_array(name, ' '))[id] AS c FROM customers c",
                json!(["b", ["a"], "green"]),
            ),
            (
                "SELECT make_interval(0, 1) AS a, make_interval(days => 2) AS b",
                json!(["1 mon", "2 days"]),
            ),
            (
                "SELECT 'draft'::stage AS a, CAST('{shipped}' AS public.stage[]) AS b",
                json!(["draft", ["shipped"]]),
            ),
            ("SELECT id FROM customers WHERE name @@ 'tea'", json!([1])),
            (
                "SELECT id FROM customers WHERE to_tsvector('english', name) @@ plainto_tsquery('english', 'teas') AND doc ? 'k'",
                json!([1]),
            ),
            (
                "SELECT id, name FROM customers GROUP BY id",
                json!([1, "green tea"]),
            ),
            (
                "SELECT c.id, c.doc ->> 'x', count(*) FROM customers c, unnest(tags) t GROUP BY 1 ORDER BY name",
                json!([1, null, 2]),
            ),
            (
                "SELECT (SELECT name FROM customers WHERE id = 1) FROM customers GROUP BY (SELECT name FROM customers WHERE id = 1)",
                json!(["green tea"]),
            ),
            (
                "SELECT id FROM customers WHERE id IN (1, '1', 99999999999) AND name BETWEEN '1' AND 'h' AND id < 1.5",
                json!([1]),
            ),
            ("SELECT t.format FROM customers t", json!(["pdf"])),
            (
                "WITH w AS (SELECT format FROM customers) SELECT w.format AS a, d.concat FROM w, (SELECT 1 AS concat) d",
                json!(["pdf", 1]),
            ),
            (
                "SELECT t, n FROM customers, unnest(tags) WITH ORDINALITY AS u(t, n)",
                json!(["a", 1, "b", 2]),
            ),
            (
                "SELECT e ->> 'n' AS a, e.value ->> 'n' AS b FROM customers, LATERAL jsonb_array_elements(doc -> 'k') e",
                json!(["5", "5"]),
            ),
            (
                "SELECT key FROM customers CROSS JOIN jsonb_each(doc)",
                json!(["k"]),
            ),
        ],
    );
}

#[test]
#[ignore = "needs the database servers that .ci/run starts"]
fn grouping_by_a_key_makes_only_the_groups_that_were_asked_for() {
    let script = "
        CREATE TABLE sales (id int PRIMARY KEY, region text, qty int); CREATE TABLE old_sales () INHERITS (sales);
        INSERT INTO sales VALUES (1, 'north', 1); INSERT INTO old_sales VALUES (1, 'north', 2);";
    let sales = "Catalog.Sales: { table: sales, scope: { region: caller.region } }";
    assert_returns(
        &Gateway::open(
            Engine::Postgres,
            &[ON_POSTGRES, script].concat(),
            &[CUSTOMERS, sales].join("\n"),
        ),
        &[
            (
                "SELECT name FROM customers GROUP BY id, ROLLUP (name) ORDER BY 1",
                json!(["green tea", null]),
            ),
            ("SELECT sum(qty) FROM sales GROUP BY id", json!([3])),
        ],
    );
}

#[test]
#[ignore = "needs the database servers that .ci/run starts"]
fn a_name_after_a_dot_is_never_a_call() {
    let gateway = Gateway::open(Engine::Postgres, ON_POSTGRES, CUSTOMERS);
    let long = "t".repeat(63);
    for text in [
        "SELECT t.concat FROM customers t",
        "SELECT t.format FROM customers t(a, b, c, d, e, f, g)",
        "SELECT (SELECT t.format FROM (SELECT 1) t) FROM customers t",
        "SELECT (SELECT t.pg_typeof FROM generate_series(1, 1) t) FROM (SELECT 1 AS pg_typeof) t",
        "SELECT t.pg_typeof FROM ((SELECT 1 AS pg_typeof) t CROSS JOIN customers) j, customers t",
        "WITH t(a) AS (SELECT 1 AS pg_typeof) SELECT t.pg_typeof FROM t",
        &format!(
            "SELECT (SELECT {long}a.pg_typeof FROM customers {long}b) FROM (SELECT 1 AS pg_typeof) {long}a"
        ),
        "SELECT t.pg_typeof[1] FROM customers t",
        "SELECT t.tags[1].pg_sleep FROM customers t",
        "SELECT (t.id).pg_sleep FROM customers t",
        "SELECT NULL::customers",
    ] {
        gateway
            .north
            .call("query", json!({ "text": text }))
            .fails_with("not allowed");
    }
}
