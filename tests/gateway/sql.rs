//! Tests `sql` routes on SQLite.

use std::fs;

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::support::{HEAD, NOTES, Project, serve_routes};

/// Returns the response of a reading route with this query, over a database made by `script`.
fn select(script: &str, query: &str) -> Value {
    let (_server, agent) = serve_routes(
        script,
        &format!(
            "\n  GET /q: {{ public: true, sql: {{ query: {} }} }}",
            json!(query)
        ),
    );
    agent.get("/q").json()
}

#[test]
fn every_kind_of_value_is_returned_exactly() {
    let script = r#"CREATE TABLE t (doc JSON, broken JSON, at DATETIME); INSERT INTO t VALUES ('{"a":[1]}', '{', '2026-01-01 12:00:00')"#;
    let query = "SELECT 9007199254740993 AS big, 9007199254740992 AS exact, 1.5 AS real, 1e999 AS infinite, x'1AFB' AS blob, \
                 NULL AS absent, 1 AS n, 2 AS n, 3 AS n_2, '[1]' AS text, doc, broken, at, json_array(1) AS built, \
                 coalesce((SELECT json_group_array(at) FROM t), '[]') AS nested, replace('a','a','b') AS r FROM t";
    let expected = json!({
        "big": "9007199254740993", "exact": 9007199254740992_i64, "real": 1.5, "infinite": "Infinity", "blob": "Gvs=",
        "absent": null, "n": 1, "n_3": 2, "n_2": 3, "text": "[1]", "doc": { "a": [1] }, "broken": "{",
        "at": "2026-01-01 12:00:00", "built": [1], "nested": ["2026-01-01 12:00:00"], "r": "b",
    });
    assert_eq!(select(script, query)["rows"], json!([expected]));
}

#[test]
fn a_zoneless_time_is_not_shifted_by_the_servers_zone() {
    let route = "routes:\n  GET /q: { public: true, sql: { query: SELECT at FROM t } }";
    let script = "CREATE TABLE t (at TIMESTAMP); INSERT INTO t VALUES ('2026-01-01 12:00:00')";
    let server = Project::new(&format!("{HEAD}{route}"))
        .with("data.sql", script)
        .env("TZ", "America/Chicago")
        .serve();
    assert_eq!(
        server.anonymous().get("/q").json()["rows"][0]["at"],
        "2026-01-01 12:00:00"
    );
}

#[test]
fn colons_in_strings_names_and_comments_are_not_parameters() {
    let query = "-- :a\nSELECT ':x?' AS \":y\", /* :z */ 'it''s :w; ё' AS [:v];";
    assert_eq!(
        select("", query)["rows"],
        json!([{ ":y": ":x?", ":v": "it's :w; ё" }])
    );
}

#[test]
fn rows_are_truncated_at_the_limit_with_a_warning() {
    let numbers = "/* c */ WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE :upto IS NULL OR i < :upto) SELECT i FROM n WHERE :upto IS NOT 0";
    let (_server, agent) = serve_routes(
        "",
        &format!(
            "
  GET /n: {{ <<: *tool, mcp: {{ code: n, description: N }}, params: {{ upto: integer }}, sql: {{ query: '{numbers}' }} }}
  GET /own: {{ <<: *tool, params: {{ upto: integer, limit: string }}, sql: {{ query: '{numbers}' }} }}"
        ),
    );
    assert_eq!(
        agent.get("/n?upto=0").text,
        r#"{"rows":[],"truncated":false}"#
    );
    let cases = [
        (json!({ "upto": 100 }), 100, false),
        (json!({ "upto": 101 }), 100, true),
        (json!({ "limit": 1000 }), 1000, true),
    ];
    for (arguments, rows, truncated) in cases {
        let response = agent.call("n", arguments);
        assert_eq!(response.json()["rows"].as_array().unwrap().len(), rows);
        assert_eq!(response.json()["truncated"].as_bool(), Some(truncated));
        assert_eq!(response.warning().is_some(), truncated);
    }
    for limit in ["0", "1001", "-1", "1.5", "all"] {
        agent
            .get(&format!("/n?limit={limit}"))
            .fails(400, "INVALID_ARGUMENT");
    }
    assert_eq!(
        agent.get("/own?limit=all").json()["rows"]
            .as_array()
            .unwrap()
            .len(),
        1000
    );
}

