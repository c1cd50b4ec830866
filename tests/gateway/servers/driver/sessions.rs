//! Tests who shares a session, and how long a session lasts.

use super::*;
use crate::support::status_of;

fn with_sessions() -> [MockServer; 2] {
    [
        MockServer::stdio(json!({})),
        MockServer::http(json!({ "sessions": true })),
    ]
}

/// Returns what `count` answers to each user in turn.
fn counts<const N: usize>(server: &Server, users: [&str; N]) -> [Value; N] {
    users.map(|user| read(&server.bearer(user), "count"))
}

fn deleted_sessions(mock: &MockServer) -> Vec<Value> {
    let log = mock.log().into_iter();
    let deletes = log.filter(|entry| entry["http"] == "DELETE");
    Vec::from_iter(deletes.map(|entry| entry["headers"]["mcp-session-id"].clone()))
}

#[test]
fn callers_share_one_session_by_default() {
    for mock in with_sessions() {
        let (server, _) = serve(&mock, "");
        assert_eq!(counts(&server, ["anna", "boris", "anna"]), [1, 2, 3]);
    }
}

#[test]
fn with_per_caller_each_caller_keeps_a_session_of_their_own() {
    for mock in with_sessions() {
        let (server, _) = serve(&mock, "per_caller: true");
        assert_eq!(counts(&server, ["anna", "boris", "anna"]), [1, 1, 2]);
    }
}

#[test]
fn each_session_has_only_the_secret_of_its_caller() {
    let mock = MockServer::http(json!({ "sessions": true }));
    let (server, _) = serve(&mock, "headers: { X-Key: '${secret:key}' }");
    counts(&server, ["anna", "boris", "anna"]);
    let calls = mock.entries("tools/call");
    let sent = |call: &Value| json!([call["headers"]["mcp-session-id"], call["headers"]["x-key"]]);
    assert_eq!(
        Value::from_iter(calls.iter().map(sent)),
        json!([
            ["session-1", "anna-s3cret"],
            ["session-2", "boris-s3cret"],
            ["session-1", "anna-s3cret"]
        ])
    );
}

#[test]
fn callers_with_equal_secrets_still_have_a_process_each() {
    let mock = MockServer::stdio(json!({}));
    let project = Project::new(&map(&mock, "env: { KEY: '${secret:key}' }"));
    let server = project.env("BORIS", "anna-s3cret").serve();
    assert_eq!(counts(&server, ["anna", "boris"]), [1, 1]);
}

#[test]
fn a_reload_that_leaves_a_source_alone_keeps_its_session() {
    for mock in with_sessions() {
        let (server, anna) = serve(&mock, "");
        read(&anna, "count");
        server.reload_map(&map(&mock, "").replace("A tool", "The tool"));
        assert_eq!(read(&anna, "count"), 2);
    }
}

#[test]
fn a_changed_secret_ends_only_the_process_of_its_owner() {
    let mock = MockServer::stdio(json!({}));
    let map = map(&mock, "env: { KEY: '${secret:key}' }");
    let (server, _) = serve_map(&map);
    counts(&server, ["anna", "boris"]);
    server.reload_map(&map.replace("boris-s3cret", "boris-rotated"));
    mock.wait_for("input closed", 1);
    assert_eq!(counts(&server, ["anna", "boris"]), [2, 1]);
}

#[test]
fn a_changed_source_ends_its_process_after_the_last_call() {
    let mock = MockServer::stdio(json!({}));
    let (server, anna) = serve(&mock, "");
    let waiting = begin(&server, "boris", "write/wait");
    mock.wait_for("tools/call", 1);
    server.reload_map(&map(&mock, "env: { NEW: one }"));
    let new_process = read(&anna, "whoami")["pid"].as_u64().unwrap();
    assert_eq!(mock.running().len(), 2);
    mock.release("wait");
    assert_eq!(status_of(&waiting), 200);
    eventually("the old process to end", || {
        (mock.running() == [new_process]).then_some(())
    });
}

#[test]
fn an_idle_http_session_is_deleted() {
    let mock = MockServer::http(json!({ "sessions": true }));
    let (_server, anna) = serve(&mock, "idle_timeout: 1s");
    read(&anna, "count");
    let deleted = eventually("DELETE", || deleted_sessions(&mock).pop());
    assert_eq!(deleted, "session-1");
    assert_eq!(read(&anna, "count"), 1);
}

#[test]
fn a_call_on_the_command_line_leaves_no_session_behind() {
    let [process, remote] = with_sessions();
    for (mock, tool) in [(&process, "s_grandchild"), (&remote, "s_echo")] {
        let run = Project::new(&map(mock, "")).run(&["call", tool, "--as", "anna"]);
        assert_eq!(run.status, 0, "{}", run.stderr);
    }
    wait_until_none_runs(&process);
    assert_eq!(process.entries("input closed").len(), 1);
    assert_eq!(deleted_sessions(&remote), ["session-1"]);
}

#[test]
fn connections_limits_the_calls_of_all_callers_together() {
    for mock in with_sessions() {
        let (server, anna) = serve(&mock, "connections: 1");
        let waiting = begin(&server, "boris", "write/wait");
        mock.wait_for("tools/call", 1);
        post(&anna, "hasty/echo").fails(504, "TIMEOUT");
        mock.release("wait");
        assert_eq!(status_of(&waiting), 200);
        assert_eq!(mock.calls().len(), 1);
    }
}
