//! Tests that a column that a trigger maintains does not stop an undo, and that no other change is
//! mistaken for one. A stamp is a time of last change that a trigger sets.

use serde_json::json;

use super::gateway::{Gateway, trigger};
use super::read_back::IGNORED;
use crate::support::Engine;

on_both_engines!(
    a_manual_change_of_a_stamped_column_stops_an_undo,
    a_time_from_before_the_write_is_not_a_stamp,
    todays_date_that_a_trigger_keeps_is_not_a_stamp,
    a_time_that_another_tables_trigger_sets_is_kept_and_named,
    a_revision_that_a_trigger_guards_stops_no_undo,
    a_refused_number_is_not_left_out_as_a_revision,
    a_note_that_starts_with_a_date_is_not_a_stamp,
    a_write_whose_only_change_was_overwritten_is_skipped,
    todays_date_is_reverted_beside_a_column_that_a_trigger_sets,
    a_number_that_grew_is_reverted_beside_a_guarded_revision,
);

const ORDER: &str = "Document.Order";
const OBJECT: &str = "Document.Order: { table: orders, deletion_mark: deleted, sections: { Lines: { table: lines, owner: order_id } } }";
const TABLES: &str = "
    CREATE TABLE orders (id int PRIMARY KEY, note text, status text, qty int, revision int DEFAULT 1, stamp timestamp, deleted int);
    CREATE TABLE lines (order_id int, item text);
    INSERT INTO orders VALUES (1, 'a', 'new', 1, 1, '2001-01-01 00:00:00', 0);";
const CHANGED: &str = "skip: Another program has changed the object since.";
const STAMPED: &str = "revert: The database keeps its own value in `stamp`.";

/// Returns a trigger that sets a column of the updated order. `event` is `UPDATE`, or `UPDATE OF`
/// some columns.
fn setting_trigger(engine: Engine, event: &str, assignment: &str) -> String {
    let event = format!(
        "{} {event} ON orders",
        if engine == Engine::Sqlite {
            "AFTER"
        } else {
            "BEFORE"
        }
    );
    let update = format!("UPDATE orders SET {assignment} WHERE id = new.id");
    trigger(
        engine,
        &event,
        &update,
        &format!("new.{assignment}; RETURN new"),
    )
}

fn with_status_stamp(engine: Engine) -> Gateway {
    Gateway::open(
        engine,
        &[
            TABLES,
            &setting_trigger(engine, "UPDATE OF status", "stamp = current_timestamp"),
        ]
        .concat(),
        OBJECT,
    )
}

fn a_manual_change_of_a_stamped_column_stops_an_undo(engine: Engine) {
    let gateway = with_status_stamp(engine);
    gateway.put(ORDER, 1, json!({ "note": "b" })).json();
    gateway
        .database
        .run("UPDATE orders SET stamp = current_date");
    assert_eq!(gateway.undo_summary(), [CHANGED]);
}

fn a_time_from_before_the_write_is_not_a_stamp(engine: Engine) {
    let gateway = with_status_stamp(engine);
    gateway.put(ORDER, 1, json!({ "status": "shipped" })).json();
    gateway
        .database
        .run("UPDATE orders SET stamp = '2002-02-02 00:00:00'");
    assert_eq!(gateway.undo_summary(), [CHANGED]);
}

fn todays_date_that_a_trigger_keeps_is_not_a_stamp(engine: Engine) {
    let gateway = Gateway::open(engine, TABLES, OBJECT);
    gateway
        .put(
            ORDER,
            1,
            json!({ "stamp": gateway.rows("SELECT CAST(current_date AS text)")[0] }),
        )
        .json();
    gateway
        .database
        .run(&setting_trigger(engine, "UPDATE", "stamp = old.stamp"));
    assert_eq!(gateway.undo_summary(), [IGNORED]);
}

fn a_time_that_another_tables_trigger_sets_is_kept_and_named(engine: Engine) {
    let touch = "UPDATE orders SET stamp = current_timestamp WHERE id = new.id";
    let touching = trigger(
        engine,
        "AFTER INSERT ON payments",
        touch,
        &format!("{touch}; RETURN NULL"),
    );
    let script = [
        TABLES,
        "CREATE TABLE payments (id int PRIMARY KEY);",
        &touching,
    ]
    .concat();
    let gateway = Gateway::open(
        engine,
        &script,
        &format!("{OBJECT}\nDocument.Payment: {{ table: payments }}"),
    );
    for note in ["b", "c"] {
        gateway.put(ORDER, 1, json!({ "note": note })).json();
    }
    gateway.post("Document.Payment", json!({ "id": 1 })).json();
    let stamp = gateway.rows("SELECT stamp FROM orders");
    assert_eq!(gateway.undo_summary(), ["remove", STAMPED, STAMPED]);
    assert_eq!(
        gateway.rows("SELECT stamp FROM orders WHERE note = 'a'"),
        stamp
    );
}

/// Returns a trigger that refuses to lower this column.
fn guarding_trigger(engine: Engine, column: &str) -> String {
    let is_stale = format!("new.{column} < old.{column}");
    let sqlite = format!("SELECT RAISE(ABORT, 'stale') WHERE {is_stale}");
    let postgres = format!("IF {is_stale} THEN RAISE 'stale'; END IF; RETURN new");
    trigger(engine, "BEFORE UPDATE ON orders", &sqlite, &postgres)
}

