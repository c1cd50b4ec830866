//! Tests how the gateway learns that a server over HTTP has lost the session, and what follows.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::http::{JSON, bare_server, calls_of, done, error, method_of, serve_bare};
use super::*;
use crate::support::{Mock, respond, status_of};

/// Answers every request of the first session with this refusal.
fn forgetful_server(status: u16, body: &'static str) -> Mock {
    bare_server(
        move |request, socket| match request.header("mcp-session-id") {
            _ if request.method != "POST" => respond(socket, 405, "", ""),
            Some("1") => respond(socket, status, JSON, body),
            _ => respond(socket, 200, JSON, done(&request.json()["id"])),
        },
    )
}

const LOST_SESSIONS: [(u16, &str); 2] = [
    (404, ""),
    (
        400,
        r#"{"error":{"code":-32000,"message":"No valid session ID"}}"#,
    ),
];

#[test]
fn a_read_is_repeated_in_a_new_session() {
    for (status, body) in LOST_SESSIONS {
        let mock = forgetful_server(status, body);
        let (_server, anna) = serve_bare(&mock, "");
        assert_eq!(post(&anna, "read/echo").text, "done");
        assert_eq!(calls_of(&mock).len(), 2);
    }
}

#[test]
fn a_write_in_a_lost_session_fails_as_not_made_and_the_next_one_works() {
    for (status, body) in LOST_SESSIONS {
        let mock = forgetful_server(status, body);
        let (_server, anna) = serve_bare(&mock, "retry: 3");
        let response = post(&anna, "write/echo");
        response.fails(503, "SOURCE_UNAVAILABLE");
        assert!(!may_have_been_made(&response), "{}", response.text);
        assert_eq!(calls_of(&mock).len(), 1);
        assert_eq!(post(&anna, "write/echo").text, "done");
    }
}

#[test]
fn a_session_whose_stream_is_refused_is_replaced_before_the_next_write() {
    let mock = MockServer::http(json!({ "sessions": true }));
    let (_server, anna) = serve(&mock, "");
    read(&anna, "count");
    mock.wait_for("listening", 1);
    mock.expire_sessions();
    eventually("the gateway to give the session up", || {
        mock.log().into_iter().find(|it| it["http"] == "DELETE")
    });
    assert_eq!(post(&anna, "write/count").json(), 1);
}

#[test]
fn a_write_whose_refusal_has_its_id_may_have_been_made_and_the_next_one_works() {
    let mock = bare_server(|request, socket| {
        if request.method != "POST" {
            return respond(socket, 405, "", "");
        }
        let id = &request.json()["id"];
        match request.header("mcp-session-id") {
            Some("1") => respond(socket, 400, JSON, error(id, "No valid session ID provided")),
            _ => respond(socket, 200, JSON, done(id)),
        }
    });
    let (_server, anna) = serve_bare(&mock, "");
    let response = post(&anna, "write/echo");
    assert!(may_have_been_made(&response), "{}", response.text);
    assert_eq!(post(&anna, "write/echo").text, "done");
}

#[test]
fn only_a_404_ends_a_session_that_still_answers_ping() {
    for (status, expected) in [(400, &["1", "1"][..]), (404, &["1", "2", "3", "4"])] {
        let mock = bare_server(move |request, socket| match method_of(request).as_str() {
            "tools/call" => respond(socket, status, "", "No such note: session"),
            "ping" => respond(socket, 200, JSON, done(&request.json()["id"])),
            _ => respond(socket, 405, "", ""),
        });
        let (_server, anna) = serve_bare(&mock, "");
        post(&anna, "read/echo");
        post(&anna, "read/echo");
        let calls = calls_of(&mock);
        let sessions = calls
            .iter()
            .filter_map(|call| call.header("mcp-session-id"));
        assert_eq!(Vec::from_iter(sessions), expected);
    }
}

#[test]
fn a_lost_session_is_deleted_only_after_its_running_calls() {
    let events = Arc::new(Mutex::new(Vec::new()));
    let may_end = Arc::new(AtomicBool::new(false));
    let (seen, is_released) = (events.clone(), may_end.clone());
    let mock = bare_server(move |request, socket| {
        if request.method == "DELETE" {
            seen.lock().unwrap().push("deleted");
        }
        if request.method != "POST" {
            return respond(socket, 405, "", "");
        }
        if request.json()["params"]["name"] == "wait" {
            seen.lock().unwrap().push("began");
            eventually("the release", || is_released.load(SeqCst).then_some(()));
            seen.lock().unwrap().push("ended");
        } else if request.header("mcp-session-id") == Some("1") {
            return respond(socket, 404, "", "");
        }
        respond(socket, 200, JSON, done(&request.json()["id"]))
    });
    let first = |count| {
        eventually("events", || {
            Some(events.lock().unwrap().get(..count)?.to_vec())
        })
    };
    let (server, anna) = serve_bare(&mock, "");
    let running = begin(&server, "boris", "write/wait");
    first(1);
    assert_eq!(post(&anna, "read/echo").text, "done");
    may_end.store(true, SeqCst);
    assert_eq!(status_of(&running), 200);
    assert_eq!(first(3), ["began", "ended", "deleted"]);
}

#[test]
fn a_write_in_a_quiet_session_is_sent_once_whatever_the_ping_gets() {
    let cases = [(404, "2"), (200, "1"), (400, "1"), (500, "1")].map(|(status, session)| {
        let mock = bare_server(move |request, socket| match method_of(request).as_str() {
            "tools/call" => respond(socket, 200, JSON, done(&request.json()["id"])),
            "ping" => respond(socket, status, "", ""),
            _ => respond(socket, 405, "", ""),
        });
        let (server, anna) = serve_bare(&mock, "");
        post(&anna, "read/echo");
        mock.take();
        (mock, server, anna, session)
    });
    std::thread::sleep(Duration::from_millis(5100));
    for (mock, _server, anna, session) in cases {
        assert_eq!(post(&anna, "write/echo").text, "done");
        let calls = calls_of(&mock);
        let sessions = Vec::from_iter(calls.iter().map(|call| call.header("mcp-session-id")));
        assert_eq!(sessions, [Some(session)]);
    }
}

#[test]
fn a_modern_server_that_has_become_a_legacy_one_gets_a_new_handshake() {
    let mock = MockServer::http(json!({ "generation": "modern", "sessions": true }));
    let (_server, anna) = serve(&mock, "");
    read(&anna, "echo");
    mock.edit(|script| script["generation"] = "legacy".into());
    assert_eq!(read(&anna, "count"), 1);
}
