//! Tests that a database server ends the transaction of a silent gateway, and no other.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use serde_json::json;

use crate::support::{Database, Engine, Project, SERVER_ENGINES, Server, signal, status_of};

const TABLE: &str = "CREATE TABLE stock (n int); INSERT INTO stock VALUES (0);";

/// Returns the caller's connection and the service's, while the call waits with its row locked.
fn begin_call(database: &Database, timeout: &str) -> (Server, TcpStream, TcpStream) {
    let service = TcpListener::bind("127.0.0.1:0").unwrap();
    let map = format!(
        "
version: 1
users: {{ agent: {{ token: agent }} }}
sources:
  db: {{ {}: '${{DB}}' }}
  up: {{ http: 'http://{}' }}
routes:
  POST /take:
    groups: [AUTHENTICATED]
    limits: {{ timeout: {timeout} }}
    steps:
      - sql: {{ source: db, query: UPDATE stock SET n = n + 1 }}
      - http: {{ source: up, method: GET, path: /check }}",
        database.engine.key(),
        service.local_addr().unwrap()
    );
    let server = Project::new(&map).env("DB", &database.address()).serve();
    let caller = server.begin_request("agent", "POST /take", "Content-Length: 0\r\n", "");
    (server, caller, service.accept().unwrap().0)
}

#[test]
#[ignore = "needs PostgreSQL and MariaDB"]
fn the_lock_of_a_paused_gateway_ends_after_the_deadline() {
    for engine in SERVER_ENGINES {
        let database = Database::new(engine, TABLE);
        let (server, _caller, _service) = begin_call(&database, "2s");
        signal(&server.process, "-STOP");
        let patience = match engine {
            Engine::Postgres => "SET lock_timeout = '20s'",
            _ => "SET innodb_lock_wait_timeout = 20",
        };
        database.run(&format!("{patience}; UPDATE stock SET n = n + 10"));
        assert_eq!(database.rows("SELECT n FROM stock"), ["10"], "{engine:?}");
    }
}

#[test]
#[ignore = "needs PostgreSQL and MariaDB"]
fn a_call_that_waits_long_between_its_steps_still_commits() {
    for engine in SERVER_ENGINES {
        let database = Database::new(engine, TABLE);
        let (_server, caller, mut service) = begin_call(&database, "30s");
        std::thread::sleep(Duration::from_millis(3200));
        let answer = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}";
        service.write_all(answer).unwrap();
        assert_eq!(status_of(&caller), 200, "{engine:?}");
        assert_eq!(database.rows("SELECT n FROM stock"), ["1"], "{engine:?}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_shorter_timeout_of_the_database_is_kept() {
    let database = Database::new(Engine::Postgres, TABLE);
    let name = &database.name;
    database.run(&format!(
        "ALTER DATABASE {name} SET statement_timeout = '7s'"
    ));
    let (_server, agent) = database.serve(
        "
  POST /limit: { <<: *tool, sql: { result: row, query: \"UPDATE stock SET n = 1 RETURNING current_setting('statement_timeout') AS t\" } }",
    );
    assert_eq!(agent.post("/limit", json!({})).json(), json!({ "t": "7s" }));
}

#[test]
#[ignore = "needs MariaDB"]
fn an_idle_connection_does_not_keep_the_timeout_of_its_last_call() {
    let database = Database::new(Engine::Mysql, TABLE);
    let map = database.map(
        "
  POST /write: { <<: *tool, sql: { query: UPDATE stock SET n = 1 } }
  GET /kept: { <<: *tool, sql: { result: row, query: 'SELECT @@wait_timeout = @@global.wait_timeout AS reset' } }",
    );
    let map = map.replace("'${DB}'", "'${DB}', connections: 1");
    let server = Project::new(&map).env("DB", &database.address()).serve();
    let agent = server.bearer("agent");
    assert_eq!(agent.post("/write", json!({})).status, 200);
    assert_eq!(agent.get("/kept").json(), json!({ "reset": 1 }));
}
