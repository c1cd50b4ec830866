//! Tests that no write and no undo changes a row through a foreign key, wherever that key is.

use serde_json::json;

use super::gateway::{Gateway, trigger, view};
use crate::support::Engine;

on_both_engines!(
    nothing_cascades_through_views,
    a_view_accepts_writes_to_values_that_nothing_refers_to,
    nothing_cascades_to_rows_of_the_same_table_through_a_view,
    nothing_cascades_from_a_generated_column,
    nothing_cascades_to_a_row_that_a_joined_view_does_not_show,
    undo_marks_an_object_that_only_its_own_log_refers_to,
    undo_marks_no_object_that_is_in_use,
    undo_marks_an_object_that_only_marked_ones_refer_to,
);

const CUSTOMER: &str = "Catalog.Customer";
const CUSTOMERS: &str =
    "CREATE TABLE customers (id int PRIMARY KEY, name text UNIQUE, deleted int DEFAULT 0);";
const REFERRED: &str =
    "skip: Other rows refer to a row or value that this would remove. Nothing was written.";
const IN_USE: &str = "skip: Other rows refer to the object, so it is not marked for deletion.";
const ACTIONS: [&str; 3] = ["CASCADE", "SET NULL", "SET DEFAULT"];

fn notes(table: &str, action: &str) -> String {
    format!(
        "CREATE TABLE notes (customer text REFERENCES {table} (name) ON DELETE {action} ON UPDATE {action});"
    )
}

/// Creates the customers `a` and `b`, of which only the first gets a note, and tries to rename and
/// to undo both.
#[track_caller]
fn assert_the_note_is_unchanged(gateway: &Gateway) {
    for (id, name) in [(1, "a"), (2, "b")] {
        gateway
            .post(CUSTOMER, json!({ "id": id, "name": name }))
            .json();
    }
    gateway.database.run("INSERT INTO notes VALUES ('a')");
    gateway
        .put(CUSTOMER, 1, json!({ "name": "c" }))
        .fails_with("Other rows refer");
    gateway.put(CUSTOMER, 2, json!({ "name": "d" })).json();
    assert_eq!(gateway.undo_summary(), ["revert", "remove", REFERRED]);
    assert_eq!(gateway.rows("SELECT customer FROM notes"), ["a"]);
}

fn views(engine: Engine) -> String {
    let columns = ["id", "name", "deleted"];
    view(engine, "inner_view", "customers", &columns)
        + &view(engine, "clients", "inner_view", &columns)
}

fn nothing_cascades_through_views(engine: Engine) {
    for action in ACTIONS {
        let script = [CUSTOMERS, &notes("customers", action), &views(engine)].concat();
        assert_the_note_is_unchanged(&Gateway::open(
            engine,
            &script,
            "Catalog.Customer: { table: clients, key: id }",
        ));
    }
}

fn a_view_accepts_writes_to_values_that_nothing_refers_to(engine: Engine) {
    let touch = "UPDATE notes SET customer = customer";
    let touching = trigger(
        engine,
        "AFTER UPDATE ON customers",
        touch,
        &format!("{touch}; RETURN NULL"),
    );
    let rows = "INSERT INTO customers VALUES (1, 'a', 0); INSERT INTO notes VALUES ('a');";
    let script = [
        CUSTOMERS,
        &notes("customers", "CASCADE"),
        &views(engine),
        &touching,
        rows,
    ]
    .concat();
    let gateway = Gateway::open(
        engine,
        &script,
        "Catalog.Customer: { table: clients, key: id }",
    );
    assert_eq!(
        gateway.put(CUSTOMER, 1, json!({ "deleted": 5 })).json()["data"]["deleted"],
        5
    );
}

fn nothing_cascades_to_rows_of_the_same_table_through_a_view(engine: Engine) {
    let table = "CREATE TABLE customers (id int PRIMARY KEY, parent int REFERENCES customers ON DELETE CASCADE);";
    let script = table.to_owned() + &view(engine, "clients", "customers", &["id", "parent"]);
    let gateway = Gateway::open(
        engine,
        &script,
        "Catalog.Customer: { table: clients, key: id }",
    );
    for id in [1, 2] {
        gateway
            .post(CUSTOMER, json!({ "id": id, "parent": id }))
            .json();
    }
    gateway.database.run("INSERT INTO customers VALUES (3, 1)");
    assert_eq!(gateway.undo_summary(), ["remove", REFERRED]);
}

fn nothing_cascades_from_a_generated_column(engine: Engine) {
    let script = "CREATE TABLE customers (id int PRIMARY KEY, given text, note text, name text GENERATED ALWAYS AS (upper(given)) STORED UNIQUE);";
    let rows = "INSERT INTO customers (id, given) VALUES (1, 'a'); INSERT INTO notes VALUES ('A');";
    let script = [script, &notes("customers", "CASCADE"), rows].concat();
    let gateway = Gateway::open(engine, &script, "Catalog.Customer: { table: customers }");
    gateway
        .put(CUSTOMER, 1, json!({ "note": "harmless" }))
        .json();
    gateway
        .put(CUSTOMER, 1, json!({ "given": "b" }))
        .fails_with("Other rows refer");
}