fn a_revision_that_a_trigger_guards_stops_no_undo(engine: Engine) {
    let mut script = [TABLES, &guarding_trigger(engine, "revision")].concat();
    // PostgreSQL fires triggers in the order of their names, and the guard must see the value that
    // was sent.
    script += &setting_trigger(
        engine,
        "UPDATE OF note, qty, deleted",
        "revision = old.revision + 1",
    )
    .replace("after_update_of_note,_qty,_deleted", "counting")
    .replace("before_update_of_note,_qty,_deleted", "counting");
    let gateway = Gateway::open(engine, &script, OBJECT);
    gateway.post(ORDER, json!({ "id": 2 })).json();
    gateway.put(ORDER, 1, json!({ "note": "b" })).json();
    gateway.put(ORDER, 1, json!({ "qty": 2 })).json();
    let counted = "The database keeps its own value in `revision`.";
    assert_eq!(
        gateway.undo_summary(),
        ["revert", "revert", "mark"].map(|action| format!("{action}: {counted}"))
    );
    assert_eq!(
        gateway.rows("SELECT note, qty, revision FROM orders WHERE id = 1"),
        ["a|1|5"]
    );
}

fn a_refused_number_is_not_left_out_as_a_revision(engine: Engine) {
    let gateway = Gateway::open(
        engine,
        &[TABLES, &guarding_trigger(engine, "qty")].concat(),
        OBJECT,
    );
    gateway
        .put(ORDER, 1, json!({ "note": "b", "qty": 2 }))
        .json();
    assert_eq!(gateway.undo("north")[0]["action"], "skip");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_table_that_drops_redundant_updates_stops_no_undo() {
    let stamping = setting_trigger(Engine::Postgres, "UPDATE", "stamp = now()");
    let dropping = "CREATE TRIGGER last BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()";
    let gateway = Gateway::open(
        Engine::Postgres,
        &[TABLES, &stamping, dropping].concat(),
        OBJECT,
    );
    for note in ["b", "c"] {
        gateway.put(ORDER, 1, json!({ "note": note })).json();
    }
    assert_eq!(gateway.undo_summary(), [STAMPED; 2]);
}

/// Opens a gateway in whose database a trigger on the table `calls` sets an order's `note`.
fn with_calls(engine: Engine) -> Gateway {
    let update = "UPDATE orders SET note = new.note";
    let copying = trigger(
        engine,
        "AFTER INSERT ON calls",
        update,
        &format!("{update}; RETURN NULL"),
    );
    Gateway::open(
        engine,
        &[TABLES, "CREATE TABLE calls (note text);", &copying].concat(),
        OBJECT,
    )
}

fn a_note_that_starts_with_a_date_is_not_a_stamp(engine: Engine) {
    let gateway = with_calls(engine);
    gateway.put(ORDER, 1, json!({ "qty": 2 })).json();
    gateway
        .database
        .run("UPDATE orders SET note = CAST(current_date AS text) || ' paid in cash'");
    assert_eq!(gateway.undo_summary(), [CHANGED]);
}

fn a_write_whose_only_change_was_overwritten_is_skipped(engine: Engine) {
    let gateway = with_calls(engine);
    gateway.put(ORDER, 1, json!({ "note": "b" })).json();
    gateway
        .database
        .run("UPDATE orders SET note = CAST(current_date AS text)");
    assert_eq!(gateway.undo("north")[0]["action"], "skip");
}

fn todays_date_is_reverted_beside_a_column_that_a_trigger_sets(engine: Engine) {
    let gateway = Gateway::open(
        engine,
        &[
            TABLES,
            &setting_trigger(engine, "UPDATE", "status = 'edited'"),
        ]
        .concat(),
        OBJECT,
    );
    gateway
        .put(
            ORDER,
            1,
            json!({ "stamp": gateway.rows("SELECT CAST(current_date AS text)")[0] }),
        )
        .json();
    assert_eq!(
        gateway.undo_summary(),
        ["revert: The database keeps its own value in `status`."]
    );
}

fn a_number_that_grew_is_reverted_beside_a_guarded_revision(engine: Engine) {
    let is_stale = "new.revision < old.revision OR new.stamp < old.stamp";
    let guard = trigger(
        engine,
        "BEFORE UPDATE ON orders",
        &format!("SELECT raise(ABORT, 'stale') WHERE {is_stale}"),
        &format!(
            "IF {is_stale} THEN RAISE 'stale'; END IF; new.revision = old.revision + 1; new.stamp = now(); RETURN new"
        ),
    );
    let stamping =
        "UPDATE orders SET revision = old.revision + 1, stamp = strftime('%Y-%m-%d %H:%M:%f')";
    let stamping = (engine == Engine::Sqlite)
        .then(|| trigger(engine, "AFTER UPDATE OF qty ON orders", stamping, ""));
    let gateway = Gateway::open(
        engine,
        &[TABLES, &guard, &stamping.unwrap_or_default()].concat(),
        OBJECT,
    );
    gateway.put(ORDER, 1, json!({ "qty": 7 })).json();
    gateway.undo_summary();
    assert_eq!(gateway.rows("SELECT qty FROM orders"), ["1"]);
}
