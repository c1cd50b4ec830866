//! Tests which connections a request may use, and what happens when one turns out to be closed.

use std::cell::Cell;
use std::{io, thread};

use serde_json::json;

use super::{CALLERS, map_over, request_lines, serve};
use crate::support::{Client, Mock, Project, Server, eventually, respond};

/// A service that answers one request on each connection, and closes it at the next.
fn closes_at_the_second_request() -> Mock {
    thread_local!(static HAS_ANSWERED: Cell<bool> = const { Cell::new(false) });
    Mock::new(|_, socket| {
        if HAS_ANSWERED.replace(true) {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        respond(socket, 200, "", "")
    })
}

/// With one worker, each call finds the connection of the call before it.
fn serve_on_one_worker(mock: &Mock, keys: &str) -> (Server, Client) {
    let server = Server::start(Project::new(&map_over(mock, keys)), &["--workers", "1"]);
    let caller = server.bearer("u0");
    (server, caller)
}

#[test]
fn a_read_on_a_connection_that_closes_is_sent_again() {
    let mock = closes_at_the_second_request();
    let (_server, caller) = serve_on_one_worker(&mock, "");
    assert_eq!([(); 4].map(|()| caller.get("/items").status), [200; 4]);
    assert_eq!(caller.post("/search", json!({ "n": 1 })).status, 200);
    assert_eq!(mock.take().len(), 9);
}

#[test]
fn a_write_on_a_connection_that_closes_is_not_sent_again() {
    let mock = closes_at_the_second_request();
    let (_server, caller) = serve_on_one_worker(&mock, "retry: 2");
    caller.get("/items");
    let failed = caller.post("/items", json!({ "n": 1 }));
    assert!(failed.text.contains("may have been made"), "{failed:?}");
    assert_eq!(request_lines(&mock), ["GET /items", "POST /items"]);
}

#[test]
fn a_read_on_a_new_connection_that_closes_is_not_sent_again() {
    let mock = Mock::new(|_, _| Err(io::ErrorKind::BrokenPipe.into()));
    let (_server, caller) = serve(&mock, "");
    caller.get("/items").fails(502, "UPSTREAM_ERROR");
    assert_eq!(request_lines(&mock), ["GET /items"]);
}

#[test]
fn a_folded_header_is_read() {
    let mock = Mock::new(|_, socket| respond(socket, 200, "X-Note: one\r\n two\r\n", "body"));
    let (_server, caller) = serve(&mock, "");
    assert_eq!(caller.get("/items").text, "body");
}

#[test]
fn a_call_from_before_a_reload_still_counts_against_connections() {
    for after in ["connections: 2, retry: 1", "connections: 1"] {
        let mock = Mock::new(|_, _| Ok(()));
        let (server, caller) = serve(&mock, "connections: 2");
        let _calls = ["u1", "u2"].map(|user| server.begin_request(user, "GET /items", "", ""));
        eventually("both calls", || {
            (mock.open_connections() == 2).then_some(())
        });
        server.reload_map(&map_over(&mock, after));
        caller.get("/hurried").fails(504, "TIMEOUT");
        assert_eq!(mock.total_connections(), 2);
    }
}

#[test]
fn workers_reuse_the_connections_that_a_limit_allows() {
    let mock = Mock::always_ok();
    let (server, _) = serve(&mock, "connections: 2");
    thread::scope(|threads| {
        for number in 0..CALLERS {
            let caller = server.bearer(&format!("u{number}"));
            threads.spawn(move || [(); 20].map(|()| caller.get("/items").status));
        }
    });
    assert_eq!(mock.take().len(), 200);
    // A worker that stalls may cost a connection now and then.
    assert!(mock.total_connections() < 6, "{}", mock.total_connections());
}

/// Serves a source that takes each caller's own key, which is that caller's name.
fn serve_with_own_keys(mock: &Mock, keys: &str) -> Server {
    let keys = format!("{keys}, headers: {{ X-Key: '${{secret:key}}' }}");
    let map = map_over(mock, &keys)
        .replace("token: u0", "token: u0, secrets: { key: u0 }")
        .replace("token: u1", "token: u1, secrets: { key: u1 }");
    Project::new(&map).serve()
}

#[test]
fn callers_with_other_secrets_share_the_limit_but_no_connection() {
    let mock = Mock::always_ok();
    let server = serve_with_own_keys(&mock, "connections: 1");
    for user in ["u0", "u0", "u1", "u0"] {
        server.bearer(user).get("/items");
    }
    assert_eq!(mock.total_connections(), 3);
}

#[test]
fn callers_with_other_secrets_share_the_rate() {
    let mock = Mock::always_ok();
    let server = serve_with_own_keys(&mock, "rate: 1/h");
    let statuses = ["u0", "u1"].map(|user| server.bearer(user).get("/items").status);
    assert_eq!(statuses, [200, 429]);
}
