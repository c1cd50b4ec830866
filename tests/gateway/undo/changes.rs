//! Tests the calls and the undo handlers that change nothing.

use serde_json::json;

use super::{Desk, assert_skipped, column};
use crate::support::Engine;

const MISS: &str = "UPDATE goods SET stock = stock - 50 WHERE id = 1 AND stock >= 50";
const SELL: &str = "UPDATE goods SET stock = stock - 2 WHERE id = 1";
const REFUND: &str = "UPDATE goods SET stock = stock + 2 WHERE id = 1";
const COUNT: &str = "SELECT count(*) AS n FROM goods";
const NOTHING: &str = "nothing to undo";
const UNCLEAR: &str = "may have changed nothing";

fn sql(query: &str) -> String {
    format!("sql: {{ source: db, query: '{query}' }}")
}

/// Calls a route with this handler, after `setup` has run in the database.
fn call(engine: Engine, setup: &str, handler: &str, undo: &str) -> (Desk, String) {
    let desk = Desk::with_route(engine, &format!("{handler}, undo: {{ {} }}", sql(undo)));
    desk.database.run(setup);
    let id = desk.write("/it", json!({}));
    (desk, id)
}

fn a_call_that_changed_nothing_is_not_undone(engine: Engine) {
    let skipped = format!(
        "steps: [{{ {} }}, {{ when: '1 == 2', {} }}]",
        sql(COUNT),
        sql(SELL)
    );
    for handler in [sql(MISS), skipped] {
        let (desk, id) = call(engine, COUNT, &handler, REFUND);
        assert_skipped(desk.undo_call(&id), NOTHING);
        assert_eq!(desk.undo_agent(&["--apply"]).json()["rows"], json!([]));
        assert_eq!(desk.stock(), ["10", "10"]);
    }
}

fn an_undo_that_changes_nothing_can_be_tried_again(engine: Engine) {
    let (desk, id) = call(
        engine,
        COUNT,
        &sql(SELL),
        &format!("{REFUND} AND stock = 8"),
    );
    desk.database.run("UPDATE goods SET stock = 7 WHERE id = 1");
    let preview = desk.console("owner", "undo", json!({ "call": id })).json();
    assert_eq!(column(&preview, "action"), json!(["skip"]));
    assert_skipped(desk.undo_call(&id), "finds nothing to change");
    desk.database.run("UPDATE goods SET stock = 8 WHERE id = 1");
    assert_eq!(desk.undo_call(&id).0, 0);
    assert_eq!(desk.stock(), ["10", "10"]);
}

#[test]
fn a_call_that_changed_nothing_is_not_undone_on_sqlite() {
    a_call_that_changed_nothing_is_not_undone(Engine::Sqlite);
}

#[test]
fn an_undo_that_changes_nothing_can_be_tried_again_on_sqlite() {
    an_undo_that_changes_nothing_can_be_tried_again(Engine::Sqlite);
}

#[test]
#[ignore = "needs PostgreSQL and MySQL"]
fn a_count_of_zero_means_the_same_on_a_server() {
    for engine in [Engine::Postgres, Engine::Mysql] {
        a_call_that_changed_nothing_is_not_undone(engine);
        an_undo_that_changes_nothing_can_be_tried_again(engine);
    }
}

#[test]
fn a_write_through_a_view_of_sqlite_is_undone() {
    let setup = format!(
        "CREATE VIEW shelf AS SELECT * FROM goods;
        CREATE TRIGGER sell INSTEAD OF DELETE ON shelf BEGIN {SELL}; END"
    );
    let handler = sql("DELETE FROM shelf WHERE id = 1");
    let (desk, id) = call(Engine::Sqlite, &setup, &handler, REFUND);
    assert_eq!(desk.undo_call(&id).0, 0);
    assert_eq!(desk.stock(), ["10", "10"]);
}

#[test]
fn a_write_that_a_trigger_diverts_is_listed_for_a_person() {
    let setup = format!(
        "CREATE TRIGGER sell BEFORE DELETE ON goods BEGIN {SELL}; SELECT RAISE(IGNORE); END"
    );
    let handler = sql("DELETE FROM goods WHERE id = 2");
    let (desk, id) = call(Engine::Sqlite, &setup, &handler, REFUND);
    assert_skipped(desk.undo_call(&id), UNCLEAR);
    assert_eq!(column(&desk.undo_agent(&[]).json(), "call"), json!([id]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_write_with_no_count_is_undone_unless_another_has_missed() {
    let setup = format!(
        "CREATE PROCEDURE sell() LANGUAGE sql AS '{SELL}';
        CREATE FUNCTION sold() RETURNS integer LANGUAGE sql AS '{SELL} RETURNING stock';
        CREATE FUNCTION divert() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {SELL}; RETURN NULL; END';
        CREATE TRIGGER divert BEFORE DELETE ON goods FOR EACH ROW EXECUTE FUNCTION divert()"
    );
    let common_table = format!("WITH sold AS ({SELL} RETURNING id) SELECT id FROM sold");
    for query in ["CALL sell()", "SELECT sold()", &common_table] {
        let (desk, id) = call(Engine::Postgres, &setup, &sql(query), REFUND);
        assert_eq!(desk.undo_call(&id).0, 0, "{query}");
        assert_eq!(desk.stock(), ["10", "10"]);
    }
    let mixed = format!("steps: [{{ {} }}, {{ {} }}]", sql("CALL sell()"), sql(MISS));
    for handler in [mixed, sql("DELETE FROM goods WHERE id = 2")] {
        let (desk, id) = call(Engine::Postgres, &setup, &handler, REFUND);
        assert_skipped(desk.undo_call(&id), UNCLEAR);
    }
    let (setup, delete) = (
        setup.replace("NULL", "NEW"),
        sql("DELETE FROM goods WHERE id = 2"),
    );
    let (desk, id) = call(Engine::Postgres, &setup, &delete, REFUND);
    assert_skipped(desk.undo_call(&id), UNCLEAR);
}
