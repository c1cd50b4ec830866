//! A trigger that keeps a value from going back skips the call. One that stamps the time does not.

use serde_json::json;

use super::{Recorded, route, trigger};
use crate::support::Engine;

on_both_engines!(
    a_total_that_cannot_be_corrected_skips_the_call,
    a_veto_on_todays_date_is_no_stamp,
    a_value_that_a_trigger_derives_is_no_veto,
);

const ORDERS: &str = "
CREATE TABLE orders (id int PRIMARY KEY, total int, paid_on date, changed_on date);
CREATE TABLE lines (id int PRIMARY KEY, o int REFERENCES orders ON DELETE CASCADE, sum int);
INSERT INTO orders (id, total) VALUES (1, 30), (2, 30);
INSERT INTO lines VALUES (1, 1, 10), (2, 1, 20), (3, 2, 30);";

/// Returns a trigger that gives a column of `orders` this value at each update.
fn setter(engine: Engine, column: &str, value: &str) -> String {
    let (event, body) = match engine {
        Engine::Sqlite => (
            "AFTER UPDATE ON orders",
            format!("UPDATE orders SET {column} = {value} WHERE id = NEW.id"),
        ),
        _ => (
            "BEFORE UPDATE ON orders",
            format!("NEW.{column} := {value}"),
        ),
    };
    trigger(engine, &format!("set_{column}"), event, &body)
}

fn a_total_that_cannot_be_corrected_skips_the_call(engine: Engine) {
    let add = "UPDATE orders SET total = total + NEW.sum WHERE id = NEW.o";
    let refuse = match engine {
        Engine::Sqlite => {
            "SELECT RAISE(ABORT, 'it never falls') WHERE NEW.id = 1 AND NEW.total < OLD.total"
        }
        _ => "IF NEW.id = 1 AND NEW.total < OLD.total THEN RAISE 'it never falls'; END IF",
    };
    let keep = "CASE WHEN NEW.total < OLD.total THEN OLD.total ELSE NEW.total END";
    let script = [
        ORDERS.into(),
        trigger(engine, "added", "AFTER INSERT ON lines", add),
        trigger(engine, "guard", "BEFORE UPDATE ON orders", refuse),
        setter(engine, "total", keep),
    ];
    let tables = ["orders", "lines"];
    let statements = ["DELETE FROM orders WHERE id = :a"];
    let gateway = Recorded::one(engine, &script.concat(), &tables, &statements);
    for (order, reason) in [(1, "The database refuses"), (2, "did not put the row")] {
        let id = gateway.call("call", json!({ "a": order }));
        gateway.assert_skipped(&id, reason, &tables);
    }
}

fn a_veto_on_todays_date_is_no_stamp(engine: Engine) {
    let script = [
        ORDERS.into(),
        setter(engine, "paid_on", "coalesce(OLD.paid_on, NEW.paid_on)"),
        setter(engine, "changed_on", "current_date"),
    ];
    let routes = route(
        "pay",
        &["orders"],
        &["UPDATE orders SET paid_on = current_date WHERE id = 1"],
    ) + &route(
        "price",
        &["orders"],
        &["UPDATE orders SET total = 5 WHERE id = 2"],
    );
    let gateway = Recorded::new(engine, &script.concat(), &routes);
    let id = gateway.call("pay", json!({}));
    gateway.assert_skipped(&id, "did not put the row", &["orders"]);
    gateway.assert_undone(&gateway.call("price", json!({})));
}

fn a_value_that_a_trigger_derives_is_no_veto(engine: Engine) {
    let script = [
        ORDERS,
        "ALTER TABLE orders ADD label text;",
        &setter(engine, "label", "'total ' || NEW.total"),
    ];
    let statements = ["UPDATE orders SET total = :a WHERE id = 1"];
    let gateway = Recorded::one(engine, &script.concat(), &["orders"], &statements);
    let calls = [5, 6].map(|a| gateway.call("call", json!({ "a": a })));
    for id in calls.iter().rev() {
        gateway.assert_undone(id);
    }
    let query = "SELECT total, label FROM orders WHERE id = 1";
    assert_eq!(gateway.database.rows(query), ["30|total 30"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_stamp_is_told_from_a_veto_in_plpgsql() {
    let pay = "paid_on = current_date";
    let cases = [
        (
            "SELECT current_date INTO NEW.paid_on",
            "total = 5",
            "revert",
        ),
        (
            "IF NEW.total < 0 THEN RETURN OLD; END IF; NEW.paid_on = current_date",
            "total = 5",
            "revert",
        ),
        (
            "NEW.revision = OLD.revision + (NEW.total <> OLD.total)::int",
            "total = 5",
            "revert",
        ),
        (
            "IF OLD.paid_on IS NOT NULL THEN RETURN OLD; END IF; NEW.paid_on = current_date",
            pay,
            "skip",
        ),
        (
            "IF OLD.paid_on IS NOT NULL THEN NEW = kept; END IF; NEW.last_paid_on = current_date",
            pay,
            "skip",
        ),
    ];
    for (body, change, action) in cases {
        let body = format!("DECLARE kept orders = OLD; BEGIN {body}; END");
        let script = [
            ORDERS,
            "ALTER TABLE orders ADD last_paid_on date, ADD revision int DEFAULT 0;",
            &trigger(Engine::Postgres, "stamp", "BEFORE UPDATE ON orders", &body),
        ];
        let statement = format!("UPDATE orders SET {change} WHERE id = 1");
        let gateway = Recorded::one(
            Engine::Postgres,
            &script.concat(),
            &["orders"],
            &[&statement],
        );
        let row = gateway.undo(&gateway.call("call", json!({})));
        assert_eq!(row["action"], action, "{body}: {row}");
    }
}
