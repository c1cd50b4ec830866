//! Tests the source key `connections` on an HTTP service and on SQLite.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use crate::support::{Mock, NOTES, Project, Server, respond};

const CALLERS: usize = 8;

fn project(source: &str, handler: &str) -> Project {
    let users: String = (0..CALLERS)
        .map(|n| format!("\n  u{n}: {{ token: t{n} }}"))
        .collect();
    Project::new(&format!(
        "version: 1\nusers:{users}\nsources: {{ up: {{ {source} }} }}
routes:
  GET /it: {{ groups: [AUTHENTICATED], {handler} }}
  GET /metrics: {{ public: true }}"
    ))
}

fn call_as_everyone(server: &Server) {
    thread::scope(|threads| {
        for number in 0..CALLERS {
            let caller = server.bearer(&format!("t{number}"));
            threads.spawn(move || assert_eq!(caller.get("/it").status, 200));
        }
    });
}

#[test]
fn a_service_gets_no_more_requests_at_once_than_its_connections() {
    static RUNNING: AtomicUsize = AtomicUsize::new(0);
    static MOST: AtomicUsize = AtomicUsize::new(0);
    let mock = Mock::new(|_, socket| {
        MOST.fetch_max(RUNNING.fetch_add(1, SeqCst) + 1, SeqCst);
        thread::sleep(Duration::from_millis(100));
        RUNNING.fetch_sub(1, SeqCst);
        respond(socket, 200, "", "")
    });
    let source = format!("http: 'http://{}', connections: 2", mock.address);
    call_as_everyone(&project(&source, "http: {}").serve());
    assert_eq!(MOST.load(SeqCst), 2);
}

#[test]
fn reads_of_a_file_wait_for_its_only_connection() {
    let slow = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000) \
        SELECT count(*) FROM n";
    let source = "sqlite: data.db, init: data.sql, connections: 1";
    let project = project(source, &format!("sql: {{ query: '{slow}' }}"));
    let server = project.with("data.sql", NOTES).serve();
    call_as_everyone(&server);
    let metrics = server.anonymous().get("/metrics").text;
    let one_idle = r#"routegate_pool_connections{source="up",state="idle"} 1"#;
    assert!(metrics.lines().any(|line| line == one_idle), "{metrics}");
}

#[test]
fn a_number_of_connections_outside_its_range_is_an_error() {
    for count in ["0", "1001", "-1", "many"] {
        let source = format!("http: 'http://127.0.0.1:1', connections: {count}");
        let diagnostics = project(&source, "http: {}").diagnostics();
        let names_range = |diagnostic: &Value| {
            diagnostic["message"]
                .to_string()
                .contains("a whole number from 1 to 1000")
        };
        assert!(diagnostics.iter().any(names_range), "{diagnostics:?}");
    }
}