#[test]
fn a_referring_row_is_found_by_the_collation_of_its_key() {
    let script = CUSTOMERS.replace("text UNIQUE", "text COLLATE nocase UNIQUE")
        + &notes("customers", "CASCADE");
    let gateway = Gateway::open(
        Engine::Sqlite,
        &script,
        "Catalog.Customer: { table: customers }",
    );
    gateway
        .post(CUSTOMER, json!({ "id": 1, "name": "a" }))
        .json();
    gateway.database.run("INSERT INTO notes VALUES ('A')");
    assert_eq!(gateway.undo_summary(), [REFERRED]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nothing_cascades_to_rows_that_the_connection_cannot_see() {
    let unseen = [
        "",
        "ALTER TABLE notes ADD other int; GRANT SELECT (other) ON notes TO {role};",
        "GRANT SELECT ON notes TO {role}; ALTER TABLE notes ENABLE ROW LEVEL SECURITY;",
    ];
    for (action, unseen) in ACTIONS.into_iter().cycle().skip(1).zip(unseen) {
        let script = [
            CUSTOMERS,
            &notes("customers", action),
            unseen,
            "GRANT ALL ON customers TO {role}",
        ]
        .concat();
        assert_the_note_is_unchanged(&Gateway::open(
            Engine::Postgres,
            &script,
            "Catalog.Customer: { table: customers }",
        ));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nothing_cascades_from_or_to_a_partition() {
    let script = "CREATE TABLE customers (id int PRIMARY KEY, name text) PARTITION BY RANGE (id);
        CREATE TABLE early PARTITION OF customers DEFAULT; CREATE UNIQUE INDEX ON early (name);
        CREATE TABLE notes (customer text REFERENCES early (name) ON DELETE CASCADE ON UPDATE SET NULL) PARTITION BY LIST (customer);
        CREATE TABLE all_notes PARTITION OF notes DEFAULT;";
    assert_the_note_is_unchanged(&Gateway::open(
        Engine::Postgres,
        script,
        "Catalog.Customer: { table: customers }",
    ));
}

const ORDERS: &str =
    "CREATE TABLE orders (id int PRIMARY KEY, customer int REFERENCES customers, deleted int DEFAULT 0);
    CREATE TABLE lines (order_id int REFERENCES orders ON DELETE CASCADE, payer int REFERENCES customers);";

fn gateway_with_orders(engine: Engine, table: &str) -> Gateway {
    let objects = format!(
        "Catalog.Customer: {{ table: {table}, key: id, deletion_mark: deleted }}
        Document.Order: {{ table: orders, deletion_mark: deleted, sections: {{ Lines: {{ table: lines, owner: order_id }} }} }}"
    );
    let gateway = Gateway::open(
        engine,
        &[CUSTOMERS, ORDERS, &views(engine)].concat(),
        &objects,
    );
    gateway
        .post(CUSTOMER, json!({ "id": 1, "name": "a" }))
        .json();
    gateway
}

fn undo_marks_no_object_that_is_in_use(engine: Engine) {
    for (table, order) in [
        ("customers", json!({ "id": 1, "customer": 1 })),
        ("clients", json!({ "id": 1, "Lines": [{ "payer": 1 }] })),
    ] {
        let gateway = gateway_with_orders(engine, table);
        gateway
            .server
            .bearer("clerk")
            .call(
                "postObject",
                json!({ "name": "Document.Order", "data": order }),
            )
            .json();
        assert_eq!(gateway.undo_summary(), [IN_USE]);
        assert_eq!(gateway.rows("SELECT deleted FROM customers"), ["0"]);
    }
}

fn undo_marks_an_object_that_only_marked_ones_refer_to(engine: Engine) {
    let gateway = gateway_with_orders(engine, "customers");
    gateway
        .post(
            "Document.Order",
            json!({ "id": 1, "customer": 1, "Lines": [{ "payer": 1 }] }),
        )
        .json();
    assert_eq!(gateway.undo_summary(), ["mark", "mark"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn undo_marks_no_object_that_an_unreadable_table_refers_to() {
    let script = [CUSTOMERS, ORDERS, "GRANT ALL ON customers TO {role}"].concat();
    let gateway = Gateway::open(
        Engine::Postgres,
        &script,
        "Catalog.Customer: { table: customers, deletion_mark: deleted }",
    );
    for id in [1, 2] {
        gateway.post(CUSTOMER, json!({ "id": id })).json();
    }
    gateway.database.run("INSERT INTO orders VALUES (1, 1)");
    assert_eq!(gateway.undo_summary(), ["mark", IN_USE]);
    assert_eq!(
        gateway.rows("SELECT id, deleted FROM customers ORDER BY id"),
        ["1|0", "2|1"]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nothing_cascades_through_a_view_of_an_unreadable_partition() {
    let script = "CREATE TABLE customers (id int, name text UNIQUE) PARTITION BY LIST (name);
        CREATE TABLE rest PARTITION OF customers DEFAULT; CREATE VIEW clients AS SELECT * FROM rest;
        GRANT ALL ON clients TO {role};";
    let script = script.to_owned() + &notes("customers", "CASCADE");
    assert_the_note_is_unchanged(&Gateway::open(
        Engine::Postgres,
        &script,
        "Catalog.Customer: { table: clients, key: id }",
    ));
}

fn nothing_cascades_to_a_row_that_a_joined_view_does_not_show(engine: Engine) {
    let tables = "CREATE TABLE addresses (customer text REFERENCES customers (name) ON DELETE CASCADE ON UPDATE CASCADE, main int, city text);
        CREATE VIEW clients AS SELECT c.id, c.name, a.city FROM customers c LEFT JOIN addresses a ON a.customer = c.name AND a.main = 1;";
    let instead = |event: &str, body: &str, row: &str| {
        trigger(
            engine,
            &format!("INSTEAD OF {event} ON clients"),
            body,
            &format!("{body}; RETURN {row}"),
        )
    };
    let insert = "INSERT INTO customers (id, name) VALUES (new.id, new.name);
        INSERT INTO addresses SELECT new.name, 1, new.city WHERE new.city IS NOT NULL";
    let mut triggers = instead("INSERT", insert, "new")
        + &instead("DELETE", "DELETE FROM customers WHERE id = old.id", "old");
    // PostgreSQL cannot lock the rows of an outer join, which the gateway does in a view that takes
    // updates.
    let takes_updates = engine == Engine::Sqlite;
    if takes_updates {
        triggers += &instead(
            "UPDATE",
            "UPDATE customers SET name = new.name WHERE id = old.id",
            "new",
        );
    }
    let gateway = Gateway::open(
        engine,
        &[CUSTOMERS, tables, &triggers].concat(),
        "Catalog.Customer: { table: clients, key: id }",
    );
    for (id, name, city) in [(1, "a", None), (2, "b", Some("own")), (3, "c", Some("own"))] {
        gateway
            .post(CUSTOMER, json!({ "id": id, "name": name, "city": city }))
            .json();
    }
    gateway
        .database
        .run("INSERT INTO addresses VALUES ('a', 0, NULL), ('b', 0, 'own')");
    if takes_updates {
        gateway
            .put(CUSTOMER, 1, json!({ "name": "x" }))
            .fails_with("Other rows refer");
        gateway
            .put(CUSTOMER, 2, json!({ "name": "y" }))
            .fails_with("Other rows refer");
        gateway.put(CUSTOMER, 3, json!({ "name": "z" })).json();
    }
    assert_eq!(
        gateway.undo_summary().last_chunk::<3>().unwrap(),
        &["remove", REFERRED, REFERRED]
    );
    assert_eq!(
        gateway.rows("SELECT customer, main FROM addresses ORDER BY 1, 2"),
        ["a|0", "b|0", "b|1"]
    );
}

const MARKED: &str = "Catalog.Customer: { table: customers, deletion_mark: deleted }
    Document.Order: { table: orders, deletion_mark: deleted }";

fn undo_marks_an_object_that_only_its_own_log_refers_to(engine: Engine) {
    let log = "INSERT INTO customer_log VALUES (new.id); INSERT INTO orders SELECT 9, new.id, 0 WHERE new.name = 'served'";
    let logging = |event| trigger(engine, event, log, &format!("{log}; RETURN NULL"));
    let table = "CREATE TABLE customer_log (customer int REFERENCES customers);";
    let script = [
        CUSTOMERS,
        ORDERS,
        table,
        &logging("AFTER INSERT ON customers"),
        &logging("AFTER UPDATE ON customers"),
    ];
    let gateway = Gateway::open(engine, &script.concat(), MARKED);
    for id in [1, 2] {
        gateway.post(CUSTOMER, json!({ "id": id })).json();
    }
    gateway.put(CUSTOMER, 2, json!({ "name": "b" })).json();
    gateway.database.run("INSERT INTO orders VALUES (1, 1, 0)");
    assert_eq!(gateway.undo_summary(), ["revert", "mark", IN_USE]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn row_security_does_not_make_an_unseen_order_look_marked() {
    let policy = "ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY low ON orders USING (id < 100);
        GRANT ALL ON customers, orders, lines TO {role}";
    let gateway = Gateway::open(
        Engine::Postgres,
        &[CUSTOMERS, ORDERS, policy].concat(),
        MARKED,
    );
    for id in [1, 2] {
        gateway.post(CUSTOMER, json!({ "id": id })).json();
        gateway
            .post("Document.Order", json!({ "id": id, "customer": id }))
            .json();
    }
    gateway
        .database
        .run("INSERT INTO orders VALUES (100, 1, 0)");
    assert_eq!(gateway.undo_summary(), ["mark", "mark", "mark", IN_USE]);
    assert_eq!(gateway.database.count("orders"), 3);
}
