//! A call that cannot be taken back whole is skipped whole, and nothing changes.

use serde_json::json;

use super::{Recorded, install_triggers, project, trigger};
use crate::support::{Database, Engine, eventually};

on_both_engines!(
    a_changed_row_skips_the_whole_call,
    a_new_row_under_a_deleted_key_skips_the_call,
    a_new_row_under_an_old_key_skips_the_call,
    a_referrer_in_any_table_skips_the_call,
    a_missing_parent_skips_the_call,
    a_taken_unique_value_skips_the_call,
    an_altered_table_skips_the_call,
    an_ignored_statement_skips_the_call,
    a_vetoed_column_skips_the_call,
    a_call_is_undone_once_by_two_undos_at_once,
    a_cascade_that_was_not_recorded_is_reported,
);

const SHOP: &str = "
CREATE TABLE shelves (id int PRIMARY KEY);
CREATE TABLE items (id int PRIMARY KEY, name text UNIQUE, stock int, shelf int REFERENCES shelves DEFERRABLE INITIALLY DEFERRED);
INSERT INTO shelves VALUES (1);
INSERT INTO items VALUES (1, 'tea', 5, NULL), (2, 'cup', 5, 1);";

const CALL: [&str; 3] = [
    "UPDATE items SET stock = 6, name = 'green tea' WHERE id = 1",
    "DELETE FROM items WHERE id = 2",
    "INSERT INTO items VALUES (3, 'pot', 1, NULL)",
];

/// Makes the call, runs `later` as another program, and checks that the undo changes nothing.
#[track_caller]
fn assert_skipped(engine: Engine, later: &str, reason: &str) -> Recorded {
    let gateway = Recorded::one(engine, SHOP, &["items"], &CALL);
    let id = gateway.call("call", json!({}));
    gateway.database.run(later);
    gateway.assert_skipped(&id, reason, &["items"]);
    gateway
}

fn a_changed_row_skips_the_whole_call(engine: Engine) {
    let reason = r#"The row `items` {"id":1} has changed since."#;
    assert_skipped(engine, "UPDATE items SET shelf = 1 WHERE id = 1", reason);
}

