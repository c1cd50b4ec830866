//! Several users make random calls, and one user's are undone. A model that knows only the rows before
//! and after each call says which calls must be skipped, and what must be left.

use std::collections::{BTreeMap, BTreeSet};

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::{Recorded, revision_trigger, route, trigger};
use crate::support::Engine;

on_both_engines!(an_undo_leaves_what_the_model_leaves);

const ROUNDS: usize = 4;
const CALLS: usize = 50;

const TABLES: &str = "
CREATE TABLE customers (id int PRIMARY KEY, badge int NOT NULL UNIQUE, total int DEFAULT 0, revision int DEFAULT 0);
CREATE TABLE orders (id int PRIMARY KEY, customer int NOT NULL REFERENCES customers ON DELETE CASCADE, sum int,
  follows int REFERENCES orders ON DELETE SET NULL ON UPDATE CASCADE);
CREATE TABLE lines (o int REFERENCES orders ON DELETE CASCADE ON UPDATE CASCADE, n int, qty int,
  memo text, rate float8, scan bytea, PRIMARY KEY (o, n));
CREATE TABLE notes (id int PRIMARY KEY, o int REFERENCES orders ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE audit (o int);
INSERT INTO customers (id, badge) WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30) SELECT i, i FROM n;";

const LISTED: [&str; 3] = ["customers", "orders", "lines"];

const ALL_ROWS: &str = "
  GET /rows:
    public: true
    sql:
      query: >
        SELECT 'lines' AS t, o AS id, n, qty AS x, 0 AS y, 0 AS z, memo, rate, scan FROM lines
        UNION ALL SELECT 'customers', id, 0, badge, total, revision, NULL, NULL, NULL FROM customers
        UNION ALL SELECT 'orders', id, 0, customer, sum, follows, NULL, NULL, NULL FROM orders
        UNION ALL SELECT 'notes', id, 0, o, 0, 0, NULL, NULL, NULL FROM notes";

