//! Tests that a SQLite query which needs too much memory fails alone.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{Client, NOTES, Server, serve_routes};

/// The query keeps this many values of 50 MB at once.
fn heavy(values: usize) -> String {
    let value = |index| format!("length(zeroblob(50000000 + {index} + :n) || 1)");
    let lengths = Vec::from_iter((0..values).map(value)).join(", ");
    format!(
        "{{ <<: *tool, params: {{ n: integer }}, sql: {{ query: 'SELECT max({lengths}) AS n' }} }}"
    )
}

fn serve() -> (Server, Client) {
    let routes = format!(
        "
  GET /too-heavy: {}
  GET /heavy: {}
  GET /small: {{ <<: *tool, sql: {{ query: 'SELECT length(randomblob(4000000)) AS n' }} }}
  POST /write: {{ <<: *tool, sql: {{ query: 'INSERT INTO notes (text) VALUES (hex(randomblob(100000)))' }} }}",
        heavy(60),
        heavy(4)
    );
    serve_routes(NOTES, &routes)
}

#[test]
fn only_the_heavy_queries_fail() {
    let (_server, agent) = serve();
    let mut statuses = BTreeSet::new();
    std::thread::scope(|threads| {
        let fail = || agent.get("/too-heavy?n=0").fails(413, "TOO_LARGE");
        let heavy = [(); 3].map(|()| threads.spawn(fail));
        while !heavy.iter().all(|thread| thread.is_finished()) {
            statuses.insert(agent.get("/small").status);
            statuses.insert(agent.post("/write", json!({})).status);
        }
    });
    assert_eq!(statuses, BTreeSet::from([200]));
}

#[test]
fn a_failed_query_gives_its_memory_back() {
    let (_server, agent) = serve();
    agent.get("/too-heavy?n=0").fails(413, "TOO_LARGE");
    assert_eq!(agent.get("/heavy?n=0").status, 200);
}
