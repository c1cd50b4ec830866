//! Tests a state database that is full or missing, and a source that is locked.

use std::fs;

use serde_json::json;

use super::assert_withstands;
use crate::support::{Client, HEAD, NOTES, Project, Server, eventually};

const ROUTES: &str = "routes:
  GET /notes: { <<: *tool, sql: { query: SELECT * FROM notes } }
  GET /hurried: { <<: *tool, limits: { timeout: 300ms }, sql: { query: SELECT * FROM notes } }
  POST /notes: { <<: *tool, sql: { query: 'INSERT INTO notes (text) VALUES (hex(randomblob(8)))' } }
  GET /other: { <<: *tool, respond: { text: x } }";

fn serve() -> (Server, Client) {
    // A write past the limit on a file's size then fails, as it does on a full disk.
    let server = Project::new(&format!("{HEAD}{ROUTES}"))
        .with("data.sql", NOTES)
        .with_prelude("trap '' XFSZ")
        .serve();
    let agent = server.bearer("agent");
    (server, agent)
}

/// Checks that no write runs while the state database is broken, and that reads go on. Their
/// records must be stored after `repair`.
fn check_surviving_a_broken_state((server, agent): &(Server, Client), repair: impl FnOnce()) {
    assert_withstands(server, || {
        assert_eq!(
            agent
                .post("/notes", json!({}))
                .fails(503, "SOURCE_UNAVAILABLE"),
            "The source `state` is unavailable."
        );
        for _ in 0..20 {
            assert_eq!(agent.get("/notes").status, 200);
        }
        server.wait_for_log("the journal cannot be stored");
    });
    assert_eq!(server.count("notes"), 3);
    repair();
    server.wait_for_log("the journal is being stored again");
    assert_eq!(agent.post("/notes", json!({})).status, 200);
    let reads = || {
        server
            .journal(&[])
            .iter()
            .filter(|record| record["event"] == "GET /notes")
            .count()
    };
    eventually("each read's one record", || (reads() == 20).then_some(()));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_state_store_stops_writes_and_loses_no_record() {
    let served = serve();
    let limit_files = |bytes| {
        let limit = Some((bytes, rlimit::INFINITY));
        rlimit::prlimit(
            served.0.process.id() as i32,
            rlimit::Resource::FSIZE,
            limit,
            None,
        )
        .unwrap();
    };
    // The state database's log then ends past the limit, which leaves room for the gateway's own
    // log.
    let state = served.0.state();
    state
        .execute_batch("CREATE TABLE ballast AS SELECT zeroblob(1000000)")
        .unwrap();
    limit_files(500_000);
    check_surviving_a_broken_state(&served, || limit_files(rlimit::INFINITY));
}

#[test]
fn a_missing_state_store_is_awaited_and_not_recreated() {
    let served = serve();
    let home = served.0.path(".routegate");
    let away = served.0.path("away");
    fs::rename(&home, &away).unwrap();
    check_surviving_a_broken_state(&served, || {
        assert!(!home.exists());
        fs::rename(&away, &home).unwrap();
    });
}

#[test]
fn a_locked_database_fails_only_its_own_calls() {
    let (server, agent) = serve();
    let lock_holder = server.database();
    lock_holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    assert_withstands(&server, || {
        std::thread::scope(|threads| {
            threads.spawn(|| agent.get("/notes").fails(503, "SOURCE_UNAVAILABLE"));
            threads.spawn(|| {
                agent
                    .post("/notes", json!({}))
                    .fails(503, "SOURCE_UNAVAILABLE")
            });
            agent.get("/hurried").fails(504, "TIMEOUT");
            assert_eq!(agent.get("/other").status, 200);
        });
    });
    assert!(
        server
            .wait_for_log("outcome=SOURCE_UNAVAILABLE")
            .contains("locked by another connection")
    );
    drop(lock_holder);
    assert_eq!(agent.post("/notes", json!({})).status, 200);
    assert_eq!(server.count("notes"), 4);
}
