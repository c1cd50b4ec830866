//! Tests that MySQL and MariaDB match no row by reading a part of a text as a number or a time.

use serde_json::json;

use crate::support::{Client, Database, Engine, Server};

const TABLE: &str = "
CREATE TABLE t (id INT PRIMARY KEY, price DECIMAL(5,2), weight DOUBLE, code VARCHAR(20), at DATETIME);
INSERT INTO t VALUES (0, 0, 0, 'чай', '2026-01-01 12:00:00'), (1, 1, 1, '7-eleven', '2026-01-01 09:00:00')";

const ROUTES: &str = "
  x-text: &text { public: true, params: { s: string } }
  x-read: &read { <<: *text, read_only: true }
  POST /id: { <<: *read, sql: { query: 'SELECT id FROM t WHERE id = :s' } }
  POST /row: { <<: *read, sql: { query: 'SELECT id FROM t WHERE id >= :s LIMIT 5', result: row } }
  POST /price: { <<: *read, sql: { query: 'SELECT id FROM t WHERE price = :s' } }
  POST /weight: { <<: *read, sql: { query: 'SELECT id FROM t WHERE weight = :s' } }
  POST /since: { <<: *read, sql: { query: 'SELECT id FROM t WHERE at >= :s' } }
  POST /search: { <<: *read, sql: { query: 'SELECT id FROM t WHERE id = :s OR weight = :s OR code = :s' } }
  POST /filter: { <<: *read, sql: { query: \"SELECT id FROM t WHERE :s IN ('', 'all') OR id = :s\" } }
  POST /reversed: { <<: *read, sql: { query: 'SELECT id FROM t WHERE :s = id OR :s = code' } }
  POST /others: { <<: *read, sql: { query: 'SELECT id FROM t WHERE NOT (id = :s OR weight = :s OR code = :s)' } }
  POST /natural: { <<: *read, sql: { query: 'SELECT id FROM t WHERE code = :s ORDER BY code + 0' } }
  POST /lower: { <<: *read, sql: { query: 'SELECT id FROM t WHERE id = lower(:s)' } }
  POST /left: { <<: *read, sql: { query: 'SELECT id FROM t WHERE id = left(:s, 6)' } }
  POST /delete-lower: { <<: *text, sql: { query: 'DELETE FROM t WHERE id = lower(trim(:s))' } }
  POST /delete-part: { <<: *text, sql: { query: 'DELETE FROM t WHERE id = substring(:s, 2)' } }
  POST /delete-padded: { <<: *text, sql: { query: \"DELETE FROM t WHERE id = concat('0', :s)\" } }
  POST /delete-kind: { <<: *text, sql: { query: 'DELETE IGNORE FROM kinds WHERE kind = lower(:s) AND code + 0 = 7' } }
  POST /drop-priced:
    public: true
    params: { n: integer }
    sql: { query: 'DELETE FROM t WHERE code = :n AND CAST(price AS DECIMAL) >= 0' }
  POST /offset:
    public: true
    read_only: true
    params: { n: integer }
    sql: { query: 'SELECT id FROM t WHERE code = 7 AND id >= :n LIMIT 5 OFFSET :n' }
  POST /delete: { <<: *text, sql: { query: 'DELETE FROM t WHERE id = :s' } }
  POST /copy: { <<: *text, sql: { query: 'INSERT INTO t (id) SELECT id + 5 FROM t WHERE id = :s' } }
  POST /purge: { <<: *text, sql: { query: 'DELETE FROM t WHERE at >= :s' } }
  POST /move: { <<: *text, sql: { query: 'UPDATE t SET at = :s WHERE id = 0' } }
  POST /list: { public: true, params: { s: array }, sql: { query: 'DELETE FROM t WHERE id IN (:s)' } }
  POST /code: { public: true, params: { n: integer }, read_only: true, sql: { query: 'SELECT id FROM t WHERE code = :n' } }
  POST /drop: { public: true, params: { n: integer }, sql: { query: 'DELETE FROM t WHERE code = :n' } }
  POST /sorted:
    public: true
    read_only: true
    params: { s: string, n: integer }
    sql: { query: 'SELECT id FROM t WHERE code <> :s AND id >= :n ORDER BY code + 0, CAST(code AS UNSIGNED)' }";

fn serve() -> (Database, Server, Client) {
    let database = Database::new(Engine::Mysql, TABLE);
    let (server, agent) = database.serve(ROUTES);
    (database, server, agent)
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn a_key_is_guarded_when_no_row_has_the_key_zero() {
    let (database, _server, agent) = serve();
    database.run("DELETE FROM t WHERE id = 0");
    for path in ["/id", "/lower", "/left", "/delete-padded"] {
        let response = agent.post(path, json!({ "s": "1f3a" }));
        assert_eq!(response.status, 400, "{path}: {response:?}");
    }
    assert_eq!(
        agent.post("/delete-padded", json!({ "s": "1-2" })).status,
        400
    );
    assert_eq!(database.count("t"), 1);
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn a_write_may_convert_a_column_whose_text_contains_its_argument() {
    let (database, _server, agent) = serve();
    database.run(
        "CREATE TABLE kinds (kind TEXT, code TEXT); INSERT INTO kinds VALUES ('en', '7-eleven')",
    );
    let response = agent.post("/delete-kind", json!({ "s": "en" }));
    assert_eq!(response.json()["affected"], 1);
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn text_that_is_no_number_matches_no_number() {
    let (database, _server, agent) = serve();
    let long = format!("1{}", "я".repeat(200));
    for text in [
        "1f3a-uuid",
        "abc",
        "",
        " 1x",
        "1'",
        "1🍵",
        "1\0",
        "1\nя",
        "1\\x31",
        "1\u{85}",
        "чай",
        &long,
    ] {
        for path in ["/id", "/row", "/price", "/weight", "/delete", "/copy"] {
            let response = agent.post(path, json!({ "s": text }));
            assert_eq!(response.status, 400, "{path} {text:?}: {response:?}");
        }
        agent
            .post("/list", json!({ "s": [5, text] }))
            .fails(400, "INVALID_ARGUMENT");
    }
    assert_eq!(database.rows("SELECT id FROM t"), ["0", "1"]);
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn text_that_went_through_a_function_matches_no_number() {
    let (database, _server, agent) = serve();
    for path in ["/lower", "/left", "/delete-lower", "/delete-part"] {
        agent
            .post(path, json!({ "s": " 1F3A " }))
            .fails(400, "INVALID_ARGUMENT");
    }
    assert_eq!(database.count("t"), 2);
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn a_search_of_numbers_and_texts_at_once_finds_only_what_is_equal() {
    let (_database, _server, agent) = serve();
    for (path, text, ids) in [
        ("/search", "7-eleven", json!([{ "id": 1 }])),
        ("/search", "1", json!([{ "id": 1 }])),
        ("/search", "1f3a", json!([])),
        ("/search", "", json!([])),
        ("/reversed", "7-eleven", json!([{ "id": 1 }])),
        ("/others", "7-eleven", json!([{ "id": 0 }])),
        ("/filter", "", json!([{ "id": 0 }, { "id": 1 }])),
        ("/filter", "all", json!([{ "id": 0 }, { "id": 1 }])),
        ("/filter", "1f3a", json!([])),
    ] {
        let response = agent.post(path, json!({ "s": text })).json();
        assert_eq!(response["rows"], ids, "{path} {text:?}: {response}");
    }
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn the_refusal_names_the_argument() {
    let (_database, _server, agent) = serve();
    assert_eq!(
        agent
            .post("/id", json!({ "s": "1f3a" }))
            .fails(400, "INVALID_ARGUMENT"),
        "Invalid arguments: `s` is refused by the database: it is not a number."
    );
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn a_number_matches_no_text_that_only_starts_like_it() {
    let (database, _server, agent) = serve();
    for (path, number) in [
        ("/code", 0),
        ("/code", 7),
        ("/drop", 0),
        ("/drop", 7),
        ("/drop-priced", 7),
    ] {
        agent
            .post(path, json!({ "n": number }))
            .fails(400, "INVALID_ARGUMENT");
    }
    assert_eq!(database.count("t"), 2);
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn text_that_is_no_time_deletes_nothing() {
    let (database, _server, agent) = serve();
    for text in ["yesterday", ""] {
        agent
            .post("/purge", json!({ "s": text }))
            .fails(400, "INVALID_ARGUMENT");
    }
    assert_eq!(database.count("t"), 2);
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn conversions_that_lose_nothing_of_an_argument_are_allowed() {
    let (_database, _server, agent) = serve();
    for (path, arguments, ids) in [
        ("/id", json!({ "s": "1" }), json!([{ "id": 1 }])),
        ("/natural", json!({ "s": "7-eleven" }), json!([{ "id": 1 }])),
        ("/offset", json!({ "n": 0 }), json!([{ "id": 1 }])),
        ("/price", json!({ "s": "1.00" }), json!([{ "id": 1 }])),
        (
            "/since",
            json!({ "s": "2026-01-01T12:00:00Z" }),
            json!([{ "id": 0 }]),
        ),
        (
            "/sorted",
            json!({ "s": "кофе", "n": 0 }),
            json!([{ "id": 0 }, { "id": 1 }]),
        ),
    ] {
        assert_eq!(agent.post(path, arguments).json()["rows"], ids, "{path}");
    }
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn a_time_with_an_offset_is_converted_by_mysql_and_refused_by_mariadb() {
    let (database, _server, agent) = serve();
    let statuses = ["/move", "/since"].map(|path| {
        agent
            .post(path, json!({ "s": "2026-01-01T12:00:00+03:00" }))
            .status
    });
    let stored = database.run("SELECT convert_tz(at, @@time_zone, '+00:00') FROM t WHERE id = 0");
    if database.is_mariadb() {
        assert_eq!(statuses, [400, 400]);
    } else {
        assert_eq!((statuses, &*stored), ([200, 200], "2026-01-01 09:00:00"));
    }
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn a_time_that_ends_in_z_is_not_stored() {
    let (_database, _server, agent) = serve();
    agent
        .post("/move", json!({ "s": "2026-01-01T12:00:00Z" }))
        .fails(400, "INVALID_ARGUMENT");
}
