//! No write and no undo changes a row through a foreign key, wherever that key is.

use serde_json::json;

use super::site::{Site, trigger, view};
use crate::support::Engine;

on_both_engines!(
    nothing_cascades_through_views,
    a_view_takes_the_writes_that_nothing_refers_to,
    nothing_cascades_to_rows_of_the_same_table_through_a_view,
    nothing_cascades_from_a_generated_column,
    undo_marks_no_object_that_is_in_use,
    undo_marks_an_object_that_only_marked_ones_refer_to,
);

const CUSTOMER: &str = "Catalog.Customer";
const CUSTOMERS: &str = "CREATE TABLE customers (id int PRIMARY KEY, name text UNIQUE, deleted int DEFAULT 0);";
const REFERRED: &str = "skip: Other rows refer to a row or value that this would remove. Nothing was written.";
const ACTIONS: [&str; 3] = ["CASCADE", "SET NULL", "SET DEFAULT"];

fn notes(table: &str, action: &str) -> String {
    format!("CREATE TABLE notes (customer text REFERENCES {table} (name) ON DELETE {action} ON UPDATE {action});")
}

/// Creates the customers `a` and `b`, of which only the first gets a note, and tries to rename and to undo both.
#[track_caller]
fn assert_the_note_stands(site: &Site) {
    for (id, name) in [(1, "a"), (2, "b")] {
        site.post(CUSTOMER, json!({ "id": id, "name": name })).json();
    }
    site.database.run("INSERT INTO notes VALUES ('a')");
    site.put(CUSTOMER, 1, json!({ "name": "c" })).fails_with("Other rows refer");
    site.put(CUSTOMER, 2, json!({ "name": "d" })).json();
    assert_eq!(site.undone(), ["revert", "remove", REFERRED]);
    assert_eq!(site.rows("SELECT customer FROM notes"), ["a"]);
}

fn views(engine: Engine) -> String {
    let columns = ["id", "name", "deleted"];
    view(engine, "inner_view", "customers", &columns) + &view(engine, "clients", "inner_view", &columns)
}

fn nothing_cascades_through_views(engine: Engine) {
    for action in ACTIONS {
        let script = [CUSTOMERS, &notes("customers", action), &views(engine)].concat();
        assert_the_note_stands(&Site::open(engine, &script, "Catalog.Customer: { table: clients, key: id }"));
    }
}

fn a_view_takes_the_writes_that_nothing_refers_to(engine: Engine) {
    let touch = "UPDATE notes SET customer = customer";
    let touching = trigger(engine, "AFTER UPDATE ON customers", touch, &format!("{touch}; RETURN NULL"));
    let rows = "INSERT INTO customers VALUES (1, 'a', 0); INSERT INTO notes VALUES ('a');";
    let script = [CUSTOMERS, &notes("customers", "CASCADE"), &views(engine), &touching, rows].concat();
    let site = Site::open(engine, &script, "Catalog.Customer: { table: clients, key: id }");
    assert_eq!(site.put(CUSTOMER, 1, json!({ "deleted": 5 })).json()["data"]["deleted"], 5);
}

fn nothing_cascades_to_rows_of_the_same_table_through_a_view(engine: Engine) {
    let table = "CREATE TABLE customers (id int PRIMARY KEY, parent int REFERENCES customers ON DELETE CASCADE);";
    let script = table.to_owned() + &view(engine, "clients", "customers", &["id", "parent"]);
    let site = Site::open(engine, &script, "Catalog.Customer: { table: clients, key: id }");
    for id in [1, 2] {
        site.post(CUSTOMER, json!({ "id": id, "parent": id })).json();
    }
    site.database.run("INSERT INTO customers VALUES (3, 1)");
    assert_eq!(site.undone(), ["remove", REFERRED]);
}

fn nothing_cascades_from_a_generated_column(engine: Engine) {
    let script = "CREATE TABLE customers (id int PRIMARY KEY, given text, note text, name text GENERATED ALWAYS AS (upper(given)) STORED UNIQUE);";
    let rows = "INSERT INTO customers (id, given) VALUES (1, 'a'); INSERT INTO notes VALUES ('A');";
    let script = [script, &notes("customers", "CASCADE"), rows].concat();
    let site = Site::open(engine, &script, "Catalog.Customer: { table: customers }");
    site.put(CUSTOMER, 1, json!({ "note": "harmless" })).json();
    site.put(CUSTOMER, 1, json!({ "given": "b" })).fails_with("Other rows refer");
}

