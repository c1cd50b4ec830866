//! Tests that an agent can reach every row of an imported list, in answers of a bounded size.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::serve_imported;
use crate::support::{Client, Database, Engine, SERVER_ENGINES, ToolResult};

const MAX_RESULT: usize = 64 << 10;

fn call_within_limit(agent: &Client, tool: &str, arguments: Value) -> ToolResult {
    let result = agent.call(tool, arguments);
    assert!(!result.is_error(), "{tool}: {}", result.text());
    let size = result.text().len() + result.warning().map_or(0, str::len);
    assert!(size <= MAX_RESULT, "{tool} answered with {size} bytes");
    result
}

/// Follows `next` to the end, and returns the rows of each page.
fn pages(agent: &Client, tool: &str, mut arguments: Value) -> Vec<Vec<Value>> {
    let mut pages = Vec::new();
    loop {
        let page = call_within_limit(agent, tool, arguments.clone()).json();
        pages.push(page["rows"].as_array().unwrap().clone());
        if page["truncated"] == false {
            return pages;
        }
        arguments["cursor"] = page["next"].as_str().unwrap().into();
    }
}

fn assert_each_once(rows: &[Value], count: usize, what: &str) {
    let distinct: HashSet<_> = rows.iter().map(Value::to_string).collect();
    assert_eq!((rows.len(), distinct.len()), (count, count), "{what}");
}

fn check_every_sort(agent: &Client, tool: &str, count: usize) {
    let sorts = agent.tool(tool)["inputSchema"]["properties"]["sort"]["enum"].take();
    for sort in sorts.as_array().unwrap().iter().chain([&Value::Null]) {
        let rows = pages(agent, tool, json!({ "limit": 1, "sort": sort })).concat();
        assert_each_once(&rows, count, &format!("{tool} {sort}"));
    }
}

#[test]
#[ignore = "needs the database servers"]
fn every_sort_that_is_offered_works() {
    let postgres = "CREATE TYPE stage AS ENUM ('z', 'a'); CREATE DOMAIN step AS stage;
        CREATE TABLE t (id bytea PRIMARY KEY, a step, b real, c numeric, d interval, e inet,
          f timestamptz, g char(3), h timetz, i json, j point, k integer[]);
        INSERT INTO t VALUES
          ('a', 'a', 0.1, 1.10, '1 day', '10.0.0.1', now(), 'a', '12:00+03', '{}', '(1,2)', '{1}'),
          ('b', 'z', 0.1, 1.1, '24 hours', '::1', now(), 'a ', '09:00+00', '[]', '(1,2)', '{}');";
    let mysql = "CREATE TABLE t (id binary(1) PRIMARY KEY, a enum('z', 'a'), b float, c decimal(5,2),
          d time, e set('z', 'a'), f datetime(6), g text, h year, i json, j bit(8), k bigint unsigned);
        INSERT INTO t VALUES
          ('a', 'a', 0.1, 1.1, '-30:00', 'z,a', now(6), 'a', 2026, '{}', 200, 18446744073709551615),
          ('b', 'z', 0.1, 1.1, '100:00', 'a', now(6), 'A ', 1999, '[]', 3, 18446744073709551614);";
    for (engine, table) in [(Engine::Postgres, postgres), (Engine::Mysql, mysql)] {
        let more = "INSERT INTO t (id) VALUES ('c'), ('d'); CREATE VIEW v AS SELECT * FROM t";
        let database = Database::new(engine, &format!("{table}{more}"));
        let (_server, agent) = serve_imported(&database);
        check_every_sort(&agent, "list_t", 4);
        check_every_sort(&agent, "list_v", 4);
    }
}

#[test]
#[ignore = "needs Chinook in INPUTS_DIR, and the database servers"]
fn every_row_of_chinook_is_reached_within_the_limit() {
    for engine in [Engine::Sqlite, Engine::Postgres, Engine::Mysql] {
        let database = Database::chinook(engine);
        let (_server, agent) = serve_imported(&database);
        let mut total = 0;
        for [list, get] in agent.tools().as_chunks().0 {
            let [list_code, get_code] = [list, get].map(|tool| tool["name"].as_str().unwrap());
            let description = list["description"].as_str().unwrap();
            let count = database.count(description.split([' ', '.']).nth(4).unwrap());
            let sorts = list["inputSchema"]["properties"]["sort"]["enum"].as_array();
            let last_sort = sorts.unwrap().last().unwrap();
            for sort in [&Value::Null, last_sort] {
                let arguments = json!({ "limit": 1000, "sort": sort });
                let rows = pages(&agent, list_code, arguments).concat();
                assert_each_once(&rows, count, &format!("{engine:?} {list_code} {sort}"));
                let key = get["inputSchema"]["required"].as_array().unwrap().iter();
                let key = key.map(|name| name.as_str().unwrap());
                let key = key.map(|name| (name, rows[0][name].clone())).collect();
                call_within_limit(&agent, get_code, key);
            }
            total += count;
        }
        assert_eq!(total, 15_607);
        let tracks = pages(&agent, "list_track", json!({ "limit": 1000 }));
        assert!(tracks[0].len() < 1000, "the size, and not `limit`, ends it");
    }
}

