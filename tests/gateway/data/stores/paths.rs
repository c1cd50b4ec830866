//! Tests how the path of a scope is found in the database, and what `lint --connect` says of it.

use serde_json::{Value, json};

use super::{OUT_OF_SCOPE, RENTAL, RENTALS, Stores};
use crate::support::Engine;

on_both_engines!(
    a_path_follows_several_foreign_keys,
    every_entry_of_a_scope_must_hold,
    a_column_whose_name_has_a_dot_is_no_path,
    a_path_may_pass_through_names_with_dots,
    a_table_may_be_its_own_parent,
    a_view_follows_the_foreign_key_of_its_table,
    hidden_columns_on_the_path_decide_the_scope_and_stay_hidden,
    a_path_gives_no_access_to_the_parents_table,
    lint_names_the_step_that_does_not_fit,
    lint_warns_of_a_parent_that_a_writer_can_take,
);

fn things(table: &str, scope: &str) -> String {
    format!("Catalog.Thing: {{ table: {table}, key: id, scope: {{ {scope} }} }}")
}

fn ids(stores: &Stores, user: &str) -> Value {
    stores.query(user, "SELECT id AS x FROM Catalog.Thing ORDER BY 1")
}

fn a_path_follows_several_foreign_keys(engine: Engine) {
    let objects = things("rental", "Inventory_Id.store_id.REGION: caller.region");
    let stores = Stores::open(engine, "", &objects);
    assert_eq!(ids(&stores, "ann"), json!([1, 2]));
    let move_to = |link| stores.put("ann", "Catalog.Thing", 1, json!({ "inventory_id": link }));
    move_to(21).fails_with(OUT_OF_SCOPE);
    move_to(12).json();
    assert_eq!(
        stores.history("ann", "Catalog.Thing", 1, "inventory_id"),
        json!([11, 12])
    );
}

fn every_entry_of_a_scope_must_hold(engine: Engine) {
    let script = "UPDATE rental SET note = 'ann' WHERE id IN (2, 3)";
    let objects = things(
        "rental",
        "inventory_id.store_id: caller.store, note: caller.name",
    );
    assert_eq!(
        ids(&Stores::open(engine, script, &objects), "ann"),
        json!([2])
    );
}

fn a_column_whose_name_has_a_dot_is_no_path(engine: Engine) {
    let script = r#"ALTER TABLE rental ADD "inventory_id.store_id" integer;
        UPDATE rental SET "inventory_id.store_id" = 1 WHERE id = 3"#;
    let objects = things("rental", "inventory_id.store_id: caller.store");
    assert_eq!(
        ids(&Stores::open(engine, script, &objects), "ann"),
        json!([3])
    );
}

fn a_path_may_pass_through_names_with_dots(engine: Engine) {
    let script = r#"ALTER TABLE rental RENAME inventory_id TO "copy.id";
        ALTER TABLE inventory RENAME store_id TO "store.id""#;
    let objects = things("rental", "copy.id.store.id: caller.store");
    assert_eq!(
        ids(&Stores::open(engine, script, &objects), "ann"),
        json!([1, 2])
    );
}

fn a_table_may_be_its_own_parent(engine: Engine) {
    let script =
        "CREATE TABLE staff (id integer PRIMARY KEY, boss integer REFERENCES staff, name text);
        INSERT INTO staff VALUES (1, NULL, 'ann'), (2, 1, 'bob'), (3, 2, 'cy'), (4, 3, 'di')";
    let stores = Stores::open(
        engine,
        script,
        &things("staff", "boss.boss.name: caller.name"),
    );
    assert_eq!(ids(&stores, "ann"), json!([3]));
    let is_found = |id| !stores.get("ann", "Catalog.Thing", id).is_error();
    assert_eq!([1, 2, 3, 4].map(is_found), [false, false, true, false]);
}

