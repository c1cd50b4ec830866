//! Tests queries and templates that are huge or never end.

use serde_json::json;

use super::{ENDLESS, LOOP, assert_within_limits, assert_withstands, is_busy, wait_until_idle};
use crate::support::{Database, Engine, NOTES, SERVER_ENGINES, eventually, serve_routes};

const OVER_A_MILLION: &str = "
  GET /all: { <<: *tool, sql: { query: SELECT * FROM big } }
  GET /sorted: { <<: *tool, sql: { query: 'SELECT * FROM big ORDER BY id % 1000 DESC, filler, id DESC' } }
  GET /last: { <<: *tool, sql: { query: ['SELECT * FROM big', 'SELECT count(*) AS n FROM big'], result: row } }";

fn check_reading_a_million_rows(engine: Engine, numbers: &str) {
    let filler = "x".repeat(120);
    let database = Database::new(
        engine,
        &format!("CREATE TABLE big AS SELECT i AS id, '{filler}' AS filler FROM {numbers}"),
    );
    let (server, agent) = database.serve(OVER_A_MILLION);
    assert_within_limits(&server, || {
        assert_eq!(agent.get("/all?limit=1000").json()["truncated"], true);
        assert_eq!(
            agent.get("/sorted?limit=1").json()["rows"][0]["id"],
            999_999
        );
        assert_eq!(agent.get("/last").json()["n"], 1_000_000);
    });
}

#[test]
fn a_query_over_a_million_rows_uses_little_memory() {
    check_reading_a_million_rows(
        Engine::Sqlite,
        &format!("({ENDLESS} SELECT i FROM n LIMIT 1000000)"),
    );
}

#[test]
#[ignore = "needs the database servers that .ci/run starts"]
fn a_query_over_a_million_server_rows_uses_little_memory() {
    let numbers = [
        "generate_series(1, 1000000) AS i",
        "(WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r WHERE n < 999) \
         SELECT a.n * 1000 + b.n + 1 AS i FROM r a, r b) AS n",
    ];
    for (engine, numbers) in SERVER_ENGINES.into_iter().zip(numbers) {
        check_reading_a_million_rows(engine, numbers);
    }
}

#[test]
fn endless_and_huge_queries_are_stopped_in_the_database() {
    let (server, agent) = serve_routes(
        NOTES,
        &format!(
            "
  GET /endless: {{ <<: *tool, sql: {{ query: '{ENDLESS} SELECT i FROM n' }} }}
  GET /huge: {{ <<: *tool, params: {{ size: integer }}, sql: {{ query: '{ENDLESS} SELECT zeroblob(:size) AS b FROM n' }} }}
  GET /never: {{ <<: *tool, limits: {{ timeout: 500ms }}, sql: {{ query: '{ENDLESS} SELECT i FROM n WHERE i < 0' }} }}
  POST /returning: {{ <<: *tool, limits: {{ timeout: 500ms }}, sql: {{ query: '{ENDLESS} INSERT INTO notes (text) SELECT i FROM n RETURNING id' }} }}"
        ),
    );
    assert_withstands(&server, || {
        assert_eq!(agent.get("/endless").json()["truncated"], true);
        for size in [1_000_000, 20_000_000, 900_000_000] {
            agent
                .get(&format!("/huge?size={size}"))
                .fails(413, "TOO_LARGE");
        }
        assert!(agent.get("/never").fails(504, "TIMEOUT").contains("500ms"));
        agent.post("/returning", json!({})).fails(504, "TIMEOUT");
    });
    wait_until_idle(&server);
    assert_eq!(server.count("notes"), 3);
}

#[test]
fn a_template_is_stopped_only_by_its_timeout_or_its_fuel() {
    let long = "{% set n = namespace(sum=0) %}{% for i in range(20000) %}{% set n.sum = n.sum + 1 %}{% endfor %}{{ n.sum }}";
    let (server, agent) = serve_routes(
        NOTES,
        &format!(
            "
  GET /hurried: {{ <<: *tool, limits: {{ timeout: 20ms }}, respond: {{ text: '{LOOP}' }} }}
  POST /patient: {{ <<: *tool, sql: {{ query: DELETE FROM notes }}, respond: {{ text: '{LOOP}' }} }}
  GET /long: {{ <<: *tool, respond: {{ json: ['a{{{{ 1 }}}}', 'b{long}', 'c{{{{ 2 }}}}', 'd{long}'] }} }}"
        ),
    );
    server.write("templates/outer.txt.j2", "<{% include 'inner.txt.j2' %}>");
    server.write("templates/inner.txt.j2", long);
    server.reload_map(
        &(server.read("routes.yaml")
            + "\n  GET /included: { <<: *tool, respond: { template: outer.txt.j2 } }"),
    );
    assert_withstands(&server, || {
        agent.get("/hurried").fails(504, "TIMEOUT");
        agent.post("/patient", json!({})).fails(500, "INTERNAL");
        assert_eq!(
            agent.get("/long").json(),
            json!(["a1", "b20000", "c2", "d20000"])
        );
        assert_eq!(agent.get("/included").text, "<20000>");
    });
    assert!(
        server
            .wait_for_log("outcome=INTERNAL")
            .contains("ran out of fuel")
    );
    wait_until_idle(&server);
    assert_eq!(server.count("notes"), 3);
}

#[test]
fn a_disconnect_stops_the_callers_work() {
    let (server, _) = serve_routes(
        NOTES,
        &format!(
            "
  GET /query: {{ <<: *tool, limits: {{ timeout: 1h }}, sql: {{ query: '{ENDLESS} SELECT count(*) FROM n' }} }}
  GET /template: {{ <<: *tool, limits: {{ timeout: 1h }}, respond: {{ text: '{LOOP}' }} }}"
        ),
    );
    for request in ["GET /query", "GET /template"] {
        assert_within_limits(&server, || {
            let callers: Vec<_> = (0..100)
                .map(|_| server.begin_request("agent", request, "", ""))
                .collect();
            eventually("the work to begin", || is_busy(&server).then_some(()));
            server.reload_map(&(server.read("routes.yaml") + "\n# again"));
            drop(callers);
            wait_until_idle(&server);
        });
        server.wait_for_log(&format!("route=\"{request}\" outcome=ABANDONED"));
    }
}
