//! Tests that a SQLite query which needs too much memory fails alone.

use serde_json::json;

use super::ENDLESS;
use crate::support::{Client, NOTES, Server, Usage, eventually, serve_routes};

/// A route whose query keeps this many values of 50.9 MB, while it works out `last`. Twenty of them
/// leave less than 60 MB of a gibibyte.
fn keeping(values: usize, last: &str) -> String {
    let value = |index| format!("CAST(zeroblob(50900000 + {index} + :n) AS TEXT)");
    let values = Vec::from_iter((0..values).map(value)).join(", ");
    format!(
        "{{ <<: *tool, params: {{ n: integer }}, limits: {{ timeout: 1h }}, sql: {{ query: 'SELECT typeof(max({values}, ({last}))) AS t' }} }}"
    )
}

fn serve() -> (Server, Client) {
    let routes = format!(
        "
  GET /endless: {}
  GET /too-heavy: {}
  GET /heavy: {}
  GET /small: {}
  POST /write: {{ <<: *tool, sql: {{ query: 'INSERT INTO notes (text) VALUES (zeroblob(3000000))' }} }}",
        keeping(20, &format!("{ENDLESS} SELECT count(*) FROM n")),
        keeping(22, "1"),
        keeping(2, "1"),
        keeping(1, "1"),
    );
    serve_routes(NOTES, &routes)
}

#[cfg(target_os = "linux")]
#[test]
fn beside_a_query_that_fills_the_heap_lighter_ones_succeed() {
    let (server, agent) = serve();
    let before = server.process.peak_data_mib();
    let _caller = server.begin_request("agent", "GET /endless?n=0", "", "");
    eventually("the heap to fill", || {
        (server.process.peak_data_mib() - before > 950.0).then_some(())
    });
    assert_eq!(agent.get("/small?n=-20900000").status, 200);
    assert_eq!(agent.post("/write", json!({})).status, 200);
}

#[test]
fn a_failed_query_gives_its_memory_back() {
    let (_server, agent) = serve();
    agent.get("/too-heavy?n=0").fails(413, "TOO_LARGE");
    assert_eq!(agent.get("/heavy?n=0").status, 200);
}
