//! Tests that an undo reports only what is true of the tables afterwards.

use serde_json::{Value, json};

use super::about;
use super::gateway::{Site, trigger, view};
use crate::support::{Engine, ToolAnswer};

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

fn ignoring(engine: Engine, event: &str) -> String {
    trigger(engine, event, "SELECT RAISE(IGNORE)", "RETURN NULL")
}

/// Returns a trigger that sets the time of the last change. On PostgreSQL it uses the transaction's
/// clock.
fn stamping(engine: Engine) -> String {
    let event = if engine == Engine::Sqlite {
        "AFTER UPDATE ON customers"
    } else {
        "BEFORE UPDATE ON customers"
    };
    let stamp = "UPDATE customers SET changed = strftime('%Y-%m-%d %H:%M:%f') WHERE id = new.id";
    trigger(engine, event, stamp, "new.changed = now(); RETURN new")
}

fn an_ignored_delete_is_skipped(engine: Engine) {
    let site = Site::open(
        engine,
        &[TABLES, &ignoring(engine, "BEFORE DELETE ON customers")].concat(),
        OBJECT,
    );
    site.post(CUSTOMER, json!({ "id": 2, "Lines": [{ "id": 2 }] }))
        .json();
    assert_eq!(site.undone(), [IGNORED]);
    assert_eq!(site.database.count("lines WHERE customer = 2"), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_delete_that_a_policy_ignores_is_skipped() {
    let policies = "GRANT ALL ON customers, lines TO {role}; ALTER TABLE customers ENABLE ROW LEVEL SECURITY;
        CREATE POLICY everything ON customers USING (true); CREATE POLICY keep ON customers AS RESTRICTIVE FOR DELETE USING (false);";
    let site = Site::open(Engine::Postgres, &[TABLES, policies].concat(), OBJECT);
    site.post(CUSTOMER, json!({ "id": 2 })).json();
    assert_eq!(site.undone(), [IGNORED]);
}

fn an_ignored_update_is_skipped(engine: Engine) {
    let script = TABLES.to_owned() + &view(engine, "clients", "customers", &["id", "name"]);
    for object in [OBJECT, "Catalog.Customer: { table: clients, key: id }"] {
        let site = Site::open(engine, &script, object);
        site.put(CUSTOMER, 1, json!({ "name": "b" })).json();
        site.database
            .run(&ignoring(engine, "BEFORE UPDATE ON customers"));
        assert_eq!(site.undone(), [IGNORED]);
    }
}

fn an_ignored_write_of_a_line_is_skipped(engine: Engine) {
    for (event, lines) in [
        ("UPDATE", json!([{ "id": 1, "qty": 2 }])),
        ("INSERT", json!([])),
        ("DELETE", json!([{ "id": 1, "qty": 1 }, { "id": 2 }])),
    ] {
        let site = Site::open(engine, TABLES, OBJECT);
        site.put(CUSTOMER, 1, json!({ "name": "b", "Lines": lines }))
            .json();
        site.database
            .run(&ignoring(engine, &format!("BEFORE {event} ON lines")));
        assert_eq!(site.undone(), [IGNORED], "{event}");
        assert_eq!(site.rows("SELECT name FROM customers"), ["b"]);
    }
}

fn an_ignored_mark_is_skipped(engine: Engine) {
    let script = [TABLES, &ignoring(engine, "BEFORE UPDATE ON customers")].concat();
    let site = Site::open(
        engine,
        &script,
        "Catalog.Customer: { table: customers, deletion_mark: deleted }",
    );
    site.post(CUSTOMER, json!({ "id": 2 })).json();
    assert_eq!(site.undone(), [IGNORED]);
}

fn a_value_that_a_trigger_keeps_is_not_reported_as_reverted(engine: Engine) {
    let site = Site::open(engine, TABLES, OBJECT);
    site.put(CUSTOMER, 1, json!({ "name": "b" })).json();
    let event = if engine == Engine::Sqlite {
        "AFTER UPDATE ON customers"
    } else {
        "BEFORE UPDATE ON customers"
    };
    let hold = "UPDATE customers SET name = old.name, changed = datetime()";
    site.database.run(&trigger(
        engine,
        event,
        hold,
        "new.name = old.name; new.changed = now(); RETURN new",
    ));
    assert_eq!(site.undone(), [IGNORED]);
}

const PRICES: &str = "CREATE TABLE prices (product int PRIMARY KEY, price int, cost int); INSERT INTO prices VALUES (1, 100, 37);";

fn delete_price(site: &Site) -> ToolAnswer {
    let record =
        json!({ "name": "InformationRegister.Prices", "record": { "product": 1 }, "delete": true });
    site.north.call("writeInformationRegister", record)
}

fn an_ignored_delete_of_a_record_is_refused(engine: Engine) {
    let script = [PRICES, &ignoring(engine, "BEFORE DELETE ON prices")].concat();
    let site = Site::open(
        engine,
        &script,
        "InformationRegister.Prices: { table: prices, dimensions: [product] }",
    );
    delete_price(&site).fails_with("The database ignored the change");
}

fn a_stamped_column_stops_no_undo_and_is_named(engine: Engine) {
    let site = Site::open(engine, &[TABLES, &stamping(engine)].concat(), OBJECT);
    for name in ["b", "c", "d"] {
        site.put(CUSTOMER, 1, json!({ "name": name })).json();
    }
    assert_eq!(site.undone(), [STAMPED; 3]);
    assert_eq!(site.rows("SELECT name FROM customers"), ["a"]);
}

fn a_stamp_from_another_objects_write_stops_no_undo(engine: Engine) {
    let touch = "UPDATE customers SET name = name";
    let touching = |event| trigger(engine, event, touch, &format!("{touch}; RETURN NULL"));
    let orders = "CREATE TABLE orders (id int PRIMARY KEY);";
    let script = [
        TABLES,
        orders,
        &stamping(engine),
        &touching("AFTER INSERT ON orders"),
        &touching("AFTER DELETE ON orders"),
    ];
    let site = Site::open(
        engine,
        &script.concat(),
        &format!("{OBJECT}\nDocument.Order: {{ table: orders }}"),
    );
    for (id, name) in [(1, "b"), (2, "c")] {
        site.put(CUSTOMER, 1, json!({ "name": name })).json();
        site.post("Document.Order", json!({ "id": id })).json();
    }
    assert_eq!(site.undone(), ["remove", STAMPED, "remove", STAMPED]);
}

fn a_time_that_another_program_set_stops_an_undo(engine: Engine) {
    let site = Site::open(engine, TABLES, OBJECT);
    site.put(CUSTOMER, 1, json!({ "name": "b" })).json();
    site.database
        .run("UPDATE customers SET changed = current_timestamp");
    assert_eq!(
        site.undone(),
        ["skip: Another program has changed the object since."]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_unwritable_stamped_column_stops_no_undo() {
    let grants =
        "GRANT SELECT, UPDATE (name) ON customers TO {role}; GRANT SELECT ON lines TO {role};";
    let site = Site::open(
        Engine::Postgres,
        &[TABLES, &stamping(Engine::Postgres), grants].concat(),
        OBJECT,
    );
    site.put(CUSTOMER, 1, json!({ "name": "b" })).json();
    assert_eq!(site.undone(), [STAMPED]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_record_with_an_unreadable_column_is_not_deleted() {
    let script = [
        PRICES,
        "GRANT SELECT (product, price), INSERT, UPDATE, DELETE ON prices TO {role}",
    ]
    .concat();
    let site = Site::open(
        Engine::Postgres,
        &script,
        "InformationRegister.Prices: { table: prices, dimensions: [product] }",
    );
    delete_price(&site).fails_with("may not read every column of `prices`");
    assert_eq!(site.rows("SELECT * FROM prices"), ["1|100|37"]);
    assert_eq!(site.warnings("unstored-column").len(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_line_keeps_its_unreadable_column() {
    let script = "CREATE TABLE customers (id int PRIMARY KEY); CREATE TABLE lines (customer int, qty int, cost int);
        INSERT INTO customers VALUES (1); INSERT INTO lines VALUES (1, 1, 37);
        GRANT ALL ON customers TO {role}; GRANT SELECT (customer, qty), INSERT, UPDATE, DELETE ON lines TO {role}";
    let site = Site::open(Engine::Postgres, script, OBJECT);
    site.put(CUSTOMER, 1, json!({ "Lines": [{ "qty": 1 }] }))
        .json();
    site.put(
        CUSTOMER,
        1,
        json!({ "Lines": [{ "qty": 1 }, { "qty": 2 }] }),
    )
    .fails_with("may not read every column");
    assert_eq!(site.rows("SELECT * FROM lines"), ["1|1|37"]);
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
    let site = Site::open(Engine::Postgres, script, objects);
    site.north
        .call(
            "setDocumentPosted",
            about("Document.Order", 1, json!({ "posted": false })),
        )
        .json();
    assert_eq!(site.undone(), [not_whole("stock")]);
}

fn a_delete_through_a_narrower_view_is_not_undone(engine: Engine) {
    let script = PRICES.to_owned() + &view(engine, "offers", "prices", &["product", "price"]);
    let site = Site::open(
        engine,
        &script,
        "InformationRegister.Prices: { table: offers, dimensions: [product] }",
    );
    delete_price(&site).json();
    assert_eq!(site.undone(), [not_whole("offers")]);
}

/// Runs an undo in the console as an admin of the north, and returns the first line of its report.
fn console_undo(site: &Site, user: &str) -> Value {
    let arguments = json!({ "user": user, "since": "1h", "apply": true });
    site.server
        .bearer("admin")
        .post("/console/api/undo", arguments)
        .json()["rows"][0]
        .take()
}

#[test]
fn the_console_does_not_name_a_hidden_column_that_is_kept() {
    let script = [TABLES, &stamping(Engine::Sqlite)].concat();
    let site = Site::open(
        Engine::Sqlite,
        &script,
        "Catalog.Customer: { table: customers, hide: changed }",
    );
    site.put(CUSTOMER, 1, json!({ "name": "b" })).json();
    assert_eq!(
        console_undo(&site, "north")["reason"],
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
    let site = Site::open(Engine::Sqlite, script, objects);
    site.server
        .bearer("south")
        .call(
            "setDocumentPosted",
            about("Document.Order", 1, json!({ "posted": true })),
        )
        .json();
    assert_eq!(console_undo(&site, "south")["action"], "skip");
    assert_eq!(site.rows("SELECT region FROM stock"), ["south"]);
}

#[test]
fn console_undo_needs_register_rights_only_if_posted() {
    let script = "CREATE TABLE orders (id int PRIMARY KEY, note text, posted int); CREATE TABLE stock (doc int, qty int, depot int);
        INSERT INTO orders VALUES (1, 'a', 0)";
    let objects = "Document.Order: { table: orders, posted: posted, movements: { AccumulationRegister.Stock: SELECT 1 AS qty FROM orders WHERE id = :id } }
        AccumulationRegister.Stock: { table: stock, recorder: doc, scope: { depot: caller.depot } }";
    let site = Site::open(Engine::Sqlite, script, objects);
    site.put("Document.Order", 1, json!({ "note": "b" })).json();
    assert_eq!(console_undo(&site, "north")["action"], "revert");
}

pub fn not_whole(table: &str) -> String {
    format!(
        "skip: A row of `{table}` cannot be brought back whole: its version does not hold each of the table's columns."
    )
}