/// What an argument is: the id of some row of a table, a new id, or a small number.
#[derive(Clone, Copy)]
enum Pick {
    From(&'static str),
    New,
    Small,
}
use Pick::{From, New, Small};

/// This stands for the engine's own way to insert or replace a line.
const PUT_LINE: &str = "PUT LINE";

#[rustfmt::skip]
const ACTIONS: [(&str, [Pick; 2], &[&str]); 12] = [
    ("join", [New, New], &["INSERT INTO customers (id, badge) VALUES (:a, :b)"]),
    ("leave", [From("customers"), Small], &["DELETE FROM customers WHERE id = :a AND :b >= 0"]),
    ("badge", [From("customers"), From("customers")], &["UPDATE customers SET badge = :b WHERE id = :a"]),
    ("swap", [From("customers"), From("customers")], &[
        "UPDATE customers SET badge = -badge WHERE id IN (:a, :b)",
        "UPDATE customers SET badge = (SELECT sum(-badge) FROM customers WHERE id IN (:a, :b) AND id <> :a) WHERE id = :a",
        "UPDATE customers SET badge = :a WHERE id = :b",
    ]),
    ("order", [New, From("customers")], &["INSERT INTO orders VALUES (:a, :b, 7, NULL)", "INSERT INTO lines (o, n, qty) VALUES (:a, 1, 1), (:a, 2, 2)"]),
    ("price", [From("orders"), Small], &["UPDATE orders SET sum = :b WHERE id = :a"]),
    ("move", [From("orders"), From("customers")], &["UPDATE orders SET customer = :b WHERE id = :a"]),
    ("follow", [From("orders"), From("orders")], &["UPDATE orders SET follows = :b WHERE id = :a"]),
    ("renumber", [From("orders"), New], &["UPDATE orders SET id = :b WHERE id = :a"]),
    ("cancel", [From("orders"), Small], &["DELETE FROM orders WHERE id = :a AND :b >= 0"]),
    ("line", [From("orders"), Small], &[PUT_LINE]),
    ("note", [New, From("orders")], &["INSERT INTO notes VALUES (:a, :b)"]),
];

/// The integers and the other values of each row, by its table and its key.
type Rows = BTreeMap<Key, ([Option<i64>; 3], Value)>;
type Key = (String, i64, i64);

struct Call {
    id: String,
    before: Rows,
    after: Rows,
}

fn open(engine: Engine) -> Recorded {
    let add = "UPDATE customers SET total = total + NEW.sum WHERE id = NEW.customer";
    let subtract = "UPDATE customers SET total = total - OLD.sum WHERE id = OLD.customer";
    let (blob, put_line) = match engine {
        Engine::Sqlite => (
            "x'00ff'",
            "REPLACE INTO lines VALUES (:a, :b, 2, '', 1e-300, x'')",
        ),
        _ => (
            r"'\x00ff'",
            "INSERT INTO lines VALUES (:a, :b, 2, '', 1e-300, '') ON CONFLICT (o, n)
            DO UPDATE SET qty = 2, memo = '', rate = 1e-300, scan = ''",
        ),
    };
    let script = [
        TABLES.into(),
        revision_trigger(engine, "customers"),
        trigger(engine, "added", "AFTER INSERT ON orders", add),
        trigger(
            engine,
            "changed",
            "AFTER UPDATE OF sum, customer ON orders",
            &format!("{add}; {subtract}"),
        ),
        trigger(
            engine,
            "removed",
            "AFTER DELETE ON orders",
            &format!("{subtract}; INSERT INTO audit VALUES (OLD.id)"),
        ),
        "INSERT INTO orders SELECT id, id, 5, NULL FROM customers; ".into(),
        format!(
            r#"INSERT INTO lines SELECT id, 1, 1, 'a,"é"\ (' || id, id / 7.0, {blob} FROM orders;"#
        ),
    ];
    let routes = ACTIONS.map(|(name, _, statements)| match statements {
        [PUT_LINE] => route(name, &LISTED, &[put_line]),
        _ => route(name, &LISTED, statements),
    });
    Recorded::new(engine, &script.concat(), &(routes.concat() + ALL_ROWS))
}

fn read(gateway: &Recorded) -> Rows {
    let answer = gateway.server.anonymous().get("/rows?limit=1000").json();
    let entry = |row: &Value| {
        let number = |name: &str| row[name].as_i64();
        let key = (
            row["t"].as_str().unwrap().into(),
            number("id").unwrap(),
            number("n").unwrap(),
        );
        let others = json!([row["memo"], row["rate"], row["scan"]]);
        (key, (["x", "y", "z"].map(number), others))
    };
    answer["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(entry)
        .collect()
}

/// Makes the calls, and returns those of `anna` that have succeeded.
fn make_calls(gateway: &Recorded, runner: &mut TestRunner) -> Vec<Call> {
    let choices = (0..2_usize, 0..ACTIONS.len(), [0..1000_usize, 0..1000]);
    let mut next_id = 100;
    let mut calls = Vec::new();
    let mut rows = read(gateway);
    for _ in 0..CALLS {
        let (user, action, numbers) = choices.new_tree(runner).unwrap().current();
        let (name, picks, _) = ACTIONS[action];
        let [a, b] = [0, 1].map(|at| match picks[at] {
            From(table) => {
                // The newest rows are picked most, so that calls meet.
                let ids: Vec<_> = rows.keys().rev().filter(|key| key.0 == table).collect();
                ids[numbers[at] % [4, ids.len()][numbers[at] / 500]].1
            }
            New => {
                next_id += 1;
                next_id
            }
            Small => numbers[at] as i64 % 4,
        });
        let user = ["anna", "bob"][user];
        let response = gateway
            .server
            .bearer(user)
            .post(&format!("/{name}"), json!({ "a": a, "b": b }));
        assert!([200, 409].contains(&response.status), "{}", response.text);
        let before = std::mem::replace(&mut rows, read(gateway));
        if user == "anna" && response.status == 200 {
            calls.push(Call {
                id: response.header("X-Request-Id").unwrap().into(),
                before,
                after: rows.clone(),
            });
        }
    }
    calls
}

/// Returns the rows without the call, or `None` if it must be skipped.
fn model_undo(rows: &Rows, call: &Call) -> Option<Rows> {
    let mut undone = rows.clone();
    for key in call.before.keys().chain(call.after.keys()) {
        let (before, after) = (call.before.get(key), call.after.get(key));
        if before != after && LISTED.contains(&key.0.as_str()) {
            if rows.get(key) != after {
                return None;
            }
            match before {
                Some(values) => undone.insert(key.clone(), values.clone()),
                None => undone.remove(key),
            };
        }
    }
    is_consistent(&undone).then_some(undone)
}

fn is_consistent(rows: &Rows) -> bool {
    let has = |table: &str, id: Option<i64>| {
        id.is_none_or(|id| rows.contains_key(&(table.into(), id, 0)))
    };
    let mut badges = BTreeSet::new();
    rows.iter()
        .all(|((table, id, _), ([x, _, z], _))| match table.as_str() {
            "customers" => badges.insert(*x),
            "orders" => has("customers", *x) && has("orders", *z),
            "lines" => has("orders", Some(*id)),
            _ => has("orders", *x),
        })
}

/// Returns the customers whose revision a trigger may raise while the call is undone.
fn revised_by(call: &Call) -> impl Iterator<Item = i64> {
    let all = call.before.iter().chain(&call.after);
    all.filter(|(key, _)| call.before.get(key) != call.after.get(key))
        .filter_map(|((table, id, _), ([x, ..], _))| match table.as_str() {
            "customers" => Some(*id),
            "orders" => *x,
            _ => None,
        })
}

/// The revision is the one value that a trigger rewrites.
fn without_revisions(mut rows: Rows, customers: &BTreeSet<i64>) -> Rows {
    for id in customers {
        if let Some((values, _)) = rows.get_mut(&("customers".into(), *id, 0)) {
            values[2] = None;
        }
    }
    rows
}

fn an_undo_leaves_what_the_model_leaves(engine: Engine) {
    let mut runner = TestRunner::deterministic();
    let (mut undone, mut skipped) = (0, 0);
    for round in 0..ROUNDS {
        let gateway = open(engine);
        let mut calls = make_calls(&gateway, &mut runner);
        let mut model = read(&gateway);
        let mut revised = BTreeSet::new();
        // The latest calls are undone one by one, and the rest in a later run.
        let mut runs: Vec<Vec<String>> = Vec::new();
        runs.extend(
            calls
                .iter()
                .rev()
                .take(3)
                .map(|call| vec!["--call".into(), call.id.clone()]),
        );
        runs.push(["--user", "anna", "--since", "1h"].map(String::from).into());
        for flags in runs {
            let mut expected = Vec::new();
            for index in (0..calls.len()).rev() {
                let call = &calls[index];
                if flags[0] == "--call" && flags[1] != call.id {
                    continue;
                }
                let Some(rows) = model_undo(&model, call) else {
                    expected.push(json!([call.id, "skip"]));
                    skipped += usize::from(flags[0] == "--user");
                    continue;
                };
                expected.push(json!([call.id, "revert"]));
                undone += usize::from(rows != model);
                model = rows;
                revised.extend(revised_by(call));
                calls.remove(index);
            }
            let flags: Vec<_> = flags
                .iter()
                .map(String::as_str)
                .chain(["--apply"])
                .collect();
            let report = gateway.undo_with(&flags);
            let actions: Vec<_> = report
                .iter()
                .map(|row| json!([row["call"], row["action"]]))
                .collect();
            assert_eq!(actions, expected, "round {round}: {report:#?}");
            assert_eq!(
                without_revisions(read(&gateway), &revised),
                without_revisions(model.clone(), &revised),
                "round {round}"
            );
        }
    }
    println!("undone: {undone}, skipped: {skipped}");
    assert!(
        undone >= 30,
        "only {undone} calls that changed rows were undone"
    );
    assert!(skipped >= 12, "only {skipped} calls were skipped");
}
