//! Tests the gateway's own client for MySQL's protocol.

use std::time::Duration;

use serde_json::json;

use super::ask;
use crate::support::{Client, Database, Engine, PrivateServer, Project, Relay, Server, eventually};

const ROUTES: &str = "
  GET /one: { public: true, params: { id: integer }, sql: { query: 'SELECT n FROM t WHERE n = :id', result: row } }
  GET /all: { public: true, sql: { query: SELECT n FROM t } }
  GET /set: { public: true, sql: { query: 'SELECT @who := 7 AS who', result: row } }
  GET /get: { public: true, sql: { query: 'SELECT @who AS who', result: row } }
  GET /delete: { public: true, sql: { query: CALL wipe(), result: row } }
  GET /unlock: { public: true, sql: { query: CALL unlock_and_wipe(), result: row } }
  GET /endless:
    public: true
    params: { id: integer }
    sql: { query: 'SELECT a.n FROM wide a, wide b, wide c, wide d WHERE a.n >= :id LIMIT 1000000000000', result: row }
  GET /dense: { public: true, sql: { query: \"SELECT 'qwertyuiopasdfghjklzxcvbnm1234567890WRYUIOP' AS n\", result: row } }
  GET /results: { public: true, sql: { query: CALL results(), result: rows } }
  POST /add: { public: true, sql: { query: INSERT INTO t VALUES (3) } }";

const SCRIPT: &str = "CREATE TABLE t (n INT); INSERT INTO t VALUES (1), (2);
CREATE VIEW wide AS SELECT a.n FROM t a, t b, t c, t d, t e, t f, t g, t h, t i;
DELIMITER //
CREATE PROCEDURE unlock_and_wipe() BEGIN SET TRANSACTION READ WRITE; DELETE FROM t; COMMIT; END //
CREATE PROCEDURE wipe() BEGIN COMMIT; DELETE FROM t; COMMIT; END //
CREATE PROCEDURE results() BEGIN SELECT 1 AS n; SELECT repeat('x', 100000); END //";

/// With one connection, each call follows the cleaning up after the one before it.
fn serve(database: &Database, address: &str) -> (Server, Client) {
    let map = database
        .map(ROUTES)
        .replace("'${DB}'", "'${DB}', connections: 1");
    let server = Project::new(&map).env("DB", address).serve();
    let client = server.anonymous();
    (server, client)
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn a_repeated_call_takes_a_fixed_number_of_round_trips() {
    let database = Database::new(Engine::Mysql, SCRIPT);
    let relay = Relay::new(database.port, Duration::ZERO);
    let (_server, client) = serve(&database, &(database.address_at(relay.port) + "?ssl=false"));
    let round_trips = |method, path| {
        let counts = [(); 12].map(|()| {
            assert_eq!(client.send(method, path, "").status, 200);
            relay.round_trips()
        });
        // The cleaning up after the first and the last of these ten calls may not be counted yet.
        (counts[11] - counts[1] + 5) / 10
    };
    // Prepare and execute, and after the response, reset and set up.
    assert_eq!(round_trips("GET", "/one?id=1"), 4);
    // Begin, prepare, execute and commit, and after the response, reset.
    assert_eq!(round_trips("POST", "/add"), 5);
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn a_session_that_is_set_up_ahead_keeps_nothing_of_the_last_call() {
    let database = Database::new(Engine::Mysql, SCRIPT);
    let (_server, client) = serve(&database, &database.address());
    assert_eq!(client.get("/set").json(), json!({ "who": 7 }));
    assert_eq!(client.get("/get").json(), json!({ "who": null }));
    assert_eq!(client.get("/one?id=1").status, 200);
    database.run("INSERT INTO t VALUES (9)");
    assert_eq!(client.get("/one?id=9").status, 200);
    assert_eq!(
        client.get("/all").json()["rows"].as_array().unwrap().len(),
        3
    );
    assert_eq!(client.post("/add", json!({})).status, 200);
    assert_eq!(database.count("t"), 4);
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn a_session_that_is_set_up_ahead_cannot_write() {
    let database = Database::new(Engine::Mysql, SCRIPT);
    let (_server, client) = serve(&database, &database.address());
    assert_eq!(client.get("/one?id=1").status, 200);
    client.get("/delete").fails(403, "READ_ONLY");
    assert_ne!(client.get("/unlock").status, 200);
    assert_eq!(database.count("t"), 2);
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn a_read_does_not_wait_for_all_the_rows_that_it_leaves_out() {
    let database = Database::new(Engine::Mysql, SCRIPT);
    let (_server, client) = serve(&database, &database.address());
    assert_eq!(client.get("/endless?id=2").json(), json!({ "n": 2 }));
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn a_statement_that_compression_makes_longer_arrives_whole() {
    let database = Database::new(Engine::Mysql, SCRIPT);
    let (_server, client) = serve(&database, &(database.address() + "?compression=fast"));
    assert_eq!(client.get("/dense").status, 200);
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn a_read_survives_the_closing_of_an_idle_connection() {
    let database = Database::new(Engine::Mysql, SCRIPT);
    let (_server, client) = serve(&database, &database.address());
    assert_eq!(client.get("/one?id=1").status, 200);
    let others = "information_schema.processlist WHERE db = database() AND id <> connection_id()";
    database.run(&format!(
        "KILL {}",
        database.run(&format!("SELECT max(id) FROM {others}"))
    ));
    eventually("the connection to close", || {
        (database.count(others) == 0).then_some(())
    });
    assert_eq!(client.get("/one?id=1").status, 200);
}

#[test]
#[ignore = "needs MySQL or MariaDB"]
fn a_procedure_gives_its_first_result_with_or_without_compression() {
    let database = Database::new(Engine::Mysql, SCRIPT);
    for options in ["", "?compression=fast", "?compression=9&ssl=false"] {
        let (_server, client) = serve(&database, &(database.address() + options));
        for _ in 0..2 {
            assert_eq!(
                client.get("/results").json()["rows"],
                json!([{ "n": 1 }]),
                "{options}"
            );
        }
    }
}

#[test]
#[ignore = "needs MySQL or MariaDB installed"]
fn an_argument_may_be_as_long_as_the_server_allows() {
    let (_private_server, database) =
        PrivateServer::new(Engine::Mysql, "SET GLOBAL max_allowed_packet = 20 << 20");
    let routes = "
  POST /length:
    public: true
    params: { a: string, b: string }
    sql: { query: 'SELECT length(:a) AS a, length(:b) AS b', result: row }";
    let map = database.map(routes) + "\nlimits: { max_body: 32MiB }";
    let server = Project::new(&map).env("DB", &database.address()).serve();
    let agent = server.anonymous();
    let response = agent.post("/length", json!({ "a": "x".repeat(17 << 20), "b": "" }));
    assert_eq!(response.json(), json!({ "a": 17 << 20, "b": 0 }));
}

/// MySQL needs the password itself at an account's first login, and only a proof of it later.
#[test]
#[ignore = "needs MySQL or MariaDB installed"]
fn an_account_signs_in_over_each_kind_of_connection() {
    let (private_server, database) = PrivateServer::new(Engine::Mysql, "");
    let socket = format!(
        "socket={}",
        private_server.folder.path("server/socket").display()
    );
    let encrypted_socket = format!("{socket}&sslmode=require");
    for (index, options) in [
        "sslmode=disable",
        "sslmode=require",
        &socket,
        &encrypted_socket,
    ]
    .iter()
    .enumerate()
    {
        database.run(&format!(
            "CREATE USER u{index} IDENTIFIED BY 'a long password, with a / and an @'; GRANT SELECT ON *.* TO u{index}"
        ));
        let log_in = |password| {
            let address = database
                .address()
                .replace("tester:secret", &format!("u{index}:{password}"));
            ask(
                Project::empty(),
                &database,
                &format!("{address}?{options}"),
                "SELECT 1 AS n",
            )
        };
        assert!(log_in("wrong").contains("SOURCE_UNAVAILABLE"), "{options}");
        assert_eq!(
            log_in("a long password, with a %2F and an %40"),
            r#"{"n":1}"#,
            "{options}"
        );
    }
}