fn a_view_follows_the_foreign_key_of_its_table(engine: Engine) {
    let script = "CREATE VIEW loans AS SELECT id, inventory_id AS copy FROM rental";
    let stores = Stores::open(
        engine,
        script,
        &things("loans", "copy.store_id: caller.store"),
    );
    assert_eq!(ids(&stores, "bob"), json!([3]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_partitioned_table_follows_the_foreign_keys_of_its_partitions() {
    let script = "CREATE TABLE payment (id integer, rental_id integer) PARTITION BY RANGE (id);
        CREATE TABLE early PARTITION OF payment (FOREIGN KEY (rental_id) REFERENCES rental) FOR VALUES FROM (0) TO (10);
        CREATE TABLE late PARTITION OF payment (FOREIGN KEY (rental_id) REFERENCES rental) DEFAULT;
        INSERT INTO payment VALUES (1, 1), (2, 3), (11, 3)";
    let objects = things("payment", "rental_id.inventory_id.store_id: caller.store");
    assert_eq!(
        ids(&Stores::open(Engine::Postgres, script, &objects), "bob"),
        json!([2, 11])
    );
}

#[test]
fn a_row_that_matches_two_parents_belongs_to_neither() {
    let script = "PRAGMA foreign_keys = OFF;
        CREATE TABLE shelf (code text, store_id integer);
        CREATE TABLE box (id integer PRIMARY KEY, shelf text REFERENCES shelf (code));
        INSERT INTO shelf VALUES ('a', 1), ('a', 2), ('b', 1);
        INSERT INTO box VALUES (1, 'a'), (2, 'b')";
    let stores = Stores::open(
        Engine::Sqlite,
        script,
        &things("box", "shelf.store_id: caller.store"),
    );
    assert_eq!(ids(&stores, "ann"), json!([2]));
}

#[test]
fn a_link_is_compared_by_the_collation_of_its_parents_key() {
    let script = "CREATE TABLE shelf (code text PRIMARY KEY, store_id integer);
        CREATE TABLE box (id integer PRIMARY KEY, shelf text COLLATE nocase REFERENCES shelf);
        INSERT INTO shelf VALUES ('a', 1), ('A', 2);
        INSERT INTO box VALUES (1, 'a'), (2, 'A')";
    let stores = Stores::open(
        Engine::Sqlite,
        script,
        &things("box", "shelf.store_id: caller.store"),
    );
    assert_eq!(ids(&stores, "ann"), json!([1]));
}

fn hidden_columns_on_the_path_decide_the_scope_and_stay_hidden(engine: Engine) {
    let objects = "Document.Rental: { table: rental, hide: [inventory_id], scope: { inventory_id.store_id: caller.store } }
        Catalog.Copy: { table: inventory, hide: [store_id] }";
    let stores = Stores::open(engine, "", objects);
    assert_eq!(
        stores.query("bob", "SELECT id AS x FROM rental"),
        json!([3])
    );
    let written = stores
        .put("bob", RENTAL, 3, json!({ "note": "new" }))
        .json();
    assert_eq!(
        written["data"],
        json!({ "id": 3, "amount": 100, "note": "new", "posted": 0, "deleted": 0 })
    );
    for text in [
        "SELECT inventory_id FROM rental",
        "SELECT store_id FROM inventory",
    ] {
        assert!(
            stores
                .call("bob", "query", json!({ "text": text }))
                .is_error(),
            "{text}"
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_order_of_rows_does_not_follow_a_hidden_link() {
    // Only a merge join is left, and it sorts by the link.
    let script = "UPDATE rental SET inventory_id = 23 - inventory_id WHERE id < 3;
        CLUSTER rental USING rental_pkey;
        DO $$BEGIN
            EXECUTE format('ALTER DATABASE %I SET enable_hashjoin = off', current_database());
            EXECUTE format('ALTER DATABASE %I SET enable_nestloop = off', current_database());
        END$$";
    let objects = RENTALS.replace("scope:", "hide: [inventory_id], scope:");
    let stores = Stores::open(Engine::Postgres, script, &objects);
    assert_eq!(
        stores.query("ann", "SELECT id AS x FROM rental"),
        json!([1, 2])
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_path_may_have_uuid_keys_and_end_in_an_enum() {
    let script = "CREATE TYPE side AS ENUM ('north', 'south');
        CREATE TABLE shelf (id uuid PRIMARY KEY, side side);
        CREATE TABLE box (id integer PRIMARY KEY, shelf uuid REFERENCES shelf);
        INSERT INTO shelf SELECT lpad(n::text, 32, '0')::uuid, side::side
            FROM (VALUES (1, 'north'), (2, 'north'), (3, 'south')) v (n, side)";
    let stores = Stores::open(
        Engine::Postgres,
        script,
        &things("box", "shelf.side: caller.region"),
    );
    let shelf = |number| format!("00000000-0000-0000-0000-00000000000{number}");
    let on_shelf = |number| json!({ "id": 1, "shelf": shelf(number) });
    stores
        .post("ann", "Catalog.Thing", on_shelf(3))
        .fails_with(OUT_OF_SCOPE);
    stores.post("ann", "Catalog.Thing", on_shelf(1)).json();
    stores.put("ann", "Catalog.Thing", 1, on_shelf(2)).json();
    assert_eq!(
        stores.history("ann", "Catalog.Thing", 1, "shelf"),
        json!([shelf(1), shelf(2)])
    );
}

#[test]
fn a_filter_does_not_choose_the_rows_on_which_a_computed_path_fails() {
    let script = "ALTER TABLE inventory ADD shop integer GENERATED ALWAYS AS (CASE id WHEN 21 THEN json(film) ELSE store_id END)";
    let stores = Stores::open(
        Engine::Sqlite,
        script,
        &things("rental", "inventory_id.shop: caller.store"),
    );
    let answer = |id| {
        let text = format!("SELECT note FROM rental WHERE id = {id}");
        stores
            .call("ann", "query", json!({ "text": text }))
            .is_error()
    };
    assert_eq!(answer(3), answer(99));
}

fn a_path_gives_no_access_to_the_parents_table(engine: Engine) {
    let stores = Stores::open(engine, "", RENTALS);
    for text in [
        "SELECT store_id FROM inventory",
        "SELECT store_id FROM rental",
        "SELECT routegate_key FROM rental",
        "SELECT routegate_up.store_id FROM rental",
    ] {
        assert!(
            stores
                .call("ann", "query", json!({ "text": text }))
                .is_error(),
            "{text}"
        );
    }
}

fn lint_names_the_step_that_does_not_fit(engine: Engine) {
    let script = "CREATE TABLE pair (a integer, b integer, PRIMARY KEY (a, b));
        CREATE TABLE odd (id integer PRIMARY KEY, a integer, b integer, c integer REFERENCES store,
            FOREIGN KEY (a, b) REFERENCES pair, FOREIGN KEY (c) REFERENCES inventory)";
    let stores = Stores::open(engine, script, RENTALS);
    for (table, path, rule, message) in [
        (
            "rental",
            "inventori_id.store_id",
            "unknown-column",
            "`rental` has no column `inventori_id`",
        ),
        (
            "rental",
            "inventory_id.stor_id",
            "unknown-column",
            "`inventory` has no column `stor_id`",
        ),
        (
            "rental",
            "inventory_id.",
            "unknown-column",
            "`inventory` has no column ``",
        ),
        (
            "rental",
            "amount.id",
            "data-misfit",
            "`amount` has no foreign key of its own, so `scope` cannot follow it",
        ),
        (
            "odd",
            "a.b",
            "data-misfit",
            "`a` has no foreign key of its own, so `scope` cannot follow it",
        ),
        (
            "odd",
            "c.id",
            "data-misfit",
            "`c` has several foreign keys, so `scope` cannot tell which to follow",
        ),
    ] {
        let objects = things(table, &format!("{path}: caller.store"));
        assert_eq!(stores.lint(&objects, rule), [message]);
    }
}

fn lint_warns_of_a_parent_that_a_writer_can_take(engine: Engine) {
    let stores = Stores::open(engine, "", RENTALS);
    let warnings = |keys: &str| {
        let objects = format!("{RENTALS}\nCatalog.Copy: {{ table: inventory, {keys} }}");
        stores.lint(&objects, "movable-scope")
    };
    let message = "a writer of `Catalog.Copy` can change `store_id`, and so take rows of `Document.Rental` from another scope";
    for keys in ["", "scope: { film: caller.name }"] {
        assert_eq!(warnings(keys), [message]);
    }
    for keys in [
        "write: []",
        "hide: [store_id]",
        "scope: { store_id: caller.store }",
    ] {
        assert_eq!(warnings(keys), [""; 0], "{keys}");
    }
}
