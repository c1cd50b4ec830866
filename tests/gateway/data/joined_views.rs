//! Tests that a view that joins tables is treated as the table that its key comes from, wherever
//! that table is in its FROM clause.

use serde_json::json;

use super::gateway::{Gateway, trigger};
use crate::support::Engine;

on_both_engines!(
    lines_are_restored_through_a_view_that_joins_their_owner,
    an_object_in_use_is_not_marked
);

fn instead(engine: Engine, event: &str, statement: &str) -> String {
    let row = if event == "DELETE" { "old" } else { "new" };
    trigger(
        engine,
        &format!("INSTEAD OF {event} ON joined"),
        statement,
        &format!("{statement}; RETURN {row}"),
    )
}

fn lines_are_restored_through_a_view_that_joins_their_owner(engine: Engine) {
    let script = [
        "CREATE TABLE orders (id int PRIMARY KEY, note text); INSERT INTO orders VALUES (1, '');
        CREATE TABLE lines (order_id int, item text); INSERT INTO lines VALUES (1, 'tea');
        CREATE VIEW joined AS SELECT l.order_id, l.item FROM orders o JOIN lines l ON l.order_id = o.id;",
        &instead(engine, "INSERT", "INSERT INTO lines VALUES (new.order_id, new.item)"),
        &instead(engine, "DELETE", "DELETE FROM lines WHERE order_id = old.order_id AND item = old.item"),
    ];
    let object = "Document.Order: { table: orders, sections: { Lines: { table: joined, owner: order_id } } }";
    let gateway = Gateway::open(engine, &script.concat(), object);
    gateway
        .put("Document.Order", 1, json!({ "Lines": [{ "item": "cup" }] }))
        .json();
    assert_eq!(gateway.undo_summary(), ["revert"]);
    assert_eq!(gateway.rows("SELECT item FROM lines"), ["tea"]);
}

fn an_object_in_use_is_not_marked(engine: Engine) {
    let script = [
        "CREATE TABLE customers (id int PRIMARY KEY, name text); INSERT INTO customers VALUES (1, 'a');
        CREATE TABLE orders (id int PRIMARY KEY, customer int REFERENCES customers, deleted int);
        CREATE TABLE payments (order_id int REFERENCES orders);
        CREATE VIEW joined AS SELECT o.id, o.customer, o.deleted, c.name FROM customers c JOIN orders o ON o.customer = c.id;",
        &instead(engine, "INSERT", "INSERT INTO orders VALUES (new.id, new.customer, new.deleted)"),
        &instead(engine, "UPDATE", "UPDATE orders SET deleted = new.deleted WHERE id = old.id"),
    ];
    let gateway = Gateway::open(
        engine,
        &script.concat(),
        "Document.Order: { table: joined, key: id, deletion_mark: deleted }",
    );
    for id in [1, 2] {
        gateway
            .post("Document.Order", json!({ "id": id, "customer": 1 }))
            .json();
    }
    gateway.database.run("INSERT INTO payments VALUES (1)");
    gateway.undo_summary();
    assert_eq!(
        gateway.rows("SELECT id, deleted FROM orders ORDER BY id"),
        ["1|0", "2|1"]
    );
}
