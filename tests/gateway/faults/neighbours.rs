//! Tests that one greedy caller does not block the other callers.

use serde_json::json;

use super::{ENDLESS, LOOP, assert_withstands};
use crate::support::{
    Database, Engine, HEAD, Mock, NOTES, Project, SERVER_ENGINES, Server, eventually, respond,
};

const POLITE: &str = "users:\n  polite: { token: polite }";
const NOTE_ROUTES: &str = "
  GET /notes: { <<: *tool, sql: { query: [SELECT 1 FROM notes, SELECT * FROM notes] } }
  POST /notes: { <<: *tool, params: { id: integer }, sql: { query: 'INSERT INTO notes VALUES (:id, :id)' } }";

/// `agent` sends more endless requests than the gateway accepts. Checks that `polite` is still
/// served.
fn check_beside_a_greedy_caller(server: &Server, request: &str, also: impl Fn(u32) + Sync) {
    rlimit::increase_nofile_limit(20_000).unwrap();
    let _greedy: Vec<_> = (0..300)
        .map(|_| server.begin_request("agent", request, "", ""))
        .collect();
    eventually("the greedy caller to be refused", || {
        server.log().contains("outcome=OVERLOADED").then_some(())
    });
    assert_withstands(server, || {
        let polite = server.bearer("polite");
        for id in 10..15 {
            assert_eq!(polite.post("/notes", json!({ "id": id })).status, 200);
            assert_eq!(polite.get("/notes").status, 200);
            also(id);
        }
    });
}

fn check_sharing_a_database(engine: Engine, script: &str, slow: &str) {
    let database = Database::new(engine, script);
    let routes = format!(
        "{NOTE_ROUTES}\n  GET /slow: {{ <<: *tool, limits: {{ timeout: 1h }}, sql: {{ query: '{slow}' }} }}"
    );
    let server = Project::new(&database.map(&routes).replace("users:", POLITE))
        .env("DB", &database.address())
        .serve();
    check_beside_a_greedy_caller(&server, "GET /slow", |_| {});
}

#[test]
fn a_greedy_caller_leaves_a_database_to_the_others() {
    let script = format!("PRAGMA journal_mode = WAL; {NOTES}");
    check_sharing_a_database(
        Engine::Sqlite,
        &script,
        &format!("{ENDLESS} SELECT count(*) FROM notes, n"),
    );
}

#[test]
#[ignore = "needs the database servers that .ci/run starts"]
fn a_greedy_caller_leaves_a_servers_connections_to_the_others() {
    for (engine, slow) in SERVER_ENGINES
        .into_iter()
        .zip(["SELECT pg_sleep(40)", "SELECT SLEEP(40)"])
    {
        check_sharing_a_database(engine, "CREATE TABLE notes (id INTEGER, text TEXT)", slow);
    }
}

#[test]
fn a_greedy_caller_of_a_slow_service_blocks_no_other_call() {
    let mock = Mock::new(|request, socket| match request.target.as_str() {
        "/hangs" => socket.read_exact(&mut [0]),
        _ => respond(socket, 200, "", "prompt"),
    });
    let sources = format!("sources:\n  api: {{ http: 'http://{}' }}", mock.address);
    let head = HEAD.replace("users:", POLITE).replace("sources:", &sources);
    let map = format!(
        "{head}routes:{NOTE_ROUTES}\n  GET /api/{{what}}: {{ <<: *tool, http: {{ path: '/{{what}}' }} }}"
    );
    let server = Project::new(&map).with("data.sql", NOTES).serve();
    check_beside_a_greedy_caller(&server, "GET /api/hangs", |_| {
        assert_eq!(server.bearer("polite").get("/api/other").text, "prompt");
        assert_eq!(server.bearer("agent").get("/notes").status, 200);
    });
}

#[test]
fn looping_templates_block_no_worker_and_no_write() {
    let long = "sql: { query: DELETE FROM notes }, respond: { text: '{% for i in range(30000) %}{% endfor %}done' }";
    let routes = format!(
        "{NOTE_ROUTES}\n  GET /loop: {{ <<: *tool, limits: {{ timeout: 1h }}, respond: {{ text: '{LOOP}' }} }}\n  POST /long: {{ <<: *tool, {long} }}"
    );
    let project = Project::new(&format!(
        "{}routes:{routes}",
        HEAD.replace("users:", POLITE)
    ))
    .with("data.sql", NOTES);
    let server = Server::start(project, &["--workers", "1"]);
    check_beside_a_greedy_caller(&server, "GET /loop", |_| {
        assert_eq!(server.bearer("agent").post("/long", json!({})).text, "done");
    });
}
