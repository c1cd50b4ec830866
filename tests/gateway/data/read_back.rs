//! Tests that an undo reports only what is true of the tables afterwards.

use serde_json::{Value, json};

use super::gateway::{Gateway, trigger, view};
use super::object_args;
use crate::support::{Engine, ToolResult};

on_both_engines!(
    an_ignored_delete_is_skipped,
    an_ignored_update_is_skipped,
    an_ignored_write_of_a_line_is_skipped,
    an_ignored_mark_is_skipped,
    a_value_that_a_trigger_keeps_is_not_reported_as_reverted,
    an_ignored_delete_of_a_record_is_refused,
    a_stamped_column_stops_no_undo_and_is_named,
    a_stamp_from_another_objects_write_stops_no_undo,
    a_time_that_another_program_set_stops_an_undo,
    a_delete_through_a_narrower_view_is_not_undone,
);

const CUSTOMER: &str = "Catalog.Customer";
const OBJECT: &str = "Catalog.Customer: { table: customers, sections: { Lines: { table: lines, owner: customer } } }";
const TABLES: &str =
    "CREATE TABLE customers (id int PRIMARY KEY, name text, changed text, deleted int DEFAULT 0);
    CREATE TABLE lines (id int PRIMARY KEY, customer int, qty int);
    INSERT INTO customers VALUES (1, 'a', '2001-01-01', 0); INSERT INTO lines VALUES (1, 1, 1);";
pub const IGNORED: &str = "skip: The database ignored the change, as a trigger, a rule or a policy can make it do. Nothing was written.";
const STAMPED: &str = "revert: The database keeps its own value in `changed`.";

fn ignoring_trigger(engine: Engine, event: &str) -> String {
    trigger(engine, event, "SELECT RAISE(IGNORE)", "RETURN NULL")
}

/// Returns a trigger that sets the time of the last change. On PostgreSQL it uses the transaction's
/// clock.
fn stamping_trigger(engine: Engine) -> String {
    let event = if engine == Engine::Sqlite {
        "AFTER UPDATE ON customers"
    } else {
        "BEFORE UPDATE ON customers"
    };
    let stamp = "UPDATE customers SET changed = strftime('%Y-%m-%d %H:%M:%f') WHERE id = new.id";
    trigger(engine, event, stamp, "new.changed = now(); RETURN new")
}

