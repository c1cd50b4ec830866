//! Objects that the map lets be written, over tables that take fewer writes than that.

use serde_json::json;

use super::site::{Site, view};
use crate::support::Engine;

on_both_engines!(lint_warns_of_objects_that_cannot_be_written, metadata_calls_writable_only_what_can_be_written);

const UNWRITABLE: &str = "unwritable-object";

fn site(engine: Engine) -> Site {
    let script = "CREATE VIEW fixed AS SELECT 1 AS id; CREATE TABLE keyless (id int);
        CREATE TABLE orders (id int PRIMARY KEY, posted int); CREATE VIEW totals AS SELECT 1 AS doc, 1 AS qty;";
    let objects = "Catalog.Fixed: { table: fixed, key: id }
        Catalog.Keyless: { table: keyless }
        Catalog.Unwritten: { table: fixed, key: id, write: [] }
        Catalog.Through: { table: through, key: id }
        Document.Order: { table: orders, posted: posted, movements: { AccumulationRegister.Totals: SELECT 1 AS qty FROM orders WHERE id = :id } }
        AccumulationRegister.Totals: { table: totals, recorder: doc }";
    Site::open(engine, &(script.to_owned() + &view(engine, "through", "orders", &["id", "posted"])), objects)
}

fn lint_warns_of_objects_that_cannot_be_written(engine: Engine) {
    let warnings = site(engine).warnings(UNWRITABLE);
    let named: Vec<_> = warnings.iter().map(|message| message.split('`').nth(1).unwrap()).collect();
    assert_eq!(named, ["Catalog.Fixed", "Catalog.Keyless", "AccumulationRegister.Totals"]);
}

fn metadata_calls_writable_only_what_can_be_written(engine: Engine) {
    let site = site(engine);
    let writable = |name| site.north.call("getMetadata", json!({ "name": name })).json()["writable"].take();
    assert_eq!(["Catalog.Fixed", "Catalog.Keyless", "Catalog.Through"].map(writable), [false, false, true]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_table_that_the_connection_may_only_read_cannot_be_written() {
    let script = "CREATE TABLE customers (id int PRIMARY KEY); GRANT SELECT ON customers TO {role}";
    let site = Site::open(Engine::Postgres, script, "Catalog.C: { table: customers }");
    assert_eq!(site.warnings(UNWRITABLE).len(), 1);
    site.post("Catalog.C", json!({ "id": 1 })).fails_with("does not let the gateway make this change");
}