#[test]
fn arguments_are_bound_and_an_array_expands_only_in_a_list() {
    let (server, agent) = serve_routes(
        NOTES,
        "
  POST /find:
    <<: *tool
    read_only: true
    params: { text: string, ids: array }
    sql:
      result: row
      query: |
        SELECT count(*) AS n, :ids AS whole FROM notes
        WHERE (:text IS NULL OR text = :text) AND (:ids IS NULL OR id IN (:ids))
  POST /keep:
    <<: *tool
    params: { ids: array }
    sql: { query: 'DELETE FROM notes WHERE id NOT IN (:ids)' }",
    );
    let find = |arguments| agent.post("/find", arguments);
    assert_eq!(find(json!({})).json()["n"], 3);
    assert_eq!(find(json!({ "text": "x' OR '1'='1" })).json()["n"], 0);
    assert_eq!(
        find(json!({ "ids": [1, 3, "2) OR (1=1"] })).json(),
        json!({ "n": 2, "whole": "[1,3,\"2) OR (1=1\"]" })
    );
    assert_eq!(find(json!({ "ids": [] })).json()["n"], 0);
    assert_eq!(find(json!({ "ids": vec![1; 30_000] })).json()["n"], 1);
    find(json!({ "ids": vec![1; 40_000] })).fails(400, "INVALID_ARGUMENT");
    assert_eq!(
        agent.post("/keep", json!({})).json(),
        json!({ "affected": 0 })
    );
    assert_eq!(server.count("notes"), 3);
}

#[test]
fn the_database_itself_keeps_a_reading_route_from_writing() {
    let (server, agent) = serve_routes(
        NOTES,
        "
  GET /a: { public: true, sql: { query: DELETE FROM notes RETURNING id } }
  GET /b: { public: true, sql: { query: 'WITH d AS (SELECT 1) UPDATE notes SET text = id' } }
  GET /c: { public: true, sql: { query: [CREATE TEMP TABLE t (x), SELECT 1] } }
  GET /d: { public: true, sql: { query: 'WITH d AS (DELETE FROM notes RETURNING *) SELECT * FROM d' } }
  POST /e: { public: true, read_only: true, sql: { query: DROP TABLE notes } }",
    );
    for response in [
        agent.get("/a"),
        agent.get("/b"),
        agent.get("/c"),
        agent.post("/e", json!({})),
    ] {
        response.fails(403, "READ_ONLY");
    }
    agent.get("/d").fails(500, "INTERNAL");
    assert_eq!(
        server.count("notes WHERE text IN ('one', 'two', 'three')"),
        3
    );
}

#[test]
fn a_failed_write_leaves_nothing_behind() {
    let script = format!(
        "{NOTES} CREATE TABLE now (note REFERENCES notes); CREATE TABLE later (note REFERENCES notes DEFERRABLE INITIALLY DEFERRED);"
    );
    let (server, agent) = serve_routes(
        &script,
        r#"
  x-add: &add INSERT INTO notes (text) VALUES ('new')
  POST /foreign: { <<: *tool, sql: { query: [*add, INSERT INTO now VALUES (99)] } }
  POST /deferred: { <<: *tool, sql: { query: [*add, INSERT INTO later VALUES (99) RETURNING note] } }
  POST /unique: { <<: *tool, sql: { query: "INSERT INTO notes (text) VALUES ('new'); UPDATE OR FAIL notes SET text = 'same'" } }
  POST /must: { <<: *tool, sql: { query: [*add, { query: DELETE FROM notes WHERE id = 99, must_affect: true }] } }
  POST /many: { <<: *tool, sql: { query: DELETE FROM notes RETURNING id, result: row, max_affected: 2 } }
  POST /sum: { <<: *tool, sql: { query: [*add, DELETE FROM notes WHERE id = 1], max_affected: 1 } }
  POST /no-row: { <<: *tool, sql: { query: [*add, SELECT 1 WHERE 0], result: row } }
  POST /template: { <<: *tool, sql: { query: *add }, respond: { text: '{{ result.typo }}' } }
  POST /large: { <<: *tool, sql: { query: *add }, limits: { max_response: 5 } }
  POST /good: { <<: *tool, sql: { query: [*add, UPDATE notes SET text = text || '!'], max_affected: 5 } }"#,
    );
    let failures = [
        ("/foreign", 409, "CONFLICT"),
        ("/deferred", 409, "CONFLICT"),
        ("/unique", 409, "CONFLICT"),
        ("/must", 404, "NOT_FOUND"),
        ("/many", 409, "CONFLICT"),
        ("/sum", 409, "CONFLICT"),
        ("/no-row", 404, "NOT_FOUND"),
        ("/template", 500, "INTERNAL"),
        ("/large", 413, "TOO_LARGE"),
    ];
    for (path, status, code) in failures {
        agent.post(path, json!({})).fails(status, code);
        assert_eq!(server.count("notes"), 3, "{path}");
        assert_eq!(server.count("notes WHERE text = 'one'"), 1, "{path}");
    }
    assert_eq!(
        agent.post("/good", json!({})).json(),
        json!({ "affected": 4 })
    );
    assert_eq!(server.count("notes WHERE text LIKE '%!'"), 4);
}

