//! Tests each tool on objects whose scope is decided by a parent.

use serde_json::{Value, json};

use super::{OUT_OF_SCOPE, RENTAL, RENTALS, Stores, map, object_args};
use crate::data::gateway::trigger;
use crate::support::{Engine, ToolResult, eventually};

on_both_engines!(
    a_rental_counts_only_in_the_revenue_of_its_own_store,
    lines_follow_the_scope_of_their_owners_parent,
    a_row_of_another_scope_looks_like_a_missing_row,
    a_link_that_leads_nowhere_is_in_no_scope,
    a_missing_parent_is_refused_like_another_scopes_parent,
    a_row_can_move_between_parents_of_its_scope,
    a_new_row_must_name_its_parent,
    a_parent_that_moves_during_a_write_stops_the_write,
    a_write_to_the_parent_moves_its_children,
    history_leaves_out_versions_under_another_scopes_parent,
    history_leaves_out_versions_from_before_the_parent_moved,
    the_new_scope_can_restore_what_it_found,
    a_version_whose_parent_has_left_cannot_be_restored,
    versions_from_before_the_scope_are_judged_by_todays_parents,
    the_console_undoes_only_writes_in_the_admins_scope,
    the_console_undoes_no_write_whose_parent_has_left,
    the_operator_undoes_a_write_whose_parent_has_moved,
    a_write_is_not_replayed_to_a_caller_of_another_store,
    a_record_is_written_only_under_a_parent_in_scope,
    each_scope_has_its_own_record_under_one_key,
    a_key_is_not_used_twice_in_one_scope,
    movements_must_lead_into_the_registers_scope,
    a_register_can_take_its_scope_from_its_recorder,
    a_constant_is_found_through_its_parent,
    a_constant_with_no_row_in_scope_is_not_created,
);

const PRICE: &str = "InformationRegister.Price";
const PRICES: &str = "InformationRegister.Price: { table: price, dimensions: [code], \
    scope: { inventory_id.store_id: caller.store } }";
const COPIES: &str = "Catalog.Copy: { table: inventory, scope: { store_id: caller.store } }";
const MOTTO: &str =
    "Constant.Motto: { table: settings, column: motto, scope: { store_id.region: caller.region } }";
const MOVE_11_TO_STORE_2: &str = "UPDATE inventory SET store_id = 2 WHERE id = 11";

fn rentals(engine: Engine) -> Stores {
    Stores::open(engine, "", RENTALS)
}

fn write_price(stores: &Stores, user: &str, record: Value) -> ToolResult {
    let arguments = json!({ "name": PRICE, "record": record });
    stores.call(user, "writeInformationRegister", arguments)
}

fn a_rental_counts_only_in_the_revenue_of_its_own_store(engine: Engine) {
    let stores = rentals(engine);
    let revenue = |user| stores.query(user, "SELECT sum(amount) AS x FROM rental")[0].clone();
    assert_eq!(["ann", "bob", "meg"].map(revenue), [11, 100, 111]);
}

fn lines_follow_the_scope_of_their_owners_parent(engine: Engine) {
    let notes = rentals(engine).query("bob", "SELECT note AS x FROM extra");
    assert_eq!(notes, json!(["of the third"]));
}

fn a_row_of_another_scope_looks_like_a_missing_row(engine: Engine) {
    let stores = rentals(engine);
    for (tool, more) in [
        ("getObject", json!({})),
        ("listObjectHistory", json!({})),
        ("putObject", json!({ "data": { "inventory_id": 11 } })),
        ("setDeletionMark", json!({ "mark": false })),
        ("setDocumentPosted", json!({ "posted": true })),
        ("restoreObjectVersion", json!({ "version": 1 })),
    ] {
        let call = |id| stores.call("ann", tool, object_args(RENTAL, id, more.clone()));
        call(3).fails_with(call(99).text());
        assert!(!call(1).is_error(), "{tool}");
    }
}

fn a_link_that_leads_nowhere_is_in_no_scope(engine: Engine) {
    let stores = rentals(engine);
    stores.run_unchecked("INSERT INTO rental (id, inventory_id) VALUES (6, 99)");
    for id in [4, 5, 6] {
        stores.get("meg", RENTAL, id).fails_with("NOT_FOUND");
    }
    let ids = stores.query("meg", "SELECT id AS x FROM rental ORDER BY 1");
    assert_eq!(ids, json!([1, 2, 3]));
}

