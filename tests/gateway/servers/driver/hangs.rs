//! Tests processes that stop answering, or whose answers cannot be read.

use super::*;

fn signal(name: &str, pid: &Value) {
    let mut kill = std::process::Command::new("kill");
    let status = kill.args([name, &pid.to_string()]).status();
    assert!(status.unwrap().success());
}

/// Returns a gateway whose process is stopped, and the pid. Each `hasty` route is a read.
fn serve_stopped(mock: &MockServer) -> (Server, Client, Value) {
    let map = map(mock, "").replace("limits: {", "read_only: true, limits: {");
    let (server, anna) = serve_map(&map);
    let pid = read(&anna, "whoami")["pid"].take();
    signal("-STOP", &pid);
    (server, anna, pid)
}

#[test]
fn a_hung_process_is_replaced_while_calls_keep_coming_unless_it_may_be_writing() {
    let writer = MockServer::stdio(json!({}));
    let (_server, boris) = serve(&writer, "");
    let writer_pid = read(&boris, "whoami")["pid"].take();
    signal("-STOP", &writer_pid);
    post(&boris, "hasty/echo").fails(504, "TIMEOUT");

    let mock = MockServer::stdio(json!({}));
    let (_server, anna, pid) = serve_stopped(&mock);
    let answer = eventually("a new process", || {
        Some(post(&anna, "hasty/whoami")).filter(|response| response.status == 200)
    });
    assert_ne!(answer.json()["pid"], pid);

    signal("-CONT", &writer_pid);
    assert_eq!(read(&boris, "whoami")["pid"], writer_pid);
}

#[test]
fn a_process_that_has_missed_a_call_is_probed_in_its_revision() {
    for (generation, probe, count) in [("legacy", "ping", 1), ("modern", "server/discover", 2)] {
        let mock = MockServer::stdio(json!({ "generation": generation }));
        let (_server, anna) = serve(&mock, "");
        read(&anna, "count");
        post(&anna, "hasty/wait").fails(504, "TIMEOUT");
        mock.wait_for(probe, count);
        assert_eq!(read(&anna, "count"), 2);
    }
}

#[test]
fn a_malformed_answer_fails_its_call_and_does_not_wait_for_the_timeout() {
    let mock = MockServer::stdio(json!({}));
    let (_server, anna) = serve(&mock, "");
    for answer in [
        r#"{"id":ID,"error":{"message":"boom"}}"#,
        r#"{"id":ID,"error":"boom"}"#,
        r#"{"id":ID,"result":null}"#,
        r#"{"jsonrpc":"2.0","id":ID}"#,
        r#"{"id":ID,"result":{"n":NaN}}"#,
        r#"{"result":{"n":NaN},"id":ID}"#,
    ] {
        read(&anna, "echo");
        let last_id = mock.entries("tools/call").pop().unwrap()["message"]["id"].as_u64();
        let line = answer.replace("ID", &(last_id.unwrap() + 1).to_string()) + "\n";
        let response = anna.post("/s/write/flood", json!({ "line": line, "bytes": 1 }));
        response.fails(502, "UPSTREAM_ERROR");
        assert!(may_have_been_made(&response), "{}", response.text);
    }
}