#[test]
fn concurrent_writers_and_readers_lose_nothing() {
    let (server, agent) = serve_routes(
        NOTES,
        "
  POST /notes: { <<: *tool, sql: { query: [SELECT count(*) FROM notes, 'INSERT INTO notes (text) VALUES (random())'] } }
  GET /notes: { <<: *tool, sql: { query: SELECT count(*) FROM notes } }",
    );
    std::thread::scope(|threads| {
        for method in ["POST", "GET"].repeat(4) {
            threads.spawn(|| {
                for _ in 0..25 {
                    assert_eq!(agent.send(method, "/notes", "").status, 200);
                }
            });
        }
    });
    assert_eq!(server.count("notes"), 103);
}

#[test]
fn a_broken_statement_is_explained_only_in_the_log() {
    let (server, agent) = serve_routes(
        NOTES,
        "\n  GET /q: { public: true, sql: { query: 'SELECT \"typo\" FROM notes' } }",
    );
    let response = agent.get("/q");
    response.fails(500, "INTERNAL");
    assert!(!response.text.contains("typo"));
    server.wait_for_log("warning[sql-rejected]");
    assert!(
        server
            .wait_for_log("outcome=INTERNAL")
            .contains("no such column")
    );
}

#[test]
fn a_missing_database_fails_only_its_routes_until_it_exists() {
    let server = Project::new(
        "
version: 1
sources:
  here: { sqlite: data.db, init: data.sql }
  away: { sqlite: away.db }
routes:
  GET /here: { public: true, sql: { source: here, query: SELECT count(*) AS n FROM notes, result: row } }
  GET /away: { public: true, sql: { source: away, query: SELECT count(*) AS n FROM notes, result: row } }
  POST /away: { public: true, sql: { source: away, query: DELETE FROM notes WHERE id = 1 } }",
    )
    .with("data.sql", NOTES)
    .serve();
    let client = server.anonymous();
    assert_eq!(client.get("/here").json()["n"], 3);
    assert_eq!(
        client.get("/away").fails(503, "SOURCE_UNAVAILABLE"),
        "The source `away` is unavailable."
    );
    client
        .post("/away", json!({}))
        .fails(503, "SOURCE_UNAVAILABLE");
    assert!(!server.path("away.db").exists());

    // The second round replaces a file that the gateway has open.
    for _ in 0..2 {
        fs::copy(server.path("data.db"), server.path("next.db")).unwrap();
        fs::rename(server.path("next.db"), server.path("away.db")).unwrap();
        assert_eq!(client.get("/away").json()["n"], 3);
        assert_eq!(client.post("/away", json!({})).json()["affected"], 1);
        assert_eq!(client.get("/away").json()["n"], 2);
    }
}