fn an_ignored_delete_is_skipped(engine: Engine) {
    let gateway = Gateway::open(
        engine,
        &[
            TABLES,
            &ignoring_trigger(engine, "BEFORE DELETE ON customers"),
        ]
        .concat(),
        OBJECT,
    );
    gateway
        .post(CUSTOMER, json!({ "id": 2, "Lines": [{ "id": 2 }] }))
        .json();
    assert_eq!(gateway.undo_summary(), [IGNORED]);
    assert_eq!(gateway.database.count("lines WHERE customer = 2"), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_delete_that_a_policy_ignores_is_skipped() {
    let policies = "GRANT ALL ON customers, lines TO {role}; ALTER TABLE customers ENABLE ROW LEVEL SECURITY;
        CREATE POLICY everything ON customers USING (true); CREATE POLICY keep ON customers AS RESTRICTIVE FOR DELETE USING (false);";
    let gateway = Gateway::open(Engine::Postgres, &[TABLES, policies].concat(), OBJECT);
    gateway.post(CUSTOMER, json!({ "id": 2 })).json();
    assert_eq!(gateway.undo_summary(), [IGNORED]);
}

fn an_ignored_update_is_skipped(engine: Engine) {
    let script = TABLES.to_owned() + &view(engine, "clients", "customers", &["id", "name"]);
    for object in [OBJECT, "Catalog.Customer: { table: clients, key: id }"] {
        let gateway = Gateway::open(engine, &script, object);
        gateway.put(CUSTOMER, 1, json!({ "name": "b" })).json();
        gateway
            .database
            .run(&ignoring_trigger(engine, "BEFORE UPDATE ON customers"));
        assert_eq!(gateway.undo_summary(), [IGNORED]);
    }
}

fn an_ignored_write_of_a_line_is_skipped(engine: Engine) {
    for (event, lines) in [
        ("UPDATE", json!([{ "id": 1, "qty": 2 }])),
        ("INSERT", json!([])),
        ("DELETE", json!([{ "id": 1, "qty": 1 }, { "id": 2 }])),
    ] {
        let gateway = Gateway::open(engine, TABLES, OBJECT);
        gateway
            .put(CUSTOMER, 1, json!({ "name": "b", "Lines": lines }))
            .json();
        gateway.database.run(&ignoring_trigger(
            engine,
            &format!("BEFORE {event} ON lines"),
        ));
        assert_eq!(gateway.undo_summary(), [IGNORED], "{event}");
        assert_eq!(gateway.rows("SELECT name FROM customers"), ["b"]);
    }
}

fn an_ignored_mark_is_skipped(engine: Engine) {
    let script = [
        TABLES,
        &ignoring_trigger(engine, "BEFORE UPDATE ON customers"),
    ]
    .concat();
    let gateway = Gateway::open(
        engine,
        &script,
        "Catalog.Customer: { table: customers, deletion_mark: deleted }",
    );
    gateway.post(CUSTOMER, json!({ "id": 2 })).json();
    assert_eq!(gateway.undo_summary(), [IGNORED]);
}

fn a_value_that_a_trigger_keeps_is_not_reported_as_reverted(engine: Engine) {
    let gateway = Gateway::open(engine, TABLES, OBJECT);
    gateway.put(CUSTOMER, 1, json!({ "name": "b" })).json();
    let event = if engine == Engine::Sqlite {
        "AFTER UPDATE ON customers"
    } else {
        "BEFORE UPDATE ON customers"
    };
    let keep_name = "UPDATE customers SET name = old.name, changed = datetime()";
    gateway.database.run(&trigger(
        engine,
        event,
        keep_name,
        "new.name = old.name; new.changed = now(); RETURN new",
    ));
    assert_eq!(gateway.undo_summary(), [IGNORED]);
}

const PRICES: &str = "CREATE TABLE prices (product int PRIMARY KEY, price int, cost int); INSERT INTO prices VALUES (1, 100, 37);";

fn delete_price(gateway: &Gateway) -> ToolResult {
    let record =
        json!({ "name": "InformationRegister.Prices", "record": { "product": 1 }, "delete": true });
    gateway.north.call("writeInformationRegister", record)
}

fn an_ignored_delete_of_a_record_is_refused(engine: Engine) {
    let script = [PRICES, &ignoring_trigger(engine, "BEFORE DELETE ON prices")].concat();
    let gateway = Gateway::open(
        engine,
        &script,
        "InformationRegister.Prices: { table: prices, dimensions: [product] }",
    );
    delete_price(&gateway).fails_with("The database ignored the change");
}

fn a_stamped_column_stops_no_undo_and_is_named(engine: Engine) {
    let gateway = Gateway::open(
        engine,
        &[TABLES, &stamping_trigger(engine)].concat(),
        OBJECT,
    );
    for name in ["b", "c", "d"] {
        gateway.put(CUSTOMER, 1, json!({ "name": name })).json();
    }
    assert_eq!(gateway.undo_summary(), [STAMPED; 3]);
    assert_eq!(gateway.rows("SELECT name FROM customers"), ["a"]);
}

fn a_stamp_from_another_objects_write_stops_no_undo(engine: Engine) {
    let touch = "UPDATE customers SET name = name";
    let touching = |event| trigger(engine, event, touch, &format!("{touch}; RETURN NULL"));
    let orders = "CREATE TABLE orders (id int PRIMARY KEY);";
    let script = [
        TABLES,
        orders,
        &stamping_trigger(engine),
        &touching("AFTER INSERT ON orders"),
        &touching("AFTER DELETE ON orders"),
    ];
    let gateway = Gateway::open(
        engine,
        &script.concat(),
        &format!("{OBJECT}\nDocument.Order: {{ table: orders }}"),
    );
    for (id, name) in [(1, "b"), (2, "c")] {
        gateway.put(CUSTOMER, 1, json!({ "name": name })).json();
        gateway.post("Document.Order", json!({ "id": id })).json();
    }
    assert_eq!(
        gateway.undo_summary(),
        ["remove", STAMPED, "remove", STAMPED]
    );
}

fn a_time_that_another_program_set_stops_an_undo(engine: Engine) {
    let gateway = Gateway::open(engine, TABLES, OBJECT);
    gateway.put(CUSTOMER, 1, json!({ "name": "b" })).json();
    gateway
        .database
        .run("UPDATE customers SET changed = current_timestamp");
    assert_eq!(
        gateway.undo_summary(),
        ["skip: Another program has changed the object since."]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_unwritable_stamped_column_stops_no_undo() {
    let grants =
        "GRANT SELECT, UPDATE (name) ON customers TO {role}; GRANT SELECT ON lines TO {role};";
    let gateway = Gateway::open(
        Engine::Postgres,
        &[TABLES, &stamping_trigger(Engine::Postgres), grants].concat(),
        OBJECT,
    );
    gateway.put(CUSTOMER, 1, json!({ "name": "b" })).json();
    assert_eq!(gateway.undo_summary(), [STAMPED]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_record_with_an_unreadable_column_is_not_deleted() {
    let script = [
        PRICES,
        "GRANT SELECT (product, price), INSERT, UPDATE, DELETE ON prices TO {role}",
    ]
    .concat();
    let gateway = Gateway::open(
        Engine::Postgres,
        &script,
        "InformationRegister.Prices: { table: prices, dimensions: [product] }",
    );
    delete_price(&gateway).fails_with("may not read every column of `prices`");
    assert_eq!(gateway.rows("SELECT * FROM prices"), ["1|100|37"]);
    assert_eq!(gateway.warnings("unstored-column").len(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_line_keeps_its_unreadable_column() {
    let script = "CREATE TABLE customers (id int PRIMARY KEY); CREATE TABLE lines (customer int, qty int, cost int);
        INSERT INTO customers VALUES (1); INSERT INTO lines VALUES (1, 1, 37);
        GRANT ALL ON customers TO {role}; GRANT SELECT (customer, qty), INSERT, UPDATE, DELETE ON lines TO {role}";
    let gateway = Gateway::open(Engine::Postgres, script, OBJECT);
    gateway
        .put(CUSTOMER, 1, json!({ "Lines": [{ "qty": 1 }] }))
        .json();
    gateway
        .put(
            CUSTOMER,
            1,
            json!({ "Lines": [{ "qty": 1 }, { "qty": 2 }] }),
        )
        .fails_with("may not read every column");
    assert_eq!(gateway.rows("SELECT * FROM lines"), ["1|1|37"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn movements_with_an_unreadable_column_are_not_restored() {
    let script =
        "CREATE TABLE orders (id int PRIMARY KEY, posted int); CREATE TABLE stock (doc int, qty int, cost int);
        INSERT INTO orders VALUES (1, 1); INSERT INTO stock VALUES (1, 1, 37);
        GRANT ALL ON orders TO {role}; GRANT SELECT (doc, qty), INSERT, UPDATE, DELETE ON stock TO {role}";
    let objects = "Document.Order: { table: orders, posted: posted, movements: { AccumulationRegister.Stock: SELECT 1 AS qty FROM orders WHERE id = :id } }
        AccumulationRegister.Stock: { table: stock, recorder: doc }";
    let gateway = Gateway::open(Engine::Postgres, script, objects);
    gateway
        .north
        .call(
            "setDocumentPosted",
            object_args("Document.Order", 1, json!({ "posted": false })),
        )
        .json();
    assert_eq!(gateway.undo_summary(), [incomplete_row_message("stock")]);
}

fn a_delete_through_a_narrower_view_is_not_undone(engine: Engine) {
    let script = PRICES.to_owned() + &view(engine, "offers", "prices", &["product", "price"]);
    let gateway = Gateway::open(
        engine,
        &script,
        "InformationRegister.Prices: { table: offers, dimensions: [product] }",
    );
    delete_price(&gateway).json();
    assert_eq!(gateway.undo_summary(), [incomplete_row_message("offers")]);
}

/// Runs an undo in the console as an admin of the north, and returns the first line of its report.
fn console_undo(gateway: &Gateway, user: &str) -> Value {
    let arguments = json!({ "user": user, "since": "1h", "apply": true });
    gateway
        .server
        .bearer("admin")
        .post("/console/api/undo", arguments)
        .json()["rows"][0]
        .take()
}

#[test]
fn the_console_does_not_name_a_hidden_column_that_is_kept() {
    let script = [TABLES, &stamping_trigger(Engine::Sqlite)].concat();
    let gateway = Gateway::open(
        Engine::Sqlite,
        &script,
        "Catalog.Customer: { table: customers, hide: changed }",
    );
    gateway.put(CUSTOMER, 1, json!({ "name": "b" })).json();
    assert_eq!(
        console_undo(&gateway, "north")["reason"],
        "The database keeps its own value in `***`."
    );
}

#[test]
fn the_console_undoes_no_movements_of_another_scope() {
    let script =
        "CREATE TABLE orders (id int PRIMARY KEY, posted int); CREATE TABLE stock (doc int, qty int, region text);
        INSERT INTO orders VALUES (1, 0)";
    let objects = "Document.Order: { table: orders, posted: posted, movements: { AccumulationRegister.Stock: SELECT 1 AS qty FROM orders WHERE id = :id } }
        AccumulationRegister.Stock: { table: stock, recorder: doc, scope: { region: caller.region } }";
    let gateway = Gateway::open(Engine::Sqlite, script, objects);
    gateway
        .server
        .bearer("south")
        .call(
            "setDocumentPosted",
            object_args("Document.Order", 1, json!({ "posted": true })),
        )
        .json();
    assert_eq!(console_undo(&gateway, "south")["action"], "skip");
    assert_eq!(gateway.rows("SELECT region FROM stock"), ["south"]);
}

#[test]
fn console_undo_needs_register_rights_only_if_posted() {
    let script = "CREATE TABLE orders (id int PRIMARY KEY, note text, posted int); CREATE TABLE stock (doc int, qty int, depot int);
        INSERT INTO orders VALUES (1, 'a', 0)";
    let objects = "Document.Order: { table: orders, posted: posted, movements: { AccumulationRegister.Stock: SELECT 1 AS qty FROM orders WHERE id = :id } }
        AccumulationRegister.Stock: { table: stock, recorder: doc, scope: { depot: caller.depot } }";
    let gateway = Gateway::open(Engine::Sqlite, script, objects);
    gateway
        .put("Document.Order", 1, json!({ "note": "b" }))
        .json();
    assert_eq!(console_undo(&gateway, "north")["action"], "revert");
}

pub fn incomplete_row_message(table: &str) -> String {
    format!(
        "skip: A row of `{table}` cannot be brought back whole: its version does not hold each of the table's columns."
    )
}
