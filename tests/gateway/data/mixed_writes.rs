//! Tests random writes of several scoped users, over random mixes of cascades, triggers, views and
//! loosely compared keys.
//!
//! Each text that a user writes starts with the user's region and the key of its object, so the
//! tables themselves show who owns every line. A text that belongs to no object starts with
//! `nobody`, and so does what another program writes into the hidden column `secret`.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::gateway::{Gateway, trigger, view};
use super::object_args;
use crate::support::Engine;

on_both_engines!(random_writes_respect_scopes_and_undo_reports_the_truth);

const CALLS: usize = 45;
const ORDER: &str = "Document.Order";
/// Each user has a name and a region.
const USERS: [(&str, &str); 3] = [("north", "north"), ("south", "south"), ("clerk", "north")];
const COLUMNS: [&str; 9] = [
    "id", "region", "code", "name", "posted", "deleted", "revision", "changed", "secret",
];
/// Each entry has the key's type, the owner column's type, and the keys in use. Lines and movements
/// that belong to no object are left under the last key.
const KEYS: [(&str, &str, [&str; 6]); 3] = [
    ("integer", "integer", ["1", "2", "3", "4", "5", "9"]),
    ("text", "integer", ["1", "01", "2", "002", "3", "9"]),
    (
        "text",
        "text COLLATE nocase",
        ["a", "A", "b", "B", "c", "z"],
    ),
];

#[derive(Debug)]
struct Schema {
    keys: (&'static str, &'static str, [&'static str; 6]),
    action: &'static str,
    is_view: bool,
    has_mark: bool,
    counts_revisions: bool,
    ignores_writes: bool,
}

#[derive(Debug)]
struct Call {
    user: usize,
    kind: u8,
    key: usize,
    lines: usize,
    flag: bool,
}

/// All that the tables store for one owner. The values of its row are under their column's name,
/// and its lines and movements are under their table's name.
type OwnerData = BTreeMap<String, String>;
/// The data of each owner, by `region/key` or `nobody`.
type Tables = BTreeMap<String, OwnerData>;

struct Round {
    gateway: Gateway,
    schema: Schema,
    tables: Tables,
    /// For each key and version, this stores the object's owner and its data before the write.
    found: BTreeMap<(String, i64), (String, Option<OwnerData>)>,
}

fn any_schema(round: usize) -> impl Strategy<Value = Schema> {
    let action = prop::sample::select(&["CASCADE", "SET NULL", "SET DEFAULT"][..]);
    (action, any::<[bool; 4]>()).prop_map(
        move |(action, [is_view, has_mark, counts_revisions, ignores_writes])| Schema {
            keys: KEYS[round % KEYS.len()],
            action,
            is_view,
            has_mark,
            counts_revisions,
            ignores_writes,
        },
    )
}

fn any_call() -> impl Strategy<Value = Call> {
    (
        0..USERS.len(),
        0..12_u8,
        0..6_usize,
        0..3_usize,
        any::<bool>(),
    )
        .prop_map(|(user, kind, key, lines, flag)| Call {
            user,
            kind,
            key,
            lines,
            flag,
        })
}

fn random_writes_respect_scopes_and_undo_reports_the_truth(engine: Engine) {
    let mut runner = TestRunner::deterministic();
    let mut actions = BTreeSet::new();
    // Each read of PostgreSQL's tables starts a client, so PostgreSQL gets only one round for each
    // kind of key.
    let rounds = KEYS.len() * if engine == Engine::Sqlite { 2 } else { 1 };
    for number in 0..rounds {
        let plan = (any_schema(number), prop::collection::vec(any_call(), CALLS));
        let (schema, calls) = plan.new_tree(&mut runner).unwrap().current();
        let mut round = Round::open(engine, schema);
        for (turn, call) in calls.iter().enumerate() {
            round.call(turn, call);
        }
        // The second pass for `north` undoes the writes that the clerk's writes had blocked.
        for user in ["north", "south", "clerk", "north"] {
            actions.extend(round.undo(user));
        }
    }
    assert_eq!(
        Vec::from_iter(actions),
        ["mark", "remove", "revert", "skip"]
    );
}

impl Schema {
    fn script(&self, engine: Engine) -> String {
        let Self {
            keys: (key, owner, [.., orphan]),
            action,
            ..
        } = self;
        let mut script = format!(
            "CREATE TABLE orders (id {key} PRIMARY KEY, region text, code text UNIQUE, name text, posted int, deleted int, revision int,
                changed text, secret text);
            CREATE TABLE lines (order_id {owner}, item text); CREATE TABLE stock (order_id {owner}, item text);
            CREATE TABLE notes (code text REFERENCES orders (code) ON DELETE {action} ON UPDATE {action});
            INSERT INTO lines VALUES ('{orphan}', 'nobody/'); INSERT INTO stock VALUES ('{orphan}', 'nobody/');"
        );
        script += &view(engine, "documents", "orders", &COLUMNS);
        if self.counts_revisions {
            let event = if engine == Engine::Sqlite {
                "AFTER UPDATE ON orders"
            } else {
                "BEFORE INSERT OR UPDATE ON orders"
            };
            let count = "revision = coalesce(old.revision, 0) + 1";
            let update = format!(
                "UPDATE orders SET {count}, changed = strftime('%Y-%m-%d %H:%M:%f') WHERE id = new.id"
            );
            script += &trigger(
                engine,
                event,
                &update,
                &format!("new.{count}; new.changed = now(); RETURN new"),
            );
        }
        if self.ignores_writes {
            let is_final = "old.name LIKE '%0' OR old.name LIKE '%3' OR old.name LIKE '%6'";
            let ignore = format!("SELECT RAISE(IGNORE) WHERE {is_final}");
            for (event, row) in [
                ("BEFORE DELETE ON orders", "old"),
                ("BEFORE UPDATE ON orders", "new"),
            ] {
                script += &trigger(
                    engine,
                    event,
                    &ignore,
                    &format!("IF {is_final} THEN RETURN NULL; END IF; RETURN {row}"),
                );
            }
        }
        script
    }

    fn objects(&self) -> String {
        let table = if self.is_view {
            "documents, key: id"
        } else {
            "orders"
        };
        let mark = if self.has_mark {
            ", deletion_mark: deleted"
        } else {
            ""
        };
        format!(
            "{ORDER}: {{ table: {table}{mark}, posted: posted, hide: [secret], scope: {{ region: caller.region }}, \
            sections: {{ Lines: {{ table: lines, owner: order_id }} }}, \
            movements: {{ AccumulationRegister.Stock: SELECT name AS item FROM orders WHERE id = :id }} }}
            AccumulationRegister.Stock: {{ table: stock, recorder: order_id }}"
        )
    }
}

impl Round {
    fn open(engine: Engine, schema: Schema) -> Self {
        let gateway = Gateway::open(engine, &schema.script(engine), &schema.objects());
        Self {
            tables: read_tables(&gateway),
            gateway,
            schema,
            found: BTreeMap::new(),
        }
    }