fn a_missing_parent_is_refused_like_another_scopes_parent(engine: Engine) {
    let stores = rentals(engine);
    let before = stores.database.rows("SELECT * FROM rental ORDER BY id");
    let expected = stores.put("ann", RENTAL, 1, json!({ "inventory_id": 21 }));
    expected.fails_with(OUT_OF_SCOPE);
    for link in [json!(21), json!(99), json!(31), Value::Null] {
        let created = stores.post("ann", RENTAL, json!({ "id": 7, "inventory_id": link }));
        assert_eq!(created.text(), expected.text());
        let moved = stores.put("ann", RENTAL, 1, json!({ "inventory_id": link }));
        assert_eq!(moved.text(), expected.text());
    }
    assert_eq!(
        stores.database.rows("SELECT * FROM rental ORDER BY id"),
        before
    );
}

fn a_row_can_move_between_parents_of_its_scope(engine: Engine) {
    let stores = rentals(engine);
    stores
        .post("ann", RENTAL, json!({ "id": 7, "inventory_id": 11 }))
        .json();
    let moved = stores.put("ann", RENTAL, 7, json!({ "inventory_id": 12 }));
    let expected = json!({
        "id": 7, "inventory_id": 12, "amount": null, "note": null, "posted": 0, "deleted": 0, "Extras": [],
    });
    assert_eq!(
        moved.json(),
        json!({ "id": 7, "version": 2, "data": expected })
    );
}

fn a_new_row_must_name_its_parent(engine: Engine) {
    let stores = rentals(engine);
    stores
        .post("ann", RENTAL, json!({ "id": 7 }))
        .fails_with("data.inventory_id");
    let metadata = stores
        .call("ann", "getMetadata", json!({ "name": RENTAL }))
        .json();
    assert_eq!(metadata["attributes"][1]["required"], true);
}

