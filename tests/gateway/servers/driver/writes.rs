//! Tests that a write is never sent twice, and that its failure says what is known of it.

use super::*;
use crate::support::{free_port, status_of};

#[test]
fn a_write_whose_server_dies_is_not_sent_again() {
    for mock in MockServer::of_every_kind(json!({})) {
        let keys = if mock.http.is_some() { "retry: 3" } else { "" };
        let (_server, anna) = serve(&mock, keys);
        read(&anna, "echo");
        let response = post(&anna, "write/crash");
        response.fails(502, "UPSTREAM_ERROR");
        assert!(may_have_been_made(&response), "{}", response.text);
        assert_eq!(mock.calls().len(), 2);
    }
}

#[test]
fn a_write_that_times_out_may_have_been_made() {
    for mock in MockServer::of_every_kind(json!({})) {
        let (_server, anna) = serve(&mock, "");
        read(&anna, "echo");
        let response = post(&anna, "hasty/wait");
        response.fails(504, "TIMEOUT");
        assert!(may_have_been_made(&response), "{}", response.text);
    }
}

#[test]
fn a_write_to_a_server_that_is_down_is_not_made() {
    let keys = format!("mcp: 'http://127.0.0.1:{}/mcp'", free_port());
    let (_server, anna) = serve_map(&map_of(&[("s", keys)]));
    let response = post(&anna, "write/echo");
    response.fails(503, "SOURCE_UNAVAILABLE");
    assert!(!may_have_been_made(&response), "{}", response.text);
}

#[test]
fn the_death_of_a_process_fails_all_its_calls_at_once() {
    let mock = MockServer::stdio(json!({}));
    let (server, anna) = serve(&mock, "");
    let waiting = [(); 3].map(|()| begin(&server, "boris", "write/wait"));
    mock.wait_for("tools/call", 3);
    post(&anna, "read/crash").fails(502, "UPSTREAM_ERROR");
    assert_eq!(waiting.each_ref().map(status_of), [502; 3]);
}

#[test]
fn a_write_after_an_unnoticed_death_goes_to_a_new_process_once() {
    let mock = MockServer::stdio(json!({}));
    let (_server, anna) = serve(&mock, "");
    let pid = read(&anna, "whoami")["pid"].to_string();
    let kill = std::process::Command::new("kill")
        .args(["-9", &pid])
        .status();
    assert!(kill.unwrap().success());
    eventually("the process to be collected", || {
        (!std::fs::exists(format!("/proc/{pid}")).unwrap()).then_some(())
    });
    assert_eq!(post(&anna, "write/count").json(), 1);
}

#[test]
fn a_question_of_a_modern_server_is_a_clear_failure() {
    let question = json!({ "resultType": "input_required", "requestState": "x" });
    let mock =
        MockServer::stdio(json!({ "generation": "modern", "results": { "echo": question } }));
    let (_server, anna) = serve(&mock, "");
    let message = post(&anna, "write/echo").fails(502, "UPSTREAM_ERROR");
    assert!(message.contains("asks for more input"), "{message}");
    assert_eq!(mock.calls().len(), 1);
}
