//! Tests processes that stop answering, or whose answers cannot be read.

use super::*;

fn signal(name: &str, pid: &Value) {
    let mut kill = std::process::Command::new("kill");
    let status = kill.args([name, &pid.to_string()]).status();
    assert!(status.unwrap().success());
}

#[test]
fn a_hung_process_is_replaced_after_the_idle_timeout_although_calls_keep_coming() {
    let mock = MockServer::stdio(json!({}));
    let map = map(&mock, "idle_timeout: 3s").replace("limits: {", "read_only: true, limits: {");
    let (server, anna) = serve_map(&map);
    let pid = read(&anna, "whoami")["pid"].take();
    signal("-STOP", &pid);
    let answer = eventually("a new process", || {
        Some(post(&anna, "hasty/whoami")).filter(|response| response.status == 200)
    });
    assert_ne!(answer.json()["pid"], pid);
    server.wait_for_log("has lost a process: it has stopped answering");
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
        r#"{"jsonrpc":"2.0","id":ID,"error":{"message":"boom"}}"#,
        r#"{"jsonrpc":"2.0","id":ID,"error":"boom"}"#,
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
