//! Tests how a session begins, in each generation of the protocol.

use super::*;
use crate::support::status_of;

#[test]
fn a_legacy_server_gets_one_handshake_however_many_clients_connect() {
    let mock = MockServer::stdio(json!({}));
    let (server, _) = serve(&mock, "");
    for user in ["anna", "boris"] {
        let client = server.bearer(user);
        assert_eq!(client.rpc("initialize", json!({})).status, 200);
        assert_eq!(client.call("s_echo", json!({})).text(), "{}");
    }
    let handshake = ["server/discover", "initialize", "notifications/initialized"];
    assert_eq!(
        methods(&mock),
        [&handshake[..], &["tools/call"; 2]].concat()
    );
}

#[test]
fn a_modern_server_keeps_its_generation() {
    let mock = MockServer::http(json!({ "generation": "modern" }));
    let (_server, anna) = serve(&mock, "");
    read(&anna, "echo");
    read(&anna, "echo");
    assert_eq!(
        methods(&mock),
        ["server/discover", "tools/list", "tools/call", "tools/call"]
    );
}

#[test]
fn the_gateway_declares_no_capability() {
    for mock in MockServer::of_every_kind(json!({})) {
        let (_server, anna) = serve(&mock, "");
        read(&anna, "echo");
        let declared = match &mock.calls()[0]["_meta"] {
            Value::Null => {
                mock.entries("initialize")[0]["message"]["params"]["capabilities"].clone()
            }
            meta => meta["io.modelcontextprotocol/clientCapabilities"].clone(),
        };
        assert_eq!(declared, json!({}));
    }
}

#[test]
fn an_old_server_is_reached_however_it_treats_discovery() {
    let error = json!({ "server/discover": { "code": -32602, "message": "What?" } });
    for script in [
        json!({ "errors": error }),
        json!({ "results": { "server/discover": {} } }),
        json!({ "hold": ["server/discover"] }),
        json!({ "crash_on": ["server/discover"] }),
    ] {
        for mock in [MockServer::stdio(script.clone()), MockServer::http(script)] {
            let (_server, anna) = serve(&mock, "");
            assert_eq!(read(&anna, "count"), 1);
        }
    }
}

#[test]
fn a_restart_skips_the_discovery_that_failed_before() {
    let mock = MockServer::stdio(json!({ "crash_on": ["server/discover"] }));
    let (_server, anna) = serve(&mock, "");
    read(&anna, "echo");
    post(&anna, "read/crash").fails(502, "UPSTREAM_ERROR");
    read(&anna, "echo");
    assert_eq!(mock.entries("server/discover").len(), 1);
}

#[test]
fn a_slow_start_is_not_taken_for_a_refusal() {
    let mock = MockServer::stdio(json!({ "generation": "modern", "hold": ["server/discover"] }));
    let (server, _) = serve(&mock, "");
    let call = begin(&server, "anna", "read/echo");
    mock.wait_for("initialize", 1);
    mock.release("hold");
    assert_eq!(status_of(&call), 200);
    assert_eq!(mock.started().len(), 1);
}

#[test]
fn a_server_that_changes_its_generation_is_followed() {
    let mock = MockServer::stdio(json!({}));
    let (_server, anna) = serve(&mock, "");
    for generation in ["modern", "legacy"] {
        read(&anna, "echo");
        post(&anna, "read/crash").fails(502, "UPSTREAM_ERROR");
        mock.edit(|script| script["generation"] = generation.into());
        assert_eq!(read(&anna, "count"), 1);
    }
}

#[test]
fn every_published_legacy_revision_is_accepted_and_repeated() {
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mock = MockServer::http(json!({ "revision": revision }));
        let (_server, anna) = serve(&mock, "");
        read(&anna, "echo");
        let call = &mock.entries("tools/call")[0];
        assert_eq!(call["headers"]["mcp-protocol-version"], revision);
    }
}

#[test]
fn an_unknown_revision_is_named_in_the_log() {
    let mock = MockServer::stdio(json!({ "revision": "2099-01-01" }));
    let (server, anna) = serve(&mock, "");
    post(&anna, "read/echo").fails(503, "SOURCE_UNAVAILABLE");
    server.wait_for_log("2099-01-01");
}

#[test]
fn a_start_goes_on_after_its_first_caller_has_timed_out() {
    let mock = MockServer::stdio(json!({ "hold": ["initialize"] }));
    let (_server, anna) = serve(&mock, "");
    let first = post(&anna, "hasty/count");
    first.fails(504, "TIMEOUT");
    assert!(!may_have_been_made(&first), "{}", first.text);
    mock.release("hold");
    assert_eq!(read(&anna, "count"), 1);
    assert_eq!(mock.started().len(), 1);
}
