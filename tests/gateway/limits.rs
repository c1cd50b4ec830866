//! Tests timeouts and the size limits of requests and responses.

use serde_json::json;

use crate::support::{Client, HEAD, NOTES, Project, Server, eventually, status_of};

const ROUTES: &str = "
limits: { max_body: 1KiB, max_response: 2 kB }
x-endless: &endless WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i <> :upto) SELECT count(*) AS n FROM n
routes:
  GET /count: { <<: *tool, limits: { timeout: 300ms }, params: &upto { upto: { type: integer, default: 0 } }, sql: { query: *endless } }
  POST /slow: { <<: *tool, limits: { timeout: 300ms }, params: *upto, sql: { query: [DELETE FROM notes, *endless] } }
  POST /forever: { <<: *tool, limits: { timeout: 1h }, params: *upto, sql: { query: [DELETE FROM notes, *endless] } }
  POST /add: { <<: *tool, params: { text: string }, sql: { query: 'INSERT INTO notes (text) VALUES (:text)' } }
  GET /notes: { <<: *tool, limits: { timeout: 300ms }, sql: { query: SELECT * FROM notes } }
  GET /blob: { <<: *tool, params: { n: integer }, sql: { query: 'SELECT zeroblob(:n) AS b' } }
  GET /flood: { <<: *tool, respond: { text: '{% for a in range(9999) %}{% for b in range(9999) %}x{% endfor %}{% endfor %}' } }
  GET /spin: { <<: *tool, respond: { text: '{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}' } }
  POST /small: { <<: *tool, mcp: { code: small, description: S }, params: &any { x: {} }, respond: { text: ok } }
  POST /big: { <<: *tool, mcp: { code: big, description: B }, params: *any, limits: { max_body: 1MiB }, respond: { text: ok } }
";

fn serve() -> (Server, Client) {
    let users = "users:\n  strict: { token: strict, limits: { max_body: 100 } }\n  loose: { token: loose, limits: { max_body: 8MiB } }";
    let server = Project::new(&(HEAD.replace("users:", users) + ROUTES))
        .with("data.sql", NOTES)
        .serve();
    let agent = server.bearer("agent");
    (server, agent)
}

#[test]
fn a_timeout_stops_the_statement_and_rolls_back_its_writes() {
    let (server, agent) = serve();
    // Quick calls come first, so that the endless call starts on the worker's own thread.
    for _ in 0..5 {
        assert_eq!(agent.get("/count?upto=1").status, 200);
    }
    agent.get("/count").fails(504, "TIMEOUT");
    assert_eq!(
        agent.get("/count?upto=10000").json()["rows"][0]["n"],
        10_000
    );
    agent.post("/slow", json!({})).fails(504, "TIMEOUT");
    assert_eq!(agent.post("/add", json!({ "text": "next" })).status, 200);
    assert_eq!(server.count("notes"), 4);
}

#[test]
fn a_disconnect_stops_the_statement_and_rolls_back_its_writes() {
    let (server, agent) = serve();
    let stream = server.begin_request("agent", "POST /forever", "", "");
    eventually("the write to begin", || {
        server.path("data.db-journal").exists().then_some(())
    });
    drop(stream);
    assert_eq!(agent.post("/add", json!({ "text": "next" })).status, 200);
    assert_eq!(server.count("notes"), 4);
    server.wait_for_log("route=\"POST /forever\" outcome=ABANDONED");
}

#[test]
fn a_locked_database_is_waited_for_within_the_timeout() {
    let (server, agent) = serve();
    let lock_holder = server.database();
    lock_holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    std::thread::scope(|threads| {
        let waiting = threads.spawn(|| agent.post("/add", json!({ "text": "patient" })).status);
        agent.get("/notes").fails(504, "TIMEOUT");
        lock_holder.execute_batch("COMMIT").unwrap();
        assert_eq!(waiting.join().unwrap(), 200);
    });
}

#[test]
fn the_stricter_of_a_routes_and_a_users_body_limit_applies() {
    let (server, agent) = serve();
    let body = |size| json!({ "x": "x".repeat(size) });
    let statuses = |token, size| {
        ["/small", "/big"].map(|path| server.bearer(token).post(path, body(size)).status)
    };
    assert_eq!(statuses("agent", 1016), [200, 200]);
    assert_eq!(statuses("agent", 1017), [413, 200]);
    assert_eq!(statuses("strict", 200), [413, 413]);
    assert_eq!(statuses("loose", 2000), [200, 200]);
    agent.call("small", body(2000)).fails_with("TOO_LARGE");
    assert_eq!(agent.call("big", body(2000)).text(), "ok");
}

#[test]
fn a_body_is_refused_without_waiting_for_its_end() {
    let (server, _) = serve();
    let status =
        |request, header, body| status_of(&server.begin_request("agent", request, header, body));
    assert_eq!(status("POST /mcp", "Content-Length: 50000000\r\n", ""), 413);
    let chunk = format!("800\r\n{}\r\n", "x".repeat(0x800));
    assert_eq!(
        status("POST /small", "Transfer-Encoding: chunked\r\n", &chunk),
        413
    );
    assert_eq!(status("POST /slow", "Content-Length: 10\r\n", "{"), 504);
}

#[test]
fn a_response_over_its_limit_is_refused() {
    let (_server, agent) = serve();
    assert_eq!(agent.get("/blob?n=1000").status, 200);
    for path in ["/blob?n=1900", "/blob?n=900000000", "/flood"] {
        agent.get(path).fails(413, "TOO_LARGE");
    }
}

#[test]
fn a_looping_template_is_stopped() {
    let (_server, agent) = serve();
    agent.get("/spin").fails(500, "INTERNAL");
}

#[test]
fn deeply_nested_json_is_refused() {
    let (_server, agent) = serve();
    let deep = format!("{{\"x\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    agent
        .send("POST", "/big", &deep)
        .fails(400, "INVALID_ARGUMENT");
    let call = format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"big","arguments":{deep}}}}}"#
    );
    assert_eq!(
        agent.send("POST", "/mcp", call).json()["result"]["isError"],
        true
    );
}
