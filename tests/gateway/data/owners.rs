//! Tests that lines and movements belong to one object, however loosely their owner column compares
//! its key.

use serde_json::json;

use super::gateway::{Gateway, trigger, view};
use super::object_args;
use crate::support::Engine;

on_both_engines!(
    a_key_that_collides_in_the_owner_column_is_refused,
    an_existing_colliding_key_reaches_no_lines,
    an_existing_colliding_key_reaches_no_movements,
    a_colliding_key_is_refused_before_either_object_has_lines,
    a_padded_key_with_no_collision_keeps_its_lines,
    lint_warns_of_a_loose_owner_column,
    a_new_object_takes_over_no_lines_or_movements,
    a_generated_key_skips_keys_with_leftover_lines,
    lines_that_a_trigger_adds_to_a_new_object_are_its_own,
    a_restored_object_takes_over_no_lines,
    a_view_never_returns_another_scopes_row_as_the_new_one,
);

const ORDER: &str = "Document.Order";
const OBJECTS: &str = "Document.Order: { table: orders, posted: posted, scope: { region: caller.region }, sections: { Lines: { table: lines, owner: order_id } }, movements: { AccumulationRegister.Stock: SELECT region AS item FROM orders WHERE id = :id } }
    AccumulationRegister.Stock: { table: stock, recorder: order_id }";

/// Each entry has the owner column's type, the key of the southern order, and another key that this
/// type treats as equal to it.
const LOOSE: [(&str, &str, &str); 2] = [
    ("integer", "1001", "01001"),
    ("text COLLATE nocase", "A1", "a1"),
];

fn gateway(engine: Engine, key: &str, owner: &str, more: &str) -> Gateway {
    let script = format!(
        "CREATE TABLE orders (id {key} PRIMARY KEY, region text, posted int DEFAULT 0);
        CREATE TABLE lines (order_id {owner}, item text); CREATE TABLE stock (order_id {owner}, item text); {more}"
    );
    Gateway::open(engine, &script, OBJECTS)
}

fn counter(engine: Engine) -> &'static str {
    if engine == Engine::Sqlite {
        "integer"
    } else {
        "serial"
    }
}

fn a_key_that_collides_in_the_owner_column_is_refused(engine: Engine) {
    for (owner, south, north) in LOOSE {
        let rows = format!(
            "INSERT INTO orders (id, region) VALUES ('{south}', 'south'); INSERT INTO lines VALUES ('{south}', 'secret')"
        );
        let gateway = gateway(engine, "text", owner, &rows);
        gateway
            .post(ORDER, json!({ "id": north }))
            .fails_with("cannot tell this key from another");
        gateway
            .put(ORDER, north, json!({ "Lines": [] }))
            .fails_with("NOT_FOUND");
        assert_eq!(gateway.rows("SELECT item FROM lines"), ["secret"]);
    }
}

fn an_existing_colliding_key_reaches_no_lines(engine: Engine) {
    for (owner, south, north) in LOOSE {
        let rows = format!(
            "INSERT INTO orders (id, region) VALUES ('{south}', 'south'), ('{north}', 'north'); INSERT INTO lines VALUES ('{south}', 'secret')"
        );
        let gateway = gateway(engine, "text", owner, &rows);
        gateway.get(ORDER, north).fails_with("CONFLICT");
        gateway
            .put(ORDER, north, json!({ "Lines": [] }))
            .fails_with("CONFLICT");
        let own = gateway
            .server
            .bearer("south")
            .call("getObject", object_args(ORDER, south, json!({})));
        assert_eq!(own.json()["data"]["Lines"], json!([{ "item": "secret" }]));
        // PostgreSQL has no way to compare text with an integer.
        if engine == Engine::Sqlite || owner != "integer" {
            let seen = ["north", "south"].map(|user| gateway.query(user, "SELECT item FROM lines"));
            assert_eq!(seen, [json!([]), json!([{ "item": "secret" }])]);
        }
    }
}

fn an_existing_colliding_key_reaches_no_movements(engine: Engine) {
    for (owner, south, north) in LOOSE {
        let rows = format!(
            "INSERT INTO orders VALUES ('{south}', 'south', 1), ('{north}', 'north', 0); INSERT INTO stock VALUES ('{south}', 'south')"
        );
        let gateway = gateway(engine, "text", owner, &rows);
        gateway
            .north
            .call(
                "setDocumentPosted",
                object_args(ORDER, north, json!({ "posted": true })),
            )
            .fails_with("CONFLICT");
        assert_eq!(gateway.rows("SELECT item FROM stock"), ["south"]);
    }
}

fn a_colliding_key_is_refused_before_either_object_has_lines(engine: Engine) {
    for (owner, south, north) in LOOSE {
        let gateway = gateway(
            engine,
            "text",
            owner,
            &format!("INSERT INTO orders (id, region) VALUES ('{north}', 'south')"),
        );
        gateway
            .post(ORDER, json!({ "id": south }))
            .fails_with("cannot tell this key from another");
    }
}

fn a_padded_key_with_no_collision_keeps_its_lines(engine: Engine) {
    let gateway = gateway(
        engine,
        "text",
        "integer",
        "INSERT INTO orders (id, region) VALUES ('0008', 'south'), ('7x', 'south')",
    );
    gateway
        .post(ORDER, json!({ "id": "0007", "Lines": [{ "item": "tea" }] }))
        .json();
    let changed = gateway.put(ORDER, "0007", json!({ "Lines": [{ "item": "pot" }] }));
    assert_eq!(changed.json()["data"]["Lines"], json!([{ "item": "pot" }]));
}

