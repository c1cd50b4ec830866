//! Tests that no spelling of a business-data call gets past `approve.when`.

use serde_json::{Value, json};

use super::NO_ROWS;
use crate::support::{Database, Engine, Project};

on_both_engines!(no_spelling_of_a_value_gets_past_when);

const WAITS: u16 = 202;
const RUNS: u16 = 200;
const GUID: &str = "0a0a0a0a-0000-4000-8000-00000000000b";
const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false }
groups: { A: { profiles: [user] } }
users: { ann: { groups: [NATIVE_MCP_CLIENT, A], token: ann } }
sources: { db: { ENGINE: '${DB}' } }
data:
  read: [A]
  write: [A]
  objects:
    Catalog.U: { table: u, sections: { Lines: { table: lines, owner: u } } }
    Catalog.Codes: { table: codes }
    InformationRegister.Prices: { table: prices, dimensions: [item, code], resources: [price] }
    Constant.Vat: { table: settings, column: vat }
routes:
";
const TABLES: &str = "
CREATE TABLE u (id INTEGER PRIMARY KEY, admin BOOLEAN, pay NUMERIC(8,2), day DATE, boss UUID, note TEXT);
INSERT INTO u (id) VALUES (1), (2);
CREATE TABLE lines (u INTEGER, qty INTEGER);
CREATE TABLE codes (code TEXT NOCASE PRIMARY KEY, note TEXT);
INSERT INTO codes VALUES ('root', ''), ('guest', '');
CREATE TABLE prices (item INTEGER, code TEXT NOCASE, price INTEGER, PRIMARY KEY (item, code));
INSERT INTO prices VALUES (1, 'root', 5), (2, 'root', 5);
CREATE TABLE settings (vat INTEGER);
INSERT INTO settings VALUES (20);";

/// Checks the status of each call, under the condition of its tool.
fn check(engine: Engine, conditions: &[(&str, &str)], calls: &[(&str, Value, u16)]) {
    let collation = if engine == Engine::Sqlite {
        "COLLATE NOCASE"
    } else {
        ""
    };
    let database = Database::new(engine, &TABLES.replace("NOCASE", collation));
    let mut map = MAP.replace("ENGINE", engine.key());
    for (tool, when) in conditions {
        map += &format!(
            "  POST /data/{tool}: {}\n",
            json!({ "approve": { "by": ["A"], "when": when } })
        );
    }
    let server = Project::new(&map).env("DB", &database.address()).serve();
    let mut wrong = Vec::new();
    for (tool, arguments, expected) in calls {
        let response = server
            .bearer("ann")
            .post(&format!("/data/{tool}"), arguments.clone());
        if response.status != *expected {
            wrong.push(format!("{tool} {arguments}: {}", response.text));
        }
    }
    assert_eq!(wrong, NO_ROWS);
}

fn no_spelling_of_a_value_gets_past_when(engine: Engine) {
    let when = format!(
        "args.id | string == '2' or args.data.admin is defined and args.data.admin is true \
         or args.data.pay | default(1) == 0 or args.data.day | default('') == '2026-01-31' \
         or args.data.boss | default('') == '{GUID}' \
         or args.data.Lines | default([]) | map(attribute='qty') | map('string') | select('eq', '7') | list"
    );
    let put = |id, data, status| {
        (
            "putObject",
            json!({ "name": "Catalog.U", "id": id, "data": data }),
            status,
        )
    };
    let set = |value, status| {
        (
            "setConstant",
            json!({ "name": "Constant.Vat", "value": value }),
            status,
        )
    };
    let mut calls = vec![put(json!(1), json!({}), RUNS), set(json!(5), RUNS)];
    calls.extend(
        [json!(2), json!("02"), json!(" 2"), json!({ "id": 2 })]
            .map(|id| put(id, json!({}), WAITS)),
    );
    calls.extend([json!(0), json!("0"), json!(false), json!(null)].map(|value| set(value, WAITS)));
    let waiting = [
        json!({ "admin": true }),
        json!({ "admin": "true" }),
        json!({ "admin": 1 }),
        json!({ "Admin": true }),
        json!({ "pay": "0.00" }),
        json!({ "pay": null }),
        json!({ "day": "31.01.2026" }),
        json!({ "day": "2026-01-31T00:00:00" }),
        json!({ "boss": GUID.to_uppercase() }),
        json!({ "boss": GUID.replace('-', "") }),
        json!({ "Lines": [{ "qty": "07" }] }),
    ];
    calls.extend(waiting.map(|data| put(json!(1), data, WAITS)));
    let running = [
        json!({ "admin": false, "note": null }),
        json!({ "admin": 0, "note": "Any Text" }),
        json!({ "pay": 12.5, "day": "2026-02-01", "boss": GUID.replace('b', "c") }),
        json!({ "Lines": [{ "qty": 8 }] }),
    ];
    calls.extend(running.map(|data| put(json!(1), data, RUNS)));
    // Only PostgreSQL rounds to the scale of a column.
    let rounded = if engine == Engine::Sqlite {
        RUNS
    } else {
        WAITS
    };
    calls.push(put(json!(1), json!({ "pay": 0.001 }), rounded));
    let conditions = [
        ("putObject", &*when),
        ("setConstant", "args.value | default(1) == 0"),
    ];
    check(engine, &conditions, &calls);
}

#[test]
fn no_spelling_of_a_key_gets_past_when() {
    let put = |id, status| {
        (
            "putObject",
            json!({ "name": "Catalog.Codes", "id": id, "data": {} }),
            status,
        )
    };
    let prices = "InformationRegister.Prices";
    let get = |id, status| ("getObject", json!({ "name": prices, "id": id }), status);
    let write = |code, status| {
        let record = json!({ "item": 1, "code": code, "price": 6 });
        (
            "writeInformationRegister",
            json!({ "name": prices, "record": record }),
            status,
        )
    };
    check(
        Engine::Sqlite,
        &[
            ("putObject", "args.id == 'root'"),
            ("getObject", "args.id == {'item': 1, 'code': 'root'}"),
            ("writeInformationRegister", "args.record.code == 'root'"),
        ],
        &[
            put("guest", RUNS),
            put("ROOT", WAITS),
            get(json!({ "item": 2, "code": "root" }), RUNS),
            get(json!({ "item": 1, "code": "Root" }), WAITS),
            get(json!({ "item": 1, "code": "root", "more": 1 }), WAITS),
            get(json!(r#"{"item":1,"code":"root"}"#), WAITS),
            write("new", RUNS),
            write("ROOT", WAITS),
        ],
    );
}

#[test]
fn only_an_argument_that_when_reads_must_be_canonical() {
    let put = json!({ "name": "Catalog.U", "id": "2", "data": { "admin": "true" } });
    check(
        Engine::Sqlite,
        &[
            ("putObject", "args.name == 'Catalog.Codes'"),
            ("query", "'pay' in args.text"),
        ],
        &[
            ("putObject", put, RUNS),
            ("query", json!({ "text": "SELECT * FROM Catalog.U" }), WAITS),
        ],
    );
}
