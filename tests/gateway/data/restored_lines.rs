//! Tests that a restored line keeps its current values where its version has none.

use serde_json::{Value, json};

use super::about;
use super::gateway::Site;
use crate::support::{Engine, ToolAnswer};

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
fn unhidden(engine: Engine) -> Site {
    let script = "CREATE TABLE orders (id int PRIMARY KEY); CREATE TABLE lines (order_id int, item text, cost int);
        INSERT INTO orders VALUES (1); INSERT INTO lines VALUES (1, 'x', 37);";
    let site = Site::open(
        engine,
        script,
        &OBJECT.replace("sections", "hide: [cost], sections"),
    );
    site.put(
        ORDER,
        1,
        json!({ "Lines": [{ "item": "x" }, { "item": "y" }] }),
    )
    .json();
    site.reload(OBJECT);
    site
}

fn restore(site: &Site) -> ToolAnswer {
    site.north.call(
        "restoreObjectVersion",
        about(ORDER, 1, json!({ "version": 1 })),
    )
}

fn a_line_keeps_a_value_that_was_hidden_in_its_version(engine: Engine) {
    let site = unhidden(engine);
    site.database.run("UPDATE lines SET cost = 40");
    restore(&site).json();
    assert_eq!(site.rows("SELECT item, cost FROM lines"), ["x|40"]);
}

fn a_line_keeps_a_column_that_its_table_has_gained(engine: Engine) {
    let site = unhidden(engine);
    site.database
        .run("ALTER TABLE lines ADD note text; UPDATE lines SET note = 'fragile'");
    site.reload(&OBJECT.replace("sections", "key: id, sections"));
    restore(&site).json();
    assert_eq!(site.rows("SELECT item, note FROM lines"), ["x|fragile"]);
}

fn a_changed_line_does_not_lose_a_value_that_was_hidden(engine: Engine) {
    let site = unhidden(engine);
    site.put(ORDER, 1, json!({ "Lines": [{ "item": "z", "cost": 37 }] }))
        .json();
    restore(&site).fails_with("cannot be brought back whole");
    assert_eq!(site.rows("SELECT item, cost FROM lines"), ["z|37"]);
}

/// Version 1 has `x` and `y`. Then `lines` replace them, and the map stops hiding their costs.
fn rearranged(engine: Engine, columns: &str, lines: Value) -> Site {
    let script = format!(
        "CREATE TABLE orders (id int PRIMARY KEY); CREATE TABLE lines (order_id int, item text, cost int, {columns});
        INSERT INTO orders VALUES (1); INSERT INTO lines VALUES (1, 'x', 37, 1), (1, 'y', 5, 2);"
    );
    let site = Site::open(
        engine,
        &script,
        &OBJECT.replace("sections", "hide: [cost], sections"),
    );
    site.put(ORDER, 1, json!({ "Lines": lines })).json();
    site.reload(OBJECT);
    site
}

fn a_value_that_was_hidden_is_not_copied_to_a_second_line(engine: Engine) {
    let site = rearranged(
        engine,
        "n int, PRIMARY KEY (order_id, n)",
        json!([{ "n": 1, "item": "y" }]),
    );
    restore(&site).fails_with("cannot be brought back whole");
}

#[test]
fn lines_with_reused_ids_do_not_swap_their_values() {
    let site = rearranged(
        Engine::Sqlite,
        "id integer PRIMARY KEY",
        json!([{ "item": "y" }, { "item": "x" }]),
    );
    restore(&site).fails_with("cannot be brought back whole");
    assert_eq!(
        site.rows("SELECT item, cost FROM lines ORDER BY item"),
        ["x|37", "y|5"]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_line_with_an_id_from_a_sequence_keeps_its_own_value() {
    let swapped = json!([{ "id": 1, "item": "y" }, { "id": 2, "item": "x" }]);
    let site = rearranged(Engine::Postgres, "id serial PRIMARY KEY", swapped);
    restore(&site).json();
    assert_eq!(
        site.rows("SELECT item, cost FROM lines ORDER BY id"),
        ["x|37", "y|5"]
    );
}