fn lint_warns_of_a_loose_owner_column(engine: Engine) {
    let owners = ["integer", "text COLLATE nocase", "varchar(20)"];
    assert_eq!(
        owners.map(|owner| gateway(engine, "text", owner, "")
            .warnings("loose-owner")
            .len()),
        [2, 2, 0]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_key_that_the_owner_column_would_round_is_refused() {
    let gateway = gateway(
        Engine::Postgres,
        "numeric(9, 2)",
        "numeric(9, 0)",
        "INSERT INTO orders (id, region) VALUES (1, 'south')",
    );
    gateway
        .post(
            ORDER,
            json!({ "id": "1.40", "Lines": [{ "item": "planted" }] }),
        )
        .fails_with("CONFLICT");
    assert_eq!(gateway.database.count("lines"), 0);
}

#[test]
fn a_line_with_no_key_is_not_taken_for_another_objects() {
    let script =
        "CREATE TABLE d (id int PRIMARY KEY); CREATE TABLE l (code text PRIMARY KEY, d int);
        INSERT INTO d VALUES (1), (2); INSERT INTO l VALUES ('a', 1), (NULL, 1), (NULL, 2)";
    let gateway = Gateway::open(
        Engine::Sqlite,
        script,
        "Catalog.D: { table: d, sections: { L: { table: l, owner: d } } }",
    );
    gateway
        .put("Catalog.D", 1, json!({ "L": [{ "code": "a" }] }))
        .json();
    assert_eq!(gateway.rows("SELECT * FROM l ORDER BY d"), ["a|1", "|2"]);
}

#[test]
fn a_key_that_matches_two_rows_by_collation_changes_neither() {
    let script = "CREATE TABLE d (id text COLLATE nocase, region text, name text, PRIMARY KEY (id COLLATE binary));
        INSERT INTO d VALUES ('A', 'south', 'theirs'), ('a', 'north', 'ours')";
    let gateway = Gateway::open(
        Engine::Sqlite,
        script,
        "Catalog.D: { table: d, scope: { region: caller.region } }",
    );
    gateway
        .put("Catalog.D", "a", json!({ "name": "new" }))
        .fails_with("More than one row");
    assert_eq!(
        gateway.rows("SELECT name FROM d WHERE region = 'south'"),
        ["theirs"]
    );
}

fn a_new_object_takes_over_no_lines_or_movements(engine: Engine) {
    let rows = "INSERT INTO lines VALUES (7, 'secret'); INSERT INTO stock VALUES (8, 'secret')";
    let gateway = gateway(engine, "integer", "integer", rows);
    for data in [
        json!({ "id": 7 }),
        json!({ "id": 7, "Lines": [] }),
        json!({ "id": 8 }),
    ] {
        gateway
            .post(ORDER, data)
            .fails_with("are left under this key");
    }
    assert_eq!(gateway.database.count("orders"), 0);
}

fn a_generated_key_skips_keys_with_leftover_lines(engine: Engine) {
    let rows = "INSERT INTO lines VALUES (1, 'secret'); INSERT INTO stock VALUES (2, 'secret')";
    let new = gateway(engine, counter(engine), "integer", rows)
        .post(ORDER, json!({}))
        .json();
    assert_eq!([&new["id"], &new["data"]["Lines"]], [&json!(3), &json!([])]);
}

fn lines_that_a_trigger_adds_to_a_new_object_are_its_own(engine: Engine) {
    let add = "INSERT INTO lines VALUES (new.id, 'delivery')";
    let adding = trigger(
        engine,
        "AFTER INSERT ON orders",
        add,
        &format!("{add}; RETURN NULL"),
    );
    let new = gateway(engine, counter(engine), "integer", &adding)
        .post(ORDER, json!({}))
        .json();
    assert_eq!(
        [&new["id"], &new["data"]["Lines"]],
        [&json!(1), &json!([{ "item": "delivery" }])]
    );
}

fn a_restored_object_takes_over_no_lines(engine: Engine) {
    let gateway = gateway(engine, "integer", "integer", "");
    gateway.post(ORDER, json!({ "id": 7 })).json();
    gateway
        .database
        .run("DELETE FROM orders; INSERT INTO lines VALUES (7, 'secret')");
    gateway
        .north
        .call(
            "restoreObjectVersion",
            object_args(ORDER, 7, json!({ "version": 1 })),
        )
        .fails_with("are left under this key");
}

fn a_view_never_returns_another_scopes_row_as_the_new_one(engine: Engine) {
    let upsert = "INSERT INTO d VALUES (new.id, new.region) ON CONFLICT (id) DO UPDATE SET region = new.region";
    let script = format!(
        "CREATE TABLE d (id int PRIMARY KEY, region text); INSERT INTO d VALUES (1, 'south');
        CREATE VIEW v AS SELECT * FROM d; {}",
        trigger(
            engine,
            "INSTEAD OF INSERT ON v",
            upsert,
            &format!("{upsert}; RETURN new")
        )
    );
    let gateway = Gateway::open(
        engine,
        &script,
        "Catalog.D: { table: v, key: id, scope: { region: caller.region } }",
    );
    gateway
        .post("Catalog.D", json!({ "id": 1 }))
        .fails_with("already has this key");
    assert_eq!(gateway.rows("SELECT region FROM d"), ["south"]);
}

#[test]
fn a_view_replaces_no_row_of_a_table_that_resolves_conflicts() {
    let script = "CREATE TABLE d (id int PRIMARY KEY, code text UNIQUE ON CONFLICT REPLACE); INSERT INTO d VALUES (1, 'a');";
    let script = script.to_owned() + &view(Engine::Sqlite, "v", "d", &["id", "code"]);
    let gateway = Gateway::open(Engine::Sqlite, &script, "Catalog.D: { table: v, key: id }");
    gateway
        .post("Catalog.D", json!({ "id": 2, "code": "a" }))
        .fails_with("CONFLICT");
}