#[test]
fn init_creates_the_database_atomically_and_only_once() {
    let (server, agent) = serve_routes(
        &format!("{NOTES} OOPS;"),
        "\n  GET /q: { public: true, sql: { query: SELECT * FROM notes } }",
    );
    agent.get("/q").fails(503, "SOURCE_UNAVAILABLE");
    server.wait_for_log("`init` failed");
    assert!(!server.path("data.db").exists());
    server.reload(|project| project.write("data.sql", NOTES));
    server.reload(|project| project.write("data.sql", "DELETE FROM notes"));
    assert_eq!(
        agent.get("/q?limit=1").json()["rows"],
        json!([{ "id": 1, "text": "one" }])
    );
    server
        .database()
        .execute_batch("ALTER TABLE notes ADD done DEFAULT 0")
        .unwrap();
    assert_eq!(
        agent.get("/q?limit=1").json()["rows"],
        json!([{ "id": 1, "text": "one", "done": 0 }])
    );
}

#[test]
fn a_triggers_own_writes_count_only_for_a_view() {
    let script = format!(
        "{NOTES} CREATE TABLE audit (id); CREATE VIEW shown AS SELECT * FROM notes;
        CREATE TRIGGER veto BEFORE UPDATE ON notes BEGIN INSERT INTO audit VALUES (1); SELECT RAISE(IGNORE); END;
        CREATE TRIGGER pass INSTEAD OF DELETE ON shown BEGIN DELETE FROM notes WHERE id = old.id; END;"
    );
    let (_server, agent) = serve_routes(
        &script,
        "
  POST /vetoed: { <<: *tool, sql: { query: UPDATE notes SET text = 'x' WHERE id = 1, must_affect: true } }
  POST /view: { <<: *tool, sql: { query: DELETE FROM main.Shown WHERE id = 1, must_affect: true } }",
    );
    agent.post("/vetoed", json!({})).fails(404, "NOT_FOUND");
    assert_eq!(
        agent.post("/view", json!({})).json(),
        json!({ "affected": 1 })
    );
}

#[test]
fn a_post_takes_its_limit_in_the_body_or_the_query_string() {
    let route = "\n  POST /q: { <<: *tool, read_only: true, sql: { query: SELECT id FROM notes } }";
    let (_server, agent) = serve_routes(NOTES, route);
    for response in [
        agent.post("/q", json!({ "limit": 1 })),
        agent.post("/q?limit=1", json!({})),
    ] {
        assert_eq!(
            response.json(),
            json!({ "rows": [{ "id": 1 }], "truncated": true })
        );
    }
}

#[test]
fn a_malformed_full_text_search_is_an_argument_error() {
    let (_server, agent) = serve_routes(
        "CREATE VIRTUAL TABLE notes USING fts5(text); INSERT INTO notes VALUES ('green tea')",
        "\n  GET /find: { <<: *tool, params: { q: string }, sql: { query: 'SELECT text FROM notes WHERE notes MATCH :q' } }",
    );
    assert_eq!(
        agent.get("/find?q=tea").json()["rows"],
        json!([{ "text": "green tea" }])
    );
    assert!(
        agent
            .get("/find?q=tea+AND")
            .fails(400, "INVALID_ARGUMENT")
            .contains("syntax error")
    );
    agent.get("/find?q=%22tea").fails(400, "INVALID_ARGUMENT");
}

#[test]
fn a_concurrent_read_sees_every_earlier_write() {
    for mode in ["DELETE", "WAL"] {
        let (server, agent) = serve_routes(
            &format!("PRAGMA journal_mode = {mode}; CREATE TABLE counter AS SELECT 0 AS n"),
            "
  GET /n: { <<: *tool, sql: { query: SELECT n FROM counter, result: row } }
  GET /bad: { <<: *tool, sql: { query: [SELECT 1, 'SELECT abs(-9223372036854775808) FROM counter'] } }",
        );
        let written = AtomicU64::new(0);
        let outsider = server.database();
        std::thread::scope(|threads| {
            let read = || {
                while let minimum @ ..100 = written.load(SeqCst) {
                    assert!(agent.get("/n").json()["n"].as_u64().unwrap() >= minimum);
                    assert_eq!(agent.get("/bad").status, 500);
                }
            };
            for _ in 0..8 {
                threads.spawn(read);
            }
            let write = |n| {
                outsider
                    .execute("UPDATE counter SET n = n + 1", [])
                    .map(|_| written.store(n, SeqCst))
            };
            let outcome = (1..=100).try_for_each(write);
            written.store(100, SeqCst);
            outcome.unwrap();
        });
    }
}
