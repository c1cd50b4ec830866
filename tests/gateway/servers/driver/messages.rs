//! Tests the messages around a call: the server's requests, progress and cancellation.

use super::*;

fn legacy_servers(script: Value) -> [MockServer; 2] {
    let [process, _, remote, _] = MockServer::of_every_kind(script);
    [process, remote]
}

/// Calls a tool, and returns the `params` of each progress notification.
fn progress_of(client: &Client, token: &str, arguments: Value) -> Vec<Value> {
    let params = json!({ "name": "s_progress", "arguments": arguments, "_meta": { "progressToken": token } });
    let client = client.header("Accept", "application/json, text/event-stream");
    let text = client.rpc("tools/call", params).text;
    let events = text.lines().filter_map(|line| line.strip_prefix("data: "));
    let events = events.map(|event| serde_json::from_str::<Value>(event).unwrap());
    let updates = events.filter(|event| event["method"] == "notifications/progress");
    updates.map(|mut event| event["params"].take()).collect()
}

#[test]
fn a_ping_is_answered_even_while_the_only_connection_is_busy() {
    for mock in legacy_servers(json!({})) {
        let (_server, anna) = serve(&mock, "connections: 1");
        assert_eq!(read(&anna, "ask")["result"], json!({}));
    }
}

#[test]
fn any_other_request_of_a_server_is_refused() {
    for mock in legacy_servers(json!({})) {
        let (_server, anna) = serve(&mock, "");
        for method in ["sampling/createMessage", "roots/list", "elicitation/create"] {
            let answer = anna.post("/s/read/ask", json!({ "method": method }));
            assert_eq!(answer.json()["error"]["code"], -32601);
        }
    }
}

#[test]
fn a_server_is_not_asked_for_progress_that_nobody_wants() {
    for mock in MockServer::of_every_kind(json!({})) {
        let (_server, anna) = serve(&mock, "");
        anna.call("s_progress", json!({}));
        assert_eq!(mock.calls()[0]["_meta"].get("progressToken"), None);
    }
}

#[test]
fn progress_reaches_only_its_own_call_even_if_tokens_are_equal() {
    for mock in MockServer::of_every_kind(json!({})) {
        let (server, anna) = serve(&mock, "");
        let boris = server.bearer("boris");
        let steps = [1, 2, 3].map(|step| json!(format!("step {step}")));
        let words =
            |updates: Vec<Value>| Vec::from_iter(updates.iter().map(|it| it["message"].clone()));
        std::thread::scope(|scope| {
            let held = scope.spawn(|| progress_of(&boris, "same", json!({ "key": "go" })));
            mock.wait_for("tools/call", 1);
            let quick = progress_of(&anna, "same", json!({}));
            mock.release("go");
            assert_eq!(words(quick), steps);
            assert_eq!(words(held.join().unwrap()), steps);
        });
    }
}

#[test]
fn a_credential_is_masked_in_progress() {
    let mock = MockServer::stdio(json!({}));
    let project = Project::new(&map(&mock, "env: { KEY: '${secret:key}' }"));
    let server = project.env("ANNA", "step").serve();
    let updates = progress_of(&server.bearer("anna"), "token", json!({}));
    assert_eq!(updates[0]["message"], "*** 1");
}

#[test]
fn a_timeout_cancels_the_call_and_keeps_the_session() {
    let modern = MockServer::stdio(json!({ "generation": "modern" }));
    for mock in legacy_servers(json!({})).into_iter().chain([modern]) {
        let (_server, anna) = serve(&mock, "");
        read(&anna, "count");
        post(&anna, "hasty/wait").fails(504, "TIMEOUT");
        let cancelled = &mock.wait_for("notifications/cancelled", 1)[0]["message"];
        let call = &mock.entries("tools/call")[1]["message"];
        assert_eq!(cancelled["params"]["requestId"], call["id"]);
        assert_eq!(read(&anna, "count"), 2);
    }
}

#[test]
fn a_caller_who_leaves_cancels_a_read() {
    for mock in legacy_servers(json!({})) {
        let (server, _) = serve(&mock, "");
        let call = begin(&server, "anna", "read/wait");
        mock.wait_for("tools/call", 1);
        drop(call);
        mock.wait_for("notifications/cancelled", 1);
    }
}

#[test]
fn a_modern_http_call_is_cancelled_by_closing_its_request() {
    let mock = MockServer::http(json!({ "generation": "modern", "sse": true }));
    let (_server, anna) = serve(&mock, "");
    read(&anna, "echo");
    post(&anna, "hasty/wait").fails(504, "TIMEOUT");
    mock.wait_for("disconnected", 1);
    assert_eq!(mock.entries("notifications/cancelled").len(), 0);
}
