//! Checks that the mock server is as strict as the other tests rely on.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::mock::MockServer;
use crate::support::Client;

fn request(id: u32, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

#[test]
fn a_legacy_child_shakes_hands_once_and_serves_calls_side_by_side() {
    let mock = MockServer::stdio(json!({}));
    let words = mock.command();
    let mut command = Command::new(&words[0]);
    let mut child = command
        .arg(&words[1])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut next = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap();

    let codes = ["server/discover", "initialize", "initialize"].map(|method| {
        writeln!(input, "{}", request(1, method, json!({}))).unwrap();
        next()["error"]["code"].as_i64()
    });
    assert_eq!(codes, [Some(-32601), None, Some(-32600)]);

    for (id, name) in [(2, "wait"), (3, "count")] {
        writeln!(
            input,
            "{}",
            request(id, "tools/call", json!({ "name": name }))
        )
        .unwrap();
    }
    assert_eq!(next()["id"], 3);
    mock.release("wait");
    assert_eq!(next()["id"], 2);

    drop(input);
    child.wait().unwrap();
    assert_eq!(mock.started(), [u64::from(child.id())]);
}

#[test]
fn an_expired_session_gets_404() {
    let mock = MockServer::http(json!({ "sessions": true, "sse": true }));
    let client = Client::new(&mock.url());
    let opened = client.post("", request(1, "initialize", json!({})));
    let client = client.header("Mcp-Session-Id", opened.header("mcp-session-id").unwrap());
    let ping = || client.post("", request(2, "ping", json!({})));
    assert_eq!(
        ping().text,
        "event: message\ndata: {\"jsonrpc\":\"2.0\",\"id\":2,\"result\":{}}\n\n"
    );
    mock.expire_sessions();
    assert_eq!(ping().status, 404);
}

#[test]
fn a_modern_server_checks_its_headers() {
    let tools = json!([{ "name": "a" }, { "name": "b" }]);
    let mock = MockServer::http(json!({ "generation": "modern", "tools": tools, "page_size": 1 }));
    let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28" });
    let list = request(1, "tools/list", json!({ "_meta": meta }));
    let client = Client::new(&mock.url()).header("MCP-Protocol-Version", "2026-07-28");
    assert_eq!(
        client.post("", list.clone()).json()["error"]["code"],
        -32020
    );
    let page = client
        .header("Mcp-Method", "tools/list")
        .post("", list)
        .json();
    assert_eq!(page["result"]["nextCursor"], "1");
}
