//! A trigger that keeps a value from going back skips the call. One that stamps the time does not.

use serde_json::json;

use super::{Recorded, route, trigger};
use crate::support::Engine;

on_both_engines!(
    a_total_that_cannot_be_corrected_skips_the_call,
    a_veto_on_todays_date_is_no_stamp,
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