    /// Makes a call, and checks that it shows nothing of another region and changes no object but
    /// its own.
    fn call(&mut self, turn: usize, call: &Call) {
        let (user, region) = USERS[call.user];
        let key = self.schema.keys.2[call.key];
        let owner = format!("{region}/{key}");
        let text = format!("{owner}/{turn}");
        let lines = vec![json!({ "item": text }); call.lines];
        let order_args = |more| object_args(ORDER, key, more);
        let (tool, arguments) = match call.kind {
            0..=2 => (
                "postObject",
                json!({ "name": ORDER, "data": { "id": key, "code": text, "name": text, "Lines": lines } }),
            ),
            3 => ("putObject", order_args(json!({ "data": { "name": text } }))),
            4 => ("putObject", order_args(json!({ "data": { "code": text } }))),
            5 => (
                "putObject",
                order_args(json!({ "data": { "Lines": lines } })),
            ),
            6 => ("setDocumentPosted", order_args(json!({ "posted": true }))),
            7 if call.flag => (
                "setDeletionMark",
                order_args(json!({ "mark": call.lines > 0 })),
            ),
            7 => ("setDocumentPosted", order_args(json!({ "posted": false }))),
            8 => (
                "restoreObjectVersion",
                order_args(json!({ "version": call.lines + 1 })),
            ),
            9 => (
                if call.flag {
                    "getObject"
                } else {
                    "listObjectHistory"
                },
                order_args(json!({})),
            ),
            10 => (
                "query",
                json!({ "text": "SELECT item FROM lines UNION ALL SELECT name FROM Document.Order" }),
            ),
            _ => {
                self.gateway.database.run(&match call.flag {
                    true => format!("INSERT INTO notes SELECT code FROM orders WHERE id = '{key}'"),
                    false => {
                        format!("UPDATE orders SET secret = 'nobody/{turn}' WHERE id = '{key}'")
                    }
                });
                self.tables = read_tables(&self.gateway);
                return;
            }
        };
        let response = self
            .gateway
            .server
            .bearer(user)
            .call(tool, arguments.clone());
        let context = format!(
            "{user} called {tool} {arguments} over {:?}, and got {}",
            self.schema,
            response.text()
        );
        let is_shown =
            |mark: &&str| response.text().contains(&format!("{mark}/")) && *mark != region;
        assert_eq!(
            ["north", "south", "nobody"].into_iter().find(is_shown),
            None,
            "{context}"
        );
        assert!(!response.text().contains("INTERNAL"), "{context}");

        let mut before = std::mem::replace(&mut self.tables, read_tables(&self.gateway));
        let mut after = self.tables.clone();
        if !response.is_error() && call.kind <= 8 {
            let version = response.json()["version"].as_i64().unwrap();
            after.remove(&owner);
            self.found.insert(
                (key.into(), version),
                (owner.clone(), before.remove(&owner)),
            );
        }
        assert_eq!(after, before, "{context}");
    }