fn a_new_row_under_a_deleted_key_skips_the_call(engine: Engine) {
    let later = "INSERT INTO items VALUES (2, 'mug', 0, NULL)";
    assert_skipped(engine, later, r#"{"id":2} has changed since"#);
}

fn a_new_row_under_an_old_key_skips_the_call(engine: Engine) {
    let gateway = Recorded::one(
        engine,
        SHOP,
        &["items"],
        &["UPDATE items SET id = 7 WHERE id = 1"],
    );
    let id = gateway.call("call", json!({}));
    gateway
        .database
        .run("INSERT INTO items VALUES (1, 'mug', 0, NULL)");
    assert_eq!(
        gateway.undo(&id)["reason"],
        r#"The row `items` {"id":1} has changed since."#
    );
}

fn a_referrer_in_any_table_skips_the_call(engine: Engine) {
    for action in [
        "ON DELETE CASCADE",
        "ON DELETE SET NULL",
        "DEFERRABLE INITIALLY DEFERRED",
    ] {
        let later = format!(
            "CREATE TABLE notes (item int REFERENCES items {action}); INSERT INTO notes VALUES (3);"
        );
        let gateway = assert_skipped(engine, &later, "Other rows, in `notes`, refer to");
        assert_eq!(gateway.database.rows("SELECT item FROM notes"), ["3"]);
    }
}

fn a_missing_parent_skips_the_call(engine: Engine) {
    let reason = match engine {
        Engine::Sqlite => "a row that `shelves` no longer has",
        _ => "items_shelf_fkey",
    };
    assert_skipped(engine, "DELETE FROM shelves", reason);
}

fn a_taken_unique_value_skips_the_call(engine: Engine) {
    let later = "INSERT INTO items VALUES (9, 'tea', 0, NULL)";
    assert_skipped(engine, later, "The database refuses");
}

fn an_altered_table_skips_the_call(engine: Engine) {
    for change in ["DROP COLUMN stock", "ADD COLUMN sold int DEFAULT 0"] {
        assert_skipped(
            engine,
            &format!("ALTER TABLE items {change}"),
            "has been altered",
        );
    }
}

fn an_ignored_statement_skips_the_call(engine: Engine) {
    let body = match engine {
        Engine::Sqlite => "SELECT RAISE(IGNORE)",
        _ => "RETURN NULL",
    };
    for event in ["DELETE", "INSERT", "UPDATE"] {
        let later = trigger(engine, "keep", &format!("BEFORE {event} ON items"), body);
        assert_skipped(engine, &later, "did not put the row");
    }
}

fn a_vetoed_column_skips_the_call(engine: Engine) {
    let (event, body) = match engine {
        Engine::Sqlite => (
            "AFTER UPDATE ON items",
            "UPDATE items SET stock = max(stock, OLD.stock) WHERE id = NEW.id",
        ),
        _ => (
            "BEFORE UPDATE ON items",
            "NEW.stock = greatest(NEW.stock, OLD.stock)",
        ),
    };
    assert_skipped(
        engine,
        &trigger(engine, "only_up", event, body),
        "did not put the row",
    );
}

fn a_call_is_undone_once_by_two_undos_at_once(engine: Engine) {
    let gateway = Recorded::one(engine, SHOP, &["items"], &CALL);
    for _ in 0..2 {
        let id = gateway.call("call", json!({}));
        let mut actions = std::thread::scope(|scope| {
            let undos = [(); 2].map(|()| scope.spawn(|| gateway.undo(&id)["action"].to_string()));
            undos.map(|undo| undo.join().unwrap())
        });
        actions.sort();
        assert_eq!(actions, ["\"revert\"", "\"skip\""]);
    }
}

fn a_cascade_that_was_not_recorded_is_reported(engine: Engine) {
    let script =
        format!("{SHOP} CREATE TABLE notes (item int REFERENCES items ON DELETE CASCADE);");
    let gateway = Recorded::one(engine, &script, &["items"], &CALL);
    let row = gateway.assert_undone(&gateway.call("call", json!({})));
    assert!(
        row.to_string().contains("may have changed rows in `notes`"),
        "{row}"
    );
}

#[test]
fn a_write_that_was_not_recorded_is_reported() {
    let statements = ["INSERT INTO shelves VALUES (2)"];
    let gateway = Recorded::one(Engine::Sqlite, SHOP, &["items"], &statements);
    let row = gateway.assert_undone(&gateway.call("call", json!({})));
    assert_eq!(
        row["reason"],
        "The route also writes to `shelves`, which `tables` did not list. Only the listed tables are restored. \
        The call changed no row in the listed tables, so nothing is restored."
    );
}

#[test]
fn restoring_a_row_replaces_no_other_row() {
    let script = SHOP.replace("UNIQUE", "UNIQUE ON CONFLICT REPLACE");
    let gateway = Recorded::one(Engine::Sqlite, &script, &["items"], &CALL);
    let id = gateway.call("call", json!({}));
    gateway
        .database
        .run("INSERT INTO items VALUES (9, 'cup', 0, NULL)");
    assert_eq!(gateway.undo(&id)["action"], "skip");
    assert_eq!(gateway.database.count("items WHERE id = 9"), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_cascade_into_a_table_that_the_gateway_cannot_read_skips_the_call() {
    let script =
        format!("{SHOP} CREATE TABLE notes (item int REFERENCES items ON DELETE CASCADE);");
    let database = Database::new(Engine::Postgres, &script);
    let project = project(&database, &super::route("call", &["items"], &CALL));
    install_triggers(&project, &database);
    let role = format!("{}_gateway", database.name);
    database.run(&format!(
        "CREATE ROLE {role} LOGIN PASSWORD 'secret';
        GRANT SELECT, INSERT, UPDATE, DELETE
          ON items, routegate_undo_calls, routegate_undo_rewrites, routegate_undo_pending TO {role};"
    ));
    let address = database.address_at(database.port).replace("tester", &role);
    let server = project.env("DB", &address).serve();
    let gateway = Recorded { server, database };
    let id = gateway.call("call", json!({}));
    gateway.database.run("INSERT INTO notes VALUES (3)");
    let row = gateway.undo(&id);
    assert!(
        row["reason"]
            .as_str()
            .unwrap()
            .contains("may not read them"),
        "{row}"
    );
    assert_eq!(gateway.database.count("notes"), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_row_that_takes_a_deleted_key_during_the_undo_is_not_overwritten() {
    let wait = "WHILE OLD.id = 3 AND NOT EXISTS (SELECT FROM items WHERE id = 2) LOOP PERFORM pg_sleep(0.02); END LOOP";
    let script =
        SHOP.to_owned() + &trigger(Engine::Postgres, "wait", "AFTER DELETE ON items", wait);
    let gateway = Recorded::one(Engine::Postgres, &script, &["items"], &CALL);
    let id = gateway.call("call", json!({}));
    let sleepers = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    let row = std::thread::scope(|scope| {
        let undo = scope.spawn(|| gateway.undo(&id));
        eventually("the undo", || {
            (gateway.database.count(sleepers) > 0).then_some(())
        });
        gateway
            .database
            .run("INSERT INTO items VALUES (2, 'mug', 0, NULL)");
        undo.join().unwrap()
    });
    assert_eq!(row["action"], "skip");
    assert_eq!(
        gateway.database.rows("SELECT name FROM items WHERE id = 2"),
        ["mug"]
    );
}
