//! The database's own triggers, during a call and during its undo.

use serde_json::json;

use super::{Recorded, assert_comes_back, revision_trigger, route, trigger};
use crate::support::Engine;

on_both_engines!(
    a_total_is_not_counted_twice,
    a_stamp_does_not_stop_the_undo_of_earlier_calls,
    a_stamp_does_not_hide_a_change_by_someone_else,
    a_row_that_an_undo_has_stamped_in_passing_is_unchanged,
    what_triggers_write_is_reported,
);

const ACCOUNTS: &str = "
CREATE TABLE accounts (id int PRIMARY KEY, name text, total int CHECK (total >= 0), revision int DEFAULT 0);
CREATE TABLE entries (id int PRIMARY KEY, account int REFERENCES accounts ON DELETE CASCADE, sum int);
CREATE TABLE audit (what text);
INSERT INTO accounts (id, name, total) VALUES (1, 'first', 30);
INSERT INTO entries VALUES (1, 1, 10), (2, 1, 20);";

fn stamped(engine: Engine, more: &str) -> Recorded {
    let routes = [
        route(
            "rename",
            &["accounts"],
            &["UPDATE accounts SET name = 'name ' || :a"],
        ),
        route(
            "enter",
            &["entries"],
            &["INSERT INTO entries VALUES (3, 1, 0)"],
        ),
    ];
    let script = format!("{ACCOUNTS}{}{more}", revision_trigger(engine, "accounts"));
    Recorded::new(engine, &script, &routes.concat())
}

fn a_total_is_not_counted_twice(engine: Engine) {
    let keep_total = |name: &str, change: &str, row: &str| {
        let body = format!("UPDATE accounts SET total = total + {change} WHERE id = {row}.account");
        trigger(
            engine,
            &format!("on_{name}"),
            &format!("AFTER {name} ON entries"),
            &body,
        )
    };
    let script = [
        ACCOUNTS.into(),
        keep_total("insert", "NEW.sum", "NEW"),
        keep_total("update", "NEW.sum - OLD.sum", "NEW"),
        keep_total("delete", "-OLD.sum", "OLD"),
    ];
    for statement in [
        "INSERT INTO entries VALUES (3, 1, 100)",
        "UPDATE entries SET sum = 100",
        "DELETE FROM accounts",
    ] {
        assert_comes_back(
            engine,
            &script.concat(),
            &["accounts", "entries"],
            &[statement],
        );
    }
}

fn a_stamp_does_not_stop_the_undo_of_earlier_calls(engine: Engine) {
    let gateway = stamped(engine, "");
    let calls = [1, 2, 2, 3].map(|a| gateway.call("rename", json!({ "a": a })));
    for id in calls.iter().rev() {
        gateway.assert_undone(id);
    }
    assert_eq!(
        gateway.database.rows("SELECT name FROM accounts"),
        ["first"]
    );
}

fn a_stamp_does_not_hide_a_change_by_someone_else(engine: Engine) {
    let gateway = stamped(engine, "");
    let first = gateway.call("rename", json!({ "a": 1 }));
    gateway.database.run("UPDATE accounts SET total = 7");
    gateway.assert_undone(&gateway.call("rename", json!({ "a": 2 })));
    assert_eq!(gateway.undo(&first)["action"], "skip");
}

fn a_row_that_an_undo_has_stamped_in_passing_is_unchanged(engine: Engine) {
    let body = "UPDATE accounts SET total = total + 1";
    let gateway = stamped(
        engine,
        &trigger(engine, "fine", "AFTER DELETE ON entries", body),
    );
    let first = gateway.call("rename", json!({ "a": 1 }));
    gateway.assert_undone(&gateway.call("enter", json!({})));
    gateway.assert_undone(&first);
    assert_eq!(
        gateway.database.rows("SELECT name, total FROM accounts"),
        ["first|31"]
    );
}

fn what_triggers_write_is_reported(engine: Engine) {
    let body = "INSERT INTO audit VALUES ('gone'); UPDATE accounts SET total = 0";
    let gateway = stamped(
        engine,
        &trigger(engine, "note", "AFTER DELETE ON entries", body),
    );
    let row = gateway.assert_undone(&gateway.call("enter", json!({})));
    let mut reported = row["by_triggers"].as_array().unwrap().clone();
    reported.sort_by_key(|row| row["table"].to_string());
    // On PostgreSQL, a table that no route lists has no trigger to tell its rows.
    let audit_key = (engine == Engine::Sqlite).then(|| json!({ "rowid": 1 }));
    let expected = [
        json!({ "table": "accounts", "key": { "id": 1 }, "action": "update", "columns": ["total", "revision"] }),
        json!({ "table": "audit", "key": audit_key, "action": "insert" }),
    ];
    assert_eq!(reported, expected);
}

#[test]
fn a_change_is_recorded_although_a_trigger_ends_the_statement() {
    let body = "SELECT RAISE(IGNORE)";
    let script =
        ACCOUNTS.to_owned() + &trigger(Engine::Sqlite, "a", "AFTER INSERT ON entries", body);
    assert_comes_back(
        Engine::Sqlite,
        &script,
        &["entries"],
        &["INSERT INTO entries VALUES (3, 1, 1)"],
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn what_a_deferred_trigger_changes_is_recorded() {
    let script = format!(
        "{ACCOUNTS}
        CREATE FUNCTION add() RETURNS trigger LANGUAGE plpgsql AS
          $$ BEGIN UPDATE accounts SET total = total + NEW.sum; RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER add AFTER INSERT ON entries INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION add();"
    );
    for statement in [
        "INSERT INTO entries VALUES (3, 1, 1)",
        "DELETE FROM accounts",
    ] {
        assert_comes_back(
            Engine::Postgres,
            &script,
            &["accounts", "entries"],
            &[statement],
        );
    }
}