    /// Undoes the user's writes. Checks that each object is as the report's last line about it
    /// describes, and that all else is unchanged. Returns the report's actions.
    fn undo(&mut self, user: &str) -> Vec<String> {
        let report = self.gateway.undo(user);
        let context = format!("the undo of {user} over {:?}: {report:#?}", self.schema);
        let mut before = std::mem::replace(&mut self.tables, read_tables(&self.gateway));
        let mut after = self.tables.clone();
        assert_eq!(secrets(&after), secrets(&before), "{context}");
        let mut checked = BTreeSet::new();
        for line in report.iter().rev().filter(|line| line["action"] != "skip") {
            let (owner, found) = self.write_of(line);
            if checked.insert(owner) {
                before.remove(owner);
                self.check_line(line, found.clone(), after.remove(owner), &context);
            }
        }
        assert_eq!(after, before, "{context}");
        for line in report
            .iter()
            .filter(|line| line["reason"].to_string().contains("Another program"))
        {
            assert!(
                secrets(&self.tables).contains_key(&self.write_of(line).0),
                "{context}"
            );
        }
        report
            .iter()
            .map(|line| line["action"].as_str().unwrap().to_owned())
            .collect()
    }

    fn write_of(&self, line: &Value) -> &(String, Option<OwnerData>) {
        let key = line["id"]
            .as_str()
            .map_or_else(|| line["id"].to_string(), str::to_owned);
        &self.found[&(key, line["version"].as_i64().unwrap())]
    }

    fn check_line(
        &self,
        line: &Value,
        found: Option<OwnerData>,
        left: Option<OwnerData>,
        context: &str,
    ) {
        let is_named = |column: &str| {
            line["reason"]
                .as_str()
                .is_some_and(|reason| reason.contains(&format!("`{column}`")))
        };
        let unnamed = |data: Option<OwnerData>| {
            data.map(|all| {
                all.into_iter()
                    .filter(|(column, _)| !is_named(column))
                    .collect::<OwnerData>()
            })
        };
        match line["action"].as_str().unwrap() {
            "revert" => assert_eq!(unnamed(left), unnamed(found), "{context}"),
            "remove" => assert_eq!(left, None, "{context}"),
            _ => {
                let left = left.unwrap();
                let flags =
                    ["deleted", "posted", "stock"].map(|name| left.get(name).map(String::as_str));
                assert_eq!(flags, [Some("1"), Some("0"), None], "{context}");
                let notes = self.tables["nobody"]
                    .get("notes")
                    .cloned()
                    .unwrap_or_default();
                assert_eq!(
                    notes.split(' ').find(|code| *code == left["code"]),
                    None,
                    "{context}"
                );
            }
        }
    }
}

/// Returns what another program has written, by owner.
fn secrets(tables: &Tables) -> BTreeMap<&String, &String> {
    let all = tables
        .iter()
        .filter_map(|(owner, data)| Some((owner, data.get("secret")?)));
    all.filter(|(_, secret)| !secret.is_empty()).collect()
}

fn read_tables(gateway: &Gateway) -> Tables {
    let row = COLUMNS
        .map(|column| format!("coalesce(CAST({column} AS text), '')"))
        .join(" || ',' || ");
    let query = format!(
        "SELECT 'orders', {row} FROM orders UNION ALL SELECT 'lines', item FROM lines UNION ALL SELECT 'stock', item FROM stock
        UNION ALL SELECT 'notes', coalesce(code, 'NULL') FROM notes ORDER BY 1, 2"
    );
    let mut tables = Tables::new();
    for line in gateway.rows(&query) {
        let (table, text) = line.split_once('|').unwrap();
        let values: Vec<_> = text.split(',').collect();
        if table == "orders" {
            let columns = COLUMNS
                .into_iter()
                .zip(&values)
                .map(|(column, value)| (column.into(), (*value).into()));
            tables
                .entry(format!("{}/{}", values[1], values[0]))
                .or_default()
                .extend(columns);
        } else {
            let owner = if table == "notes" {
                "nobody"
            } else {
                text.rsplit_once('/').unwrap().0
            };
            *tables
                .entry(owner.into())
                .or_default()
                .entry(table.into())
                .or_default() += &format!("{text} ");
        }
    }
    tables
}
