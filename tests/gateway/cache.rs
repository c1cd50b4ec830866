//! Tests the `cache` key of a route.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Mutex};

use serde_json::json;

use crate::support::{Mock, NOTES, Project, eventually, respond};

const MAP: &str = "
version: 1
users:
  anna: { token: anna }
  boris: { token: boris }
sources: { db: { sqlite: data.db, init: data.sql } }
x-dice: &dice { public: true, params: { id: integer }, sql: { result: row, query: 'SELECT random() FROM notes WHERE id = :id' } }
routes:
  GET /dice: { <<: *dice, cache: 1h }
  GET /brief: { <<: *dice, cache: 100ms }
  POST /notes: { public: true, sql: { query: DELETE FROM notes WHERE id = 3 } }
";

#[test]
fn a_success_is_cached_per_call_until_a_write_or_a_reload() {
    let server = Project::new(MAP).with("data.sql", NOTES).serve();
    let anna = server.bearer("anna");
    let boris = server.bearer("boris");
    let anonymous = server.anonymous();
    let roll = || {
        [
            anna.get("/dice?id=1"),
            anna.get("/dice?id=2"),
            boris.get("/dice?id=1"),
            anonymous.get("/dice?id=1"),
        ]
        .map(|response| response.text)
    };
    let first = roll();
    assert_eq!(roll(), first);
    for other in 1..4 {
        assert_ne!(first[other], first[0]);
    }
    assert_ne!(first[2], first[3]);

    anna.get("/dice?id=4").fails(404, "NOT_FOUND");
    server
        .database()
        .execute_batch("INSERT INTO notes VALUES (4, 'four')")
        .unwrap();
    assert_eq!(anna.get("/dice?id=4").status, 200);

    boris.post("/notes", json!({}));
    let second = roll();
    server.reload_map(&format!("{MAP}# edited"));
    assert_ne!(second[0], first[0]);
    assert_ne!(roll()[0], second[0]);
}

#[test]
fn a_cached_response_expires() {
    let server = Project::new(MAP).with("data.sql", NOTES).serve();
    let anna = server.bearer("anna");
    let brief = anna.get("/brief?id=1").text;
    eventually("the response to expire", || {
        (anna.get("/brief?id=1").text != brief).then_some(())
    });
}

#[test]
fn a_read_that_began_before_a_write_does_not_refill_the_cache() {
    static VERSION: AtomicUsize = AtomicUsize::new(0);
    static WRITE_ENDED: Barrier = Barrier::new(2);
    static HAS_READ: Mutex<bool> = Mutex::new(false);
    let mock = Mock::new(|request, socket| {
        let version = VERSION.fetch_add(usize::from(request.method == "POST"), SeqCst);
        if request.method == "GET" && version == 0 {
            *HAS_READ.lock().unwrap() = true;
            WRITE_ENDED.wait();
        }
        respond(socket, 200, "", version.to_string())
    });
    let (_server, agent) = mock.serve(
        "\n  GET /v: { <<: *tool, http: {}, cache: 1h }\n  POST /v: { <<: *tool, http: {} }",
    );
    std::thread::scope(|threads| {
        threads.spawn(|| assert_eq!(agent.get("/v").text, "0"));
        eventually("the read", || HAS_READ.lock().unwrap().then_some(()));
        agent.post("/v", json!({}));
        WRITE_ENDED.wait();
    });
    assert_eq!(agent.get("/v").text, "1");
}

#[test]
fn the_cache_stays_within_its_size() {
    let mock = Mock::new(|_, socket| respond(socket, 200, "", vec![b'x'; 4_000_000]));
    let (server, agent) = mock.serve(
        "\n  GET /v/{n}: { <<: *tool, http: {}, cache: 1h }\n  GET /metrics: { public: true }",
    );
    for number in 0..40 {
        assert_eq!(agent.get(&format!("/v/{number}")).status, 200);
    }
    let metrics = server.anonymous().get("/metrics").text;
    let size: usize = metrics
        .lines()
        .find_map(|line| line.strip_prefix("routegate_cache_bytes "))
        .unwrap()
        .parse()
        .unwrap();
    assert!((4_000_000..=72 << 20).contains(&size), "{size}");
}

#[test]
fn nothing_is_cached_while_a_timed_out_write_may_commit() {
    static VERSION: AtomicUsize = AtomicUsize::new(0);
    let mock = Mock::new(|request, socket| match request.method.as_str() {
        "POST" => socket.read_exact(&mut [0]),
        _ => respond(socket, 200, "", VERSION.load(SeqCst).to_string()),
    });
    let (_server, agent) = mock.serve(
        "\n  GET /v: { <<: *tool, http: {}, cache: 1h }\n  POST /v: { <<: *tool, http: {}, limits: { timeout: 200ms } }",
    );
    agent.post("/v", json!({})).fails(504, "TIMEOUT");
    assert_eq!(agent.get("/v").text, "0");
    VERSION.store(1, SeqCst);
    assert_eq!(agent.get("/v").text, "1");
}
