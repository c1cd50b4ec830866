//! Tests that no write brings a row whose parent is gone into its caller's scope.

use serde_json::json;

use super::{RENTAL, RENTALS, Stores};
use crate::data::gateway::trigger;
use crate::support::Engine;

on_both_engines!(
    a_new_parent_takes_over_no_rows,
    a_new_line_takes_over_no_rows,
    a_unique_column_takes_over_no_rows,
    a_parent_keeps_the_rows_that_it_has,
    a_trigger_may_give_a_new_line_its_rows,
);

const COPY: &str = "Catalog.Copy";
const COPIES: &str = "Catalog.Copy: { table: inventory, scope: { store_id: caller.store } }";
const STORE: &str = "Catalog.Store";
const SHELF: &str = "Catalog.Shelf";

/// Boxes take their scope from the code of a shelf. The shelf of box 2 is gone.
fn shelves(engine: Engine, code_type: &str, script: &str) -> Stores {
    let script = format!(
        "CREATE TABLE shelf (id integer PRIMARY KEY, store_id integer, code {code_type} UNIQUE, note text);
        CREATE TABLE box (id integer PRIMARY KEY, code text REFERENCES shelf (code));
        INSERT INTO shelf VALUES (1, 1, 'a', NULL);
        INSERT INTO box VALUES (1, 'a');
        {script}"
    );
    let objects = "Catalog.Shelf: { table: shelf, scope: { store_id: caller.store } }
        Catalog.Store: { table: store, scope: { id: caller.store }, sections: { Shelves: { table: shelf, owner: store_id } } }
        Catalog.Box: { table: box, scope: { code.store_id: caller.store } }";
    let stores = Stores::open(engine, &script, objects);
    stores.run_unchecked("INSERT INTO box VALUES (2, 'gone')");
    stores
}

fn assert_boxes_of_ann(stores: &Stores, ids: &[i64]) {
    let seen = stores.query("ann", "SELECT id AS x FROM box ORDER BY id");
    assert_eq!(seen, json!(ids));
}

fn a_new_parent_takes_over_no_rows(engine: Engine) {
    let stores = Stores::open(engine, "", &format!("{RENTALS}\n{COPIES}"));
    stores.run_unchecked("DELETE FROM inventory WHERE id = 21");
    stores
        .post("ann", COPY, json!({ "id": 21 }))
        .fails_with("CONFLICT");
    stores.post("ann", COPY, json!({ "id": 22 })).json();
    stores.get("ann", RENTAL, 3).fails_with("NOT_FOUND");
}

#[test]
fn a_generated_key_skips_keys_that_rows_still_refer_to() {
    let stores = Stores::open(Engine::Sqlite, "", &format!("{RENTALS}\n{COPIES}"));
    stores.run_unchecked("INSERT INTO rental (id, inventory_id) VALUES (6, 32)");
    assert_eq!(stores.post("ann", COPY, json!({})).json()["id"], 33);
}

fn a_new_line_takes_over_no_rows(engine: Engine) {
    let stores = shelves(engine, "text", "");
    let put = |code| {
        let lines = json!([{ "id": 1, "code": "a" }, { "id": 2, "code": code }]);
        stores.put("ann", STORE, 1, json!({ "Shelves": lines }))
    };
    put("gone").fails_with("CONFLICT");
    put("b").json();
    put("gone").fails_with("CONFLICT");
    assert_boxes_of_ann(&stores, &[1]);
}

fn a_unique_column_takes_over_no_rows(engine: Engine) {
    let stores = shelves(engine, "text", "");
    let post = |code| stores.post("ann", SHELF, json!({ "id": 2, "code": code }));
    post("gone").fails_with("CONFLICT");
    post("b").json();
    let put = |code| stores.put("ann", SHELF, 2, json!({ "code": code }));
    put("gone").fails_with("CONFLICT");
    put("c").json();
    assert_boxes_of_ann(&stores, &[1]);
}

#[test]
fn another_spelling_of_a_key_takes_over_no_rows() {
    let stores = shelves(Engine::Sqlite, "text COLLATE nocase", "");
    stores
        .post("ann", SHELF, json!({ "code": "GONE" }))
        .fails_with("CONFLICT");
    assert_boxes_of_ann(&stores, &[1]);
}

fn a_parent_keeps_the_rows_that_it_has(engine: Engine) {
    let stores = shelves(engine, "text", "");
    stores.put("ann", SHELF, 1, json!({ "note": "top" })).json();
    let lines = json!([{ "id": 1, "code": "a", "note": "bottom" }]);
    stores
        .put("ann", STORE, 1, json!({ "Shelves": lines }))
        .json();
    assert_eq!(stores.database.rows("SELECT note FROM shelf"), ["bottom"]);
    assert_boxes_of_ann(&stores, &[1]);
}

fn a_trigger_may_give_a_new_line_its_rows(engine: Engine) {
    let insert = "INSERT INTO box VALUES (3, NEW.code)";
    let on_postgres = format!("{insert}; RETURN NEW");
    let script = trigger(engine, "AFTER INSERT ON shelf", insert, &on_postgres);
    let stores = shelves(engine, "text", &script);
    let lines = json!([{ "id": 1, "code": "a" }, { "id": 2, "code": "b" }]);
    stores
        .put("ann", STORE, 1, json!({ "Shelves": lines }))
        .json();
    assert_boxes_of_ann(&stores, &[1, 3]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_line_that_is_written_again_under_the_next_number_takes_over_no_rows() {
    let engine = Engine::Postgres;
    let insert = "INSERT INTO box SELECT 3, NEW.code \
        WHERE NOT EXISTS (SELECT FROM box WHERE code = NEW.code); RETURN NEW";
    let script = format!(
        "CREATE SEQUENCE codes; ALTER TABLE shelf ALTER code SET DEFAULT nextval('codes'); {}",
        trigger(engine, "AFTER INSERT ON shelf", "", insert)
    );
    let stores = shelves(engine, "text", &script);
    stores.run_unchecked("INSERT INTO box VALUES (4, '2')");
    let lines = json!([{ "id": 1, "code": "a" }, { "id": 2 }]);
    stores
        .put("ann", STORE, 1, json!({ "Shelves": lines }))
        .fails_with("CONFLICT");
    assert_boxes_of_ann(&stores, &[1]);
}
