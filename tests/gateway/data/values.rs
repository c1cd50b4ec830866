//! Tests that a version restores every kind of value exactly.

use serde_json::json;

use super::{Shop, object_args};
use crate::support::Engine;

const OBJECT: &str = "    Catalog.Things: { table: Things }";

#[test]
fn sqlite_values_survive_a_change_and_its_undo() {
    let script = r#"
        CREATE TABLE things (
          code TEXT PRIMARY KEY, big INTEGER, ratio REAL, photo BLOB, tags JSON, "odd ""name"" ?" DEFAULT plain,
          at DATETIME, twice INTEGER GENERATED ALWAYS AS (big % 10 * 2)
        ) WITHOUT ROWID;
        INSERT INTO things VALUES ('a', 9007199254740993, 9e999, x'1AFB', '{ "n": 1.10 }', 2.0, 'not a time');"#;
    let shop = Shop::extended(Engine::Sqlite, script, OBJECT);
    let shown = json!({
        "code": "a", "big": "9007199254740993", "ratio": "Infinity", "photo": "Gvs=", "tags": { "n": 1.1 },
        "odd \"name\" ?": 2.0, "at": "not a time", "twice": 6,
    });
    let other = json!({ "big": "-9007199254740995", "ratio": 0.1, "photo": "", "tags": [null], "odd \"name\" ?": "2", "at": "2026-01-31 09:00" });
    change_and_undo(
        &shop,
        json!("a"),
        &shown,
        &other,
        "SELECT *, typeof(\"odd \"\"name\"\" ?\") FROM things",
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_values_survive_a_change_and_its_undo() {
    let script = r#"
        CREATE TYPE mood AS ENUM ('calm', 'glad');
        CREATE DOMAIN short AS varchar(3);
        CREATE TABLE things (
          code uuid PRIMARY KEY, big bigint, exact numeric(30, 2), ratio float8, photo bytea, tags json, words text[],
          mood mood, brief short, at timestamp, span int4range, twice bigint GENERATED ALWAYS AS (big % 10 * 2) STORED
        );
        INSERT INTO things VALUES ('00000000-0000-0000-0000-00000000000a', 9007199254740993, 12345678901234567890.10, 'NaN',
          '\x1AFB', '{ "n": 1.10 }', '{a,"b,c",NULL}', 'calm', 'abc', '2026-01-01 12:00', '[1,5)');"#;
    let shop = Shop::extended(Engine::Postgres, script, OBJECT);
    let shown = json!({
        "code": "00000000-0000-0000-0000-00000000000a", "big": "9007199254740993", "exact": "12345678901234567890.10",
        "ratio": "NaN", "photo": "Gvs=", "tags": { "n": 1.1 }, "words": ["a", "b,c", null], "mood": "calm", "brief": "abc",
        "at": "2026-01-01T12:00:00", "span": "[1,5)", "twice": 6,
    });
    let other = json!({
        "big": "-9007199254740995", "exact": "0.50", "ratio": 0.1, "photo": "", "tags": "text", "words": ["\"\\"],
        "mood": "glad", "at": "2026-01-31T09:00:00", "span": "[2,3)",
    });
    let id = json!("00000000-0000-0000-0000-00000000000A");
    let put = |data| {
        shop.eva.call(
            "putObject",
            object_args("Catalog.Things", id.clone(), json!({ "data": data })),
        )
    };
    put(json!({ "mood": "sad" })).fails_with("`mood` is refused by the database");
    put(json!({ "brief": "long" })).fails_with("<= 3 characters");
    change_and_undo(&shop, id.clone(), &shown, &other, "SELECT * FROM things");
}

fn change_and_undo(
    shop: &Shop,
    id: serde_json::Value,
    shown: &serde_json::Value,
    other: &serde_json::Value,
    dump: &str,
) {
    let before = shop.database.rows(dump);
    let put = |data| {
        shop.eva.call(
            "putObject",
            object_args("Catalog.Things", id.clone(), json!({ "data": data })),
        )
    };
    assert_eq!(&put(shown).json()["data"], shown);
    assert_eq!(shop.database.rows(dump), before);
    let changed = put(other).json();
    for (name, value) in other.as_object().unwrap().iter() {
        assert_eq!(&changed["data"][name], value, "{name}");
    }
    let forced = json!({ "twice": 1 });
    put(&forced).fails_with("cannot be set");
    shop.undo("eva", &["--apply"]);
    assert_eq!(shop.database.rows(dump), before);
}

#[test]
fn a_table_that_resolves_conflicts_by_itself_loses_no_row() {
    let script = "CREATE TABLE things (id INTEGER PRIMARY KEY, code TEXT UNIQUE ON CONFLICT REPLACE); INSERT INTO things VALUES (1, 'a'), (2, 'b');";
    let shop = Shop::extended(Engine::Sqlite, script, OBJECT);
    shop.eva
        .call(
            "postObject",
            json!({ "name": "Catalog.Things", "data": { "code": "a" } }),
        )
        .fails_with("CONFLICT");
    shop.eva
        .call(
            "putObject",
            object_args("Catalog.Things", 2, json!({ "data": { "code": "a" } })),
        )
        .fails_with("CONFLICT");
    assert_eq!(
        shop.database.rows("SELECT * FROM things ORDER BY id"),
        ["1|a", "2|b"]
    );
}

#[test]
fn lines_too_varied_to_match_their_hidden_values_are_refused() {
    let tables = "CREATE TABLE things (id INTEGER PRIMARY KEY); INSERT INTO things VALUES (1);
CREATE TABLE parts (thing_id INTEGER, cost INTEGER, f0 INT, f1 INT, f2 INT, f3 INT, f4 INT, f5 INT, f6 INT);
INSERT INTO parts (thing_id, cost, f0) VALUES (1, 777, 5);";
    let object = "    Catalog.Things: { table: things, hide: [cost], sections: { Parts: { table: parts, owner: thing_id } } }";
    let shop = Shop::extended(Engine::Sqlite, tables, object);
    let put = |shapes: u32| {
        let line = |bits: u32| {
            (0..7)
                .filter(|bit| bits >> bit & 1 == 1)
                .map(|bit| (format!("f{bit}"), 1))
                .collect()
        };
        let lines: Vec<serde_json::Value> =
            (2..=shapes).map(line).chain([json!({ "f0": 5 })]).collect();
        shop.eva.call(
            "putObject",
            object_args("Catalog.Things", 1, json!({ "data": { "Parts": lines } })),
        )
    };
    put(65).fails_with("more than 64 different sets of fields");
    put(64).json();
    assert_eq!(
        shop.database.rows("SELECT cost FROM parts WHERE f0 = 5"),
        ["777"]
    );
}
