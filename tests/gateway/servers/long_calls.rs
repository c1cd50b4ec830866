//! Tests that progress and cancellation pass between a client of 2025 and a server.

use serde_json::{Value, json};

use super::mock::MockServer;
use crate::support::{EventStream, HEAD, Project, Server, eventually};

/// Calls the mock's `progress` through a gateway, with the id 4 and the progress token `t`.
fn call_progress(mock: &MockServer, arguments: Value) -> (Server, EventStream) {
    let source = format!("other: {{ mcp: {} }}", mock.address());
    let map = HEAD.replace("db: { sqlite: data.db, init: data.sql }", &source)
        + "routes:
  POST /work:
    <<: *tool
    read_only: true
    mcp: { code: work, description: d }
    params: { key: string, repeats: integer }
    forward: { source: other, tool: progress }";
    let server = Project::new(&map).serve();
    let params =
        json!({ "name": "work", "arguments": arguments, "_meta": { "progressToken": "t" } });
    let call =
        json!({ "jsonrpc": "2.0", "id": 4, "method": "tools/call", "params": params }).to_string();
    let headers = format!(
        "Accept: text/event-stream\r\nContent-Length: {}\r\n",
        call.len()
    );
    let stream = EventStream::read(server.begin_request("agent", "POST /mcp", &headers, &call));
    (server, stream)
}

#[test]
fn a_server_that_repeats_its_progress_does_not_silence_the_gateway() {
    let mock = MockServer::http(json!({}));
    let (_server, mut stream) = call_progress(&mock, json!({ "repeats": 150 }));
    let values = [(); 4].map(|()| stream.next_event().unwrap()["params"]["progress"].as_f64());
    assert_eq!(values, [1.0, 2.0, 3.0, 3.000001].map(Some));
}

#[test]
fn a_client_sees_the_servers_progress_and_cancels_its_call() {
    for mock in MockServer::of_every_kind(json!({})) {
        let (server, mut stream) = call_progress(&mock, json!({ "key": "never" }));
        for done in 1..=3 {
            let update = &stream.next_event().unwrap()["params"];
            assert_eq!(update["progressToken"], "t");
            assert_eq!(update["progress"], done);
        }

        let params = json!({ "requestId": 4 });
        let cancellation =
            json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params });
        server.bearer("agent").post("/mcp", cancellation);
        assert_eq!(stream.next_event().unwrap()["error"]["code"], -32800);
        eventually("the server to be told", || {
            let mut events = ["cancelled", "disconnected"].into_iter();
            events.find(|event| !mock.entries(event).is_empty())
        });
    }
}
