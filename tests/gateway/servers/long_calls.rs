//! Tests that progress and cancellation pass between a client of 2025 and a server.

use serde_json::json;

use super::mock::MockServer;
use crate::support::{EventStream, HEAD, Project, eventually};

#[test]
fn a_client_sees_the_servers_progress_and_cancels_its_call() {
    for mock in MockServer::of_every_kind(json!({})) {
        let source = format!("other: {{ mcp: {} }}", mock.address());
        let map = HEAD.replace("db: { sqlite: data.db, init: data.sql }", &source)
            + "routes:
  POST /work:
    <<: *tool
    read_only: true
    mcp: { code: work, description: d }
    params: { key: string }
    forward: { source: other, tool: progress }";
        let server = Project::new(&map).serve();
        let params = json!({ "name": "work", "arguments": { "key": "never" }, "_meta": { "progressToken": "t" } });
        let call = json!({ "jsonrpc": "2.0", "id": 4, "method": "tools/call", "params": params })
            .to_string();
        let headers = format!(
            "Accept: text/event-stream\r\nContent-Length: {}\r\n",
            call.len()
        );
        let mut stream =
            EventStream::read(server.begin_request("agent", "POST /mcp", &headers, &call));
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
