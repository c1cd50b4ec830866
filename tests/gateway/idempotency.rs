//! Tests writes that are safe to send again, because they have an idempotency key.

use std::collections::HashSet;
use std::time::Duration;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use crate::support::{Client, HEAD, Mock, Project, serve_routes};

const TABLE: &str = "CREATE TABLE written (id INTEGER PRIMARY KEY, n INTEGER CHECK (n >= 0))";
const ROUTES: &str = "
  POST /write:
    type: mcp
    public: true
    mcp: { code: write, description: Write }
    params: { n: integer }
    sql: { query: 'INSERT INTO written (n) VALUES (:n) RETURNING id', result: row }
    respond: { status: 201 }";

fn with_key(client: &Client, key: impl ToString) -> Client {
    client.header("Idempotency-Key", &key.to_string())
}

#[test]
fn a_key_runs_one_write_and_replays_its_response() {
    let (server, agent) = serve_routes(TABLE, ROUTES);
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                let response = with_key(&agent, "a").post("/write", json!({ "n": 1 }));
                assert_eq!(response.status, 201);
                assert_eq!(response.json(), json!({ "id": 1 }));
            });
        }
    });
    let as_tool = json!({ "name": "write", "arguments": { "n": "1" }, "_meta": { "routegate/idempotencyKey": "a" } });
    assert_eq!(
        agent.rpc("tools/call", as_tool).json()["result"]["content"][0]["text"],
        r#"{"id":1}"#
    );
    assert!(
        with_key(&agent, "a")
            .post("/write", json!({ "n": 2 }))
            .fails(409, "CONFLICT")
            .contains("another call")
    );
    with_key(&agent, "a".repeat(256))
        .post("/write", json!({ "n": 2 }))
        .fails(400, "INVALID_ARGUMENT");
    assert_eq!(server.count("written"), 1);

    assert_eq!(
        with_key(&server.anonymous(), "a")
            .post("/write", json!({ "n": 1 }))
            .json()["id"],
        2
    );
    with_key(&agent, "b")
        .post("/write", json!({ "n": -1 }))
        .fails(409, "CONFLICT");
    assert_eq!(
        with_key(&agent, "b")
            .post("/write", json!({ "n": 1 }))
            .json()["id"],
        3
    );
}

#[test]
fn a_key_whose_write_may_have_been_made_is_never_run_again() {
    let mock = Mock::new(|_, _| Err(std::io::ErrorKind::ConnectionReset.into()));
    let (_server, agent) = mock.serve("\n  POST /write: { <<: *tool, http: {} }");
    with_key(&agent, "a")
        .post("/write", json!({}))
        .fails(502, "UPSTREAM_ERROR");
    assert!(
        with_key(&agent, "a")
            .post("/write", json!({}))
            .fails(409, "CONFLICT")
            .contains("may have been made")
    );
    mock.take_one();
}

#[test]
fn fifty_kills_lose_no_acknowledged_write_and_repeat_none() {
    let project = Project::new(&format!("{HEAD}routes:{ROUTES}")).with("data.sql", TABLE);
    let send = |client: &Client, number: u64| {
        with_key(client, number).try_send("POST", "/write", json!({ "n": number }).to_string())
    };
    let mut runner = TestRunner::deterministic();
    let mut acknowledged = Vec::new();
    let mut interrupted = Vec::new();
    let mut numbers = 0..;
    for _ in 0..50 {
        let mut server = project.clone().serve();
        let client = server.bearer("agent");
        let delay = (0..40_000_u64).new_tree(&mut runner).unwrap().current();
        let first = numbers.next().unwrap();
        acknowledged.push((first, send(&client, first).unwrap()));
        std::thread::scope(|threads| {
            threads.spawn(|| {
                for number in numbers.by_ref() {
                    match send(&client, number) {
                        Ok(response) => acknowledged.push((number, response)),
                        Err(_) => return interrupted.push(number),
                    }
                }
            });
            std::thread::sleep(Duration::from_micros(delay));
            server.process.kill().unwrap();
        });
    }

    let server = project.serve();
    let client = server.bearer("agent");
    let journalled: HashSet<_> = server
        .journal(&[])
        .iter()
        .filter(|record| record["outcome"] == "ok")
        .map(|record| record["arguments"]["n"].as_u64())
        .collect();
    for (number, first) in acknowledged {
        assert_eq!(first.status, 201, "{number}: {first:?}");
        assert!(journalled.contains(&Some(number)), "{number}: {first:?}");
        assert_eq!(send(&client, number).unwrap().text, first.text);
        assert_eq!(server.count(&format!("written WHERE n = {number}")), 1);
    }
    std::thread::scope(|threads| {
        for number in interrupted {
            let client = &client;
            threads
                .spawn(move || assert!(matches!(send(client, number).unwrap().status, 201 | 409)));
        }
    });
    assert_eq!(
        server.count("written"),
        server.count("(SELECT DISTINCT n FROM written)")
    );
}