fn check_photographs(engine: Engine) {
    let (bytes, photo) = match engine {
        Engine::Sqlite => ("BLOB", "zeroblob(12000)"),
        Engine::Postgres => ("bytea", "decode(repeat('00', 12000), 'hex')"),
        Engine::Mysql => ("LONGBLOB", "unhex(repeat('00', 12000))"),
    };
    let values: Vec<_> = (1..=9).map(|id| format!("({id}, {photo})")).collect();
    let script = format!(
        "CREATE TABLE employees (id integer PRIMARY KEY, photo {bytes});
         INSERT INTO employees VALUES {}; CREATE VIEW staff AS SELECT * FROM employees",
        values.join(", ")
    );
    let database = Database::new(engine, &script);
    let (_server, agent) = serve_imported(&database);
    let photo = "A".repeat(16_000);

    let sizes = (1..=9).map(|id| json!({ "id": id, "photo_bytes": 12_000 }));
    let listed = pages(&agent, "list_employees", json!({}));
    assert_eq!(listed, [Vec::from_iter(sizes)]);
    let one = call_within_limit(&agent, "get_employees", json!({ "id": 9 }));
    assert_eq!(one.json()["photo"], photo);

    // The view has no get tool, so its list carries the photographs, a few at a time.
    let whole = (1..=9).map(|id| json!({ "row_number": id, "id": id, "photo": photo }));
    let listed = pages(&agent, "list_staff", json!({}));
    assert_eq!(listed.concat(), Vec::from_iter(whole));
}

fn check_tables_without_a_primary_key(engine: Engine) {
    let database = Database::new(
        engine,
        "CREATE TABLE visits (place varchar(9), n integer UNIQUE, day date);
         INSERT INTO visits VALUES ('b', NULL, NULL), ('a', NULL, NULL), ('a', NULL, NULL),
           ('a', NULL, NULL), (NULL, 1, '2026-01-31');
         CREATE VIEW places AS SELECT place FROM visits;
         CREATE TABLE tags (kind integer NOT NULL, name varchar(9) NOT NULL, UNIQUE (name, kind));
         INSERT INTO tags VALUES (2, 'a'), (1, 'b'), (1, 'a'), (3, 'a'), (2, 'b')",
    );
    let (_server, agent) = serve_imported(&database);
    for tool in ["list_visits", "list_places", "list_tags"] {
        check_every_sort(&agent, tool, 5);
    }
    let copies = pages(&agent, "list_places", json!({ "limit": 1, "place": "a" }));
    assert_each_once(&copies.concat(), 3, "equal rows");
    let tag = json!({ "kind": 3, "name": "a" });
    assert_eq!(agent.call("get_tags", tag.clone()).json(), tag);
}

#[test]
fn rows_whose_primary_key_is_null_have_pages() {
    let database = Database::new(
        Engine::Sqlite,
        "CREATE TABLE notes (id serial PRIMARY KEY, body text);
         INSERT INTO notes VALUES (NULL, 'a'), (NULL, 'a'), (7, 'b');
         CREATE TABLE lines (note integer, n integer, PRIMARY KEY (note, n));
         INSERT INTO lines VALUES (1, NULL), (1, NULL), (1, 1);
         CREATE TABLE tags (name text PRIMARY KEY);
         INSERT INTO tags VALUES (NULL), ('a'), ('b')",
    );
    let (_server, agent) = serve_imported(&database);
    for tool in ["list_notes", "list_lines", "list_tags"] {
        check_every_sort(&agent, tool, 3);
    }
    let tag = json!({ "name": "a" });
    assert_eq!(agent.call("get_tags", tag.clone()).json(), tag);
}

#[test]
fn nine_photographs_fit_an_agent_on_sqlite() {
    check_photographs(Engine::Sqlite);
}

#[test]
#[ignore = "needs the database servers"]
fn nine_photographs_fit_an_agent_on_a_server() {
    SERVER_ENGINES.into_iter().for_each(check_photographs);
}

#[test]
fn rows_without_a_primary_key_have_pages_on_sqlite() {
    check_tables_without_a_primary_key(Engine::Sqlite);
}

#[test]
#[ignore = "needs the database servers"]
fn rows_without_a_primary_key_have_pages_on_a_server() {
    for engine in SERVER_ENGINES {
        check_tables_without_a_primary_key(engine);
    }
}
