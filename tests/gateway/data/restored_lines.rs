//! Tests that a restored line keeps its current values where its version has none.

use serde_json::{Value, json};

use super::gateway::Gateway;
use super::object_args;
use crate::support::{Engine, ToolResult};

on_both_engines!(
    a_line_keeps_a_value_that_was_hidden_in_its_version,
    a_line_keeps_a_column_that_its_table_has_gained,
    a_changed_line_does_not_lose_a_value_that_was_hidden,
    a_value_that_was_hidden_is_not_copied_to_a_second_line,
);

const ORDER: &str = "Document.Order";
const OBJECT: &str =
    "Document.Order: { table: orders, sections: { Lines: { table: lines, owner: order_id } } }";

/// Version 1 has the line `x` with a hidden cost. Then the line `y` is added, and the map stops
/// hiding the cost.
fn with_unhidden_cost(engine: Engine) -> Gateway {
    let script = "CREATE TABLE orders (id int PRIMARY KEY); CREATE TABLE lines (order_id int, item text, cost int);
        INSERT INTO orders VALUES (1); INSERT INTO lines VALUES (1, 'x', 37);";
    let gateway = Gateway::open(
        engine,
        script,
        &OBJECT.replace("sections", "hide: [cost], sections"),
    );
    gateway
        .put(
            ORDER,
            1,
            json!({ "Lines": [{ "item": "x" }, { "item": "y" }] }),
        )
        .json();
    gateway.reload(OBJECT);
    gateway
}

fn restore(gateway: &Gateway) -> ToolResult {
    gateway.north.call(
        "restoreObjectVersion",
        object_args(ORDER, 1, json!({ "version": 1 })),
    )
}

fn a_line_keeps_a_value_that_was_hidden_in_its_version(engine: Engine) {
    let gateway = with_unhidden_cost(engine);
    gateway.database.run("UPDATE lines SET cost = 40");
    restore(&gateway).json();
    assert_eq!(gateway.rows("SELECT item, cost FROM lines"), ["x|40"]);
}

fn a_line_keeps_a_column_that_its_table_has_gained(engine: Engine) {
    let gateway = with_unhidden_cost(engine);
    gateway
        .database
        .run("ALTER TABLE lines ADD note text; UPDATE lines SET note = 'fragile'");
    gateway.reload(&OBJECT.replace("sections", "key: id, sections"));
    restore(&gateway).json();
    assert_eq!(gateway.rows("SELECT item, note FROM lines"), ["x|fragile"]);
}

fn a_changed_line_does_not_lose_a_value_that_was_hidden(engine: Engine) {
    let gateway = with_unhidden_cost(engine);
    gateway
        .put(ORDER, 1, json!({ "Lines": [{ "item": "z", "cost": 37 }] }))
        .json();
    restore(&gateway).fails_with("cannot be brought back whole");
    assert_eq!(gateway.rows("SELECT item, cost FROM lines"), ["z|37"]);
}

/// Version 1 has `x` and `y`. Then `lines` replace them, and the map stops hiding their costs.
fn with_rearranged_lines(engine: Engine, columns: &str, lines: Value) -> Gateway {
    let script = format!(
        "CREATE TABLE orders (id int PRIMARY KEY); CREATE TABLE lines (order_id int, item text, cost int, {columns});
        INSERT INTO orders VALUES (1); INSERT INTO lines VALUES (1, 'x', 37, 1), (1, 'y', 5, 2);"
    );
    let gateway = Gateway::open(
        engine,
        &script,
        &OBJECT.replace("sections", "hide: [cost], sections"),
    );
    gateway.put(ORDER, 1, json!({ "Lines": lines })).json();
    gateway.reload(OBJECT);
    gateway
}

fn a_value_that_was_hidden_is_not_copied_to_a_second_line(engine: Engine) {
    let gateway = with_rearranged_lines(
        engine,
        "n int, PRIMARY KEY (order_id, n)",
        json!([{ "n": 1, "item": "y" }]),
    );
    restore(&gateway).fails_with("cannot be brought back whole");
}

#[test]
fn lines_with_reused_ids_do_not_swap_their_values() {
    let gateway = with_rearranged_lines(
        Engine::Sqlite,
        "id integer PRIMARY KEY",
        json!([{ "item": "y" }, { "item": "x" }]),
    );
    restore(&gateway).fails_with("cannot be brought back whole");
    assert_eq!(
        gateway.rows("SELECT item, cost FROM lines ORDER BY item"),
        ["x|37", "y|5"]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_line_with_an_id_from_a_sequence_keeps_its_own_value() {
    let swapped = json!([{ "id": 1, "item": "y" }, { "id": 2, "item": "x" }]);
    let gateway = with_rearranged_lines(Engine::Postgres, "id serial PRIMARY KEY", swapped);
    restore(&gateway).json();
    assert_eq!(
        gateway.rows("SELECT item, cost FROM lines ORDER BY id"),
        ["x|37", "y|5"]
    );
}