#[test]
fn a_referring_row_is_found_by_the_collation_of_its_key() {
    let script = CUSTOMERS.replace("text UNIQUE", "text COLLATE nocase UNIQUE") + &notes("customers", "CASCADE");
    let site = Site::open(Engine::Sqlite, &script, "Catalog.Customer: { table: customers }");
    site.post(CUSTOMER, json!({ "id": 1, "name": "a" })).json();
    site.database.run("INSERT INTO notes VALUES ('A')");
    assert_eq!(site.undone(), [REFERRED]);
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
        let script = [CUSTOMERS, &notes("customers", action), unseen, "GRANT ALL ON customers TO {role}"].concat();
        assert_the_note_stands(&Site::open(Engine::Postgres, &script, "Catalog.Customer: { table: customers }"));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nothing_cascades_from_or_to_a_partition() {
    let script = "CREATE TABLE customers (id int PRIMARY KEY, name text) PARTITION BY RANGE (id);
        CREATE TABLE early PARTITION OF customers DEFAULT; CREATE UNIQUE INDEX ON early (name);
        CREATE TABLE notes (customer text REFERENCES early (name) ON DELETE CASCADE ON UPDATE SET NULL) PARTITION BY LIST (customer);
        CREATE TABLE all_notes PARTITION OF notes DEFAULT;";
    assert_the_note_stands(&Site::open(Engine::Postgres, script, "Catalog.Customer: { table: customers }"));
}

const ORDERS: &str =
    "CREATE TABLE orders (id int PRIMARY KEY, customer int REFERENCES customers, deleted int DEFAULT 0);
    CREATE TABLE lines (order_id int REFERENCES orders ON DELETE CASCADE, payer int REFERENCES customers);";

fn site_with_orders(engine: Engine, table: &str) -> Site {
    let objects = format!(
        "Catalog.Customer: {{ table: {table}, key: id, deletion_mark: deleted }}
        Document.Order: {{ table: orders, deletion_mark: deleted, sections: {{ Lines: {{ table: lines, owner: order_id }} }} }}"
    );
    let site = Site::open(engine, &[CUSTOMERS, ORDERS, &views(engine)].concat(), &objects);
    site.post(CUSTOMER, json!({ "id": 1, "name": "a" })).json();
    site
}

fn undo_marks_no_object_that_is_in_use(engine: Engine) {
    for (table, order) in
        [("customers", json!({ "id": 1, "customer": 1 })), ("clients", json!({ "id": 1, "Lines": [{ "payer": 1 }] }))]
    {
        let site = site_with_orders(engine, table);
        site.server.bearer("clerk").call("postObject", json!({ "name": "Document.Order", "data": order })).json();
        assert_eq!(site.undone(), [REFERRED]);
        assert_eq!(site.rows("SELECT deleted FROM customers"), ["0"]);
    }
}

fn undo_marks_an_object_that_only_marked_ones_refer_to(engine: Engine) {
    let site = site_with_orders(engine, "customers");
    site.post("Document.Order", json!({ "id": 1, "customer": 1, "Lines": [{ "payer": 1 }] })).json();
    assert_eq!(site.undone(), ["mark", "mark"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn undo_marks_no_object_that_an_unreadable_table_refers_to() {
    let script = [CUSTOMERS, ORDERS, "GRANT ALL ON customers TO {role}"].concat();
    let site = Site::open(Engine::Postgres, &script, "Catalog.Customer: { table: customers, deletion_mark: deleted }");
    for id in [1, 2] {
        site.post(CUSTOMER, json!({ "id": id })).json();
    }
    site.database.run("INSERT INTO orders VALUES (1, 1)");
    assert_eq!(site.undone(), ["mark", REFERRED]);
    assert_eq!(site.rows("SELECT id, deleted FROM customers ORDER BY id"), ["1|0", "2|1"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nothing_cascades_through_a_view_of_a_partition_that_the_connection_cannot_read() {
    let script = "CREATE TABLE customers (id int, name text UNIQUE) PARTITION BY LIST (name);
        CREATE TABLE rest PARTITION OF customers DEFAULT; CREATE VIEW clients AS SELECT * FROM rest;
        GRANT ALL ON clients TO {role};";
    let script = script.to_owned() + &notes("customers", "CASCADE");
    assert_the_note_stands(&Site::open(Engine::Postgres, &script, "Catalog.Customer: { table: clients, key: id }"));
}
