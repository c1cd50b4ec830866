//! Tests the client of other MCP servers: its handshakes, sessions and processes.

mod environment;
mod floods;
mod handshake;
mod hangs;
mod http;
mod lost_sessions;
mod messages;
mod processes;
mod sending;
mod sessions;
mod writes;

use std::net::TcpStream;

use serde_json::{Value, json};

use super::mock::MockServer;
use crate::support::{Client, Project, Response, Server, eventually};

const TOOLS: [&str; 10] = [
    "echo",
    "whoami",
    "count",
    "wait",
    "progress",
    "crash",
    "large",
    "flood",
    "ask",
    "grandchild",
];

/// Returns a map with these sources, each given by its name and its keys. Each of the mock's tools
/// has the routes `/SOURCE/read/TOOL`, `/SOURCE/write/TOOL`, and `/SOURCE/hasty/TOOL`, which is a
/// write with a short timeout.
fn map_of(sources: &[(&str, String)]) -> String {
    let mut map = "
version: 1
mcp: { enabled: true, read_only: false }
users:
  anna: { token: anna, groups: [NATIVE_MCP_CLIENT], secrets: { key: '${ANNA:-anna-s3cret}' } }
  boris: { token: boris, groups: [NATIVE_MCP_CLIENT], secrets: { key: '${BORIS:-boris-s3cret}' } }
  clara: { token: clara, groups: [NATIVE_MCP_CLIENT], secrets: { key: '${CLARA:-clara-s3cret}' } }
x-route: &route
  groups: [AUTHENTICATED]
  params: { key: string, text: string, line: string, stream: string, method: string, bytes: integer }
sources:
"
    .to_owned();
    for (name, keys) in sources {
        map += &format!("  {name}: {{ {keys} }}\n");
    }
    map += "routes:\n";
    for (source, _) in sources {
        for tool in TOOLS {
            let common = format!("<<: *route, forward: {{ source: {source}, tool: {tool} }}");
            let published =
                format!("type: mcp, mcp: {{ code: {source}_{tool}, description: A tool }}");
            map += &format!(
                "  POST /{source}/read/{tool}: {{ {common}, read_only: true, {published} }}
  POST /{source}/write/{tool}: {{ {common} }}
  POST /{source}/hasty/{tool}: {{ {common}, limits: {{ timeout: 300ms }} }}\n"
            );
        }
    }
    map
}

/// Returns a map whose only source is `mock`, under the name `s`, with further keys.
fn map(mock: &MockServer, keys: &str) -> String {
    map_of(&[("s", format!("mcp: {}, {keys}", mock.address()))])
}

/// Returns the gateway and a client for the user `anna`.
fn serve_map(map: &str) -> (Server, Client) {
    let server = Project::new(map).serve();
    let anna = server.bearer("anna");
    (server, anna)
}

fn serve(mock: &MockServer, keys: &str) -> (Server, Client) {
    serve_map(&map(mock, keys))
}

/// Calls a route of the source `s` with no arguments.
fn post(client: &Client, route: &str) -> Response {
    client.post(&format!("/s/{route}"), json!({}))
}

/// Returns the result of a read that must succeed.
#[track_caller]
fn read(client: &Client, tool: &str) -> Value {
    let response = post(client, &format!("read/{tool}"));
    assert_eq!(response.status, 200, "{}", response.text);
    response.json()
}

/// Sends a call of the source `s`, and does not wait for its response.
fn begin(server: &Server, user: &str, route: &str) -> TcpStream {
    let headers = "Content-Type: application/json\r\nContent-Length: 2\r\n";
    server.begin_request(user, &format!("POST /s/{route}"), headers, "{}")
}

fn may_have_been_made(response: &Response) -> bool {
    response.text.contains("may have been made")
}

fn wait_until_none_runs(mock: &MockServer) {
    eventually("every process to end", || {
        mock.running().is_empty().then_some(())
    });
}

/// Returns the JSON-RPC methods that the mock has got, apart from subscriptions.
fn methods(mock: &MockServer) -> Vec<String> {
    let log = mock.log();
    let methods = log.iter().filter_map(|it| it["message"]["method"].as_str());
    let methods = methods.filter(|method| *method != "subscriptions/listen");
    methods.map(Into::into).collect()
}