fn a_parent_that_moves_during_a_write_stops_the_write(engine: Engine) {
    let postgres = format!("{MOVE_11_TO_STORE_2}; RETURN NULL");
    let script = trigger(
        engine,
        "AFTER UPDATE ON rental",
        MOVE_11_TO_STORE_2,
        &postgres,
    );
    let stores = Stores::open(engine, &script, RENTALS);
    stores
        .put("ann", RENTAL, 1, json!({ "note": "late" }))
        .fails_with(OUT_OF_SCOPE);
    assert_eq!(stores.database.count("rental WHERE note = 'late'"), 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_write_is_refused_if_another_transaction_moves_its_parent_meanwhile() {
    // The trigger holds the write, which has passed its first checks, until the move is committed.
    let wait = "PERFORM pg_advisory_xact_lock(1); \
        WHILE (SELECT store_id FROM inventory WHERE id = 11) = 1 LOOP PERFORM pg_sleep(0.01); END LOOP; \
        RETURN NULL";
    let script = trigger(Engine::Postgres, "AFTER UPDATE ON rental", "", wait);
    let stores = Stores::open(Engine::Postgres, &script, RENTALS);
    let ann = stores.server.bearer("ann");
    let change = object_args(RENTAL, 1, json!({ "data": { "note": "late" } }));
    let write = std::thread::spawn(move || ann.call("putObject", change));
    let held = "pg_locks l JOIN pg_database d ON d.oid = l.database \
        WHERE d.datname = current_database() AND locktype = 'advisory' AND objid = 1";
    eventually("the write", || {
        (stores.database.count(held) > 0).then_some(())
    });
    stores.database.run(MOVE_11_TO_STORE_2);
    write.join().unwrap().fails_with(OUT_OF_SCOPE);
    assert_eq!(stores.database.count("rental WHERE note = 'late'"), 0);
}

fn a_write_to_the_parent_moves_its_children(engine: Engine) {
    let stores = Stores::open(engine, "", &format!("{RENTALS}\n{COPIES}"));
    let to_store_2 = |user| stores.put(user, "Catalog.Copy", 11, json!({ "store_id": 2 }));
    to_store_2("ann").fails_with(OUT_OF_SCOPE);
    to_store_2("meg").json();
    let ids = |user| stores.query(user, "SELECT id AS x FROM rental ORDER BY 1");
    assert_eq!(["ann", "bob"].map(ids), [json!([2]), json!([1, 3])]);
}

fn history_leaves_out_versions_under_another_scopes_parent(engine: Engine) {
    let stores = rentals(engine);
    stores
        .put(
            "meg",
            RENTAL,
            3,
            json!({ "inventory_id": 11, "note": "moved" }),
        )
        .json();
    assert_eq!(stores.history("ann", RENTAL, 3, "note"), json!(["moved"]));
    assert_eq!(
        stores.history("meg", RENTAL, 3, "note"),
        json!(["third", "moved"])
    );
    stores.restore("ann", RENTAL, 3, 1).fails_with("NOT_FOUND");
}

fn history_leaves_out_versions_from_before_the_parent_moved(engine: Engine) {
    let stores = rentals(engine);
    stores
        .put("ann", RENTAL, 1, json!({ "note": "as handed over" }))
        .json();
    stores.database.run(MOVE_11_TO_STORE_2);
    assert_eq!(stores.history("bob", RENTAL, 1, "note"), json!([]));
    stores.restore("bob", RENTAL, 1, 1).fails_with("NOT_FOUND");
}

fn the_new_scope_can_restore_what_it_found(engine: Engine) {
    let stores = rentals(engine);
    stores
        .put("ann", RENTAL, 1, json!({ "note": "as handed over" }))
        .json();
    stores.database.run(MOVE_11_TO_STORE_2);
    let found = stores.get("bob", RENTAL, 1).json()["version"]
        .as_i64()
        .unwrap();
    stores
        .put("bob", RENTAL, 1, json!({ "note": "spoilt" }))
        .json();
    let restored = stores.restore("bob", RENTAL, 1, found).json();
    assert_eq!(restored["data"]["note"], "as handed over");
}

fn a_version_whose_parent_has_left_cannot_be_restored(engine: Engine) {
    let stores = rentals(engine);
    stores
        .put("ann", RENTAL, 1, json!({ "inventory_id": 12 }))
        .json();
    stores.database.run(MOVE_11_TO_STORE_2);
    let moved = stores.restore("ann", RENTAL, 1, 1);
    moved.fails_with("NOT_FOUND");
    stores.database.run("DELETE FROM inventory WHERE id = 11");
    assert_eq!(stores.restore("ann", RENTAL, 1, 1).text(), moved.text());
}

fn versions_from_before_the_scope_are_judged_by_todays_parents(engine: Engine) {
    let stores = Stores::open(engine, "", &RENTALS.replace("scope:", "x-scope:"));
    for link in [12, 11] {
        stores
            .put("meg", RENTAL, 3, json!({ "inventory_id": link }))
            .json();
    }
    stores.reload(&map(RENTALS));
    assert_eq!(
        stores.history("ann", RENTAL, 3, "inventory_id"),
        json!([12, 11])
    );
    assert_eq!(stores.get("ann", RENTAL, 3).json()["version"], 3);
}

fn the_console_undoes_only_writes_in_the_admins_scope(engine: Engine) {
    let stores = rentals(engine);
    stores
        .put("meg", RENTAL, 1, json!({ "inventory_id": 12 }))
        .json();
    stores
        .put("meg", RENTAL, 3, json!({ "inventory_id": 12 }))
        .json();
    assert_eq!(stores.undo_in_console("meg"), json!(["skip", "revert"]));
    let links = stores
        .database
        .rows("SELECT inventory_id FROM rental WHERE id IN (1, 3) ORDER BY id");
    assert_eq!(links, ["11", "12"]);
}

fn the_console_undoes_no_write_whose_parent_has_left(engine: Engine) {
    let stores = rentals(engine);
    stores
        .put("ann", RENTAL, 1, json!({ "note": "new" }))
        .json();
    stores.database.run(MOVE_11_TO_STORE_2);
    assert_eq!(stores.undo_in_console("ann"), json!(["skip"]));
}

fn the_operator_undoes_a_write_whose_parent_has_moved(engine: Engine) {
    let stores = rentals(engine);
    for note in ["new", "newer"] {
        stores.put("ann", RENTAL, 1, json!({ "note": note })).json();
    }
    stores.database.run(MOVE_11_TO_STORE_2);
    stores
        .server
        .run(&["undo", "--user", "ann", "--since", "1h", "--apply"]);
    assert_eq!(
        stores.database.rows("SELECT note FROM rental WHERE id = 1"),
        ["first"]
    );
}

fn a_write_is_not_replayed_to_a_caller_of_another_store(engine: Engine) {
    let stores = rentals(engine);
    let ann = stores.server.bearer("ann").header("Idempotency-Key", "k");
    let change = object_args(RENTAL, 1, json!({ "data": { "note": "new" } }));
    let write = || ann.post("/data/putObject", change.clone());
    assert_eq!(write().json(), write().json());
    stores.reload(&map(RENTALS).replace("store: 1", "store: 2"));
    assert_eq!(write().status, 409);
}

fn a_record_is_written_only_under_a_parent_in_scope(engine: Engine) {
    let stores = Stores::open(engine, "", PRICES);
    for link in [21, 99] {
        write_price(
            &stores,
            "ann",
            json!({ "code": "day", "inventory_id": link }),
        )
        .fails_with(OUT_OF_SCOPE);
    }
    write_price(&stores, "ann", json!({ "code": "day" })).fails_with("record.inventory_id");
    assert_eq!(stores.database.count("price"), 0);
}

fn each_scope_has_its_own_record_under_one_key(engine: Engine) {
    let stores = Stores::open(engine, "", PRICES);
    for (user, link) in [("ann", 11), ("bob", 21)] {
        write_price(
            &stores,
            user,
            json!({ "code": "day", "inventory_id": link, "amount": 1 }),
        )
        .json();
    }
    write_price(&stores, "ann", json!({ "code": "day", "amount": 2 })).json();
    assert_eq!(
        stores.database.rows("SELECT * FROM price ORDER BY 1"),
        ["11|day|2", "21|day|1"]
    );
    assert_eq!(stores.get("bob", PRICE, "day").json()["version"], 1);
}

fn a_key_is_not_used_twice_in_one_scope(engine: Engine) {
    let stores = Stores::open(engine, "INSERT INTO price VALUES (11, 'day', 1)", PRICES);
    write_price(&stores, "ann", json!({ "code": "day", "inventory_id": 12 }))
        .fails_with("already has this key");
}

fn posting(engine: Engine, script: &str, scope: &str) -> Stores {
    let objects = format!(
        "Document.Rental: {{ table: rental, posted: posted, sections: {{ Extras: {{ table: extra, owner: rental_id }} }}, \
            movements: {{ AccumulationRegister.Wear: 'SELECT copy AS inventory_id FROM extra WHERE rental_id = :id' }} }}
        AccumulationRegister.Wear: {{ table: wear, recorder: rental_id, scope: {{ {scope}: caller.store }} }}"
    );
    Stores::open(engine, script, &objects)
}

fn set_posted(stores: &Stores, user: &str, id: i64, posted: bool) -> ToolResult {
    stores.call(
        user,
        "setDocumentPosted",
        object_args(RENTAL, id, json!({ "posted": posted })),
    )
}

fn movements_must_lead_into_the_registers_scope(engine: Engine) {
    let stores = posting(engine, "", "inventory_id.store_id");
    set_posted(&stores, "ann", 1, true).json();
    set_posted(&stores, "bob", 1, false).fails_with(OUT_OF_SCOPE);
    for copy in [21, 99] {
        stores
            .put("ann", RENTAL, 1, json!({ "Extras": [{ "copy": copy }] }))
            .fails_with(OUT_OF_SCOPE);
    }
    assert_eq!(stores.database.rows("SELECT * FROM wear"), ["1|11"]);
}

fn a_register_can_take_its_scope_from_its_recorder(engine: Engine) {
    let script = "DROP TABLE wear; CREATE TABLE wear (rental_id integer REFERENCES rental, inventory_id integer)";
    let stores = posting(engine, script, "rental_id.inventory_id.store_id");
    set_posted(&stores, "ann", 3, true).fails_with(OUT_OF_SCOPE);
    set_posted(&stores, "ann", 1, true).json();
    set_posted(&stores, "bob", 3, true).json();
    assert_eq!(
        stores.query("ann", "SELECT inventory_id AS x FROM wear"),
        json!([11])
    );
}

fn a_constant_is_found_through_its_parent(engine: Engine) {
    let stores = Stores::open(engine, "INSERT INTO settings VALUES (2, 'go south')", MOTTO);
    stores
        .call(
            "bob",
            "setConstant",
            json!({ "name": "Constant.Motto", "value": "stay" }),
        )
        .json();
    let motto = |user| stores.query(user, "SELECT motto AS x FROM settings")[0].clone();
    assert_eq!(["ann", "bob"].map(motto), ["go north", "stay"]);
}

fn a_constant_with_no_row_in_scope_is_not_created(engine: Engine) {
    let stores = Stores::open(engine, "", MOTTO);
    stores
        .call(
            "bob",
            "setConstant",
            json!({ "name": "Constant.Motto", "value": "stay" }),
        )
        .fails_with(OUT_OF_SCOPE);
    assert_eq!(
        stores.database.rows("SELECT * FROM settings"),
        ["1|go north"]
    );
}
