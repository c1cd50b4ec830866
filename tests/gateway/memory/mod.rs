//! Tests the budget that requests and unsent answers share.

mod answers;
mod bodies;
mod connections;
mod setting;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use socket2::{Domain, Socket, Type};

use crate::support::{NOTES, Project, Server, eventually};

const MIB: usize = 1 << 20;
/// One caller's part of the budget in [`project`].
const SHARE: usize = 12 * MIB;

fn project(more_sources: &str, more_routes: &str) -> Project {
    let map = format!(
        "version: 1
mcp: {{ enabled: true, read_only: false }}
limits: {{ memory: 16MiB }}
users:
  greedy: {{ groups: [NATIVE_MCP_CLIENT], token: greedy }}
  other: {{ groups: [NATIVE_MCP_CLIENT], token: other }}
sources:
  db: {{ sqlite: data.db, init: data.sql }}
  {more_sources}
x-tool: &tool {{ type: mcp, groups: [AUTHENTICATED] }}
x-size: &size {{ size: {{ type: integer, required: true }} }}
routes:
  GET /metrics: {{ public: true }}
  GET /text:
    <<: *tool
    mcp: {{ code: text, description: A text of some size }}
    params: *size
    sql: {{ source: db, query: 'SELECT hex(zeroblob(:size / 2)) AS text' }}
  POST /count:
    <<: *tool
    read_only: true
    mcp: {{ code: count, description: Count the items }}
    params: {{ items: {{ type: array, items: {{}} }}, text: {{ type: string }} }}
    respond: {{ json: {{ items: '{{{{ (args.items or []) | length }}}}' }} }}
  {more_routes}"
    );
    Project::new(&map.replace("args.items", "args[\"items\"]")).with("data.sql", NOTES)
}

fn with_limits(limits: &str) -> Project {
    let project = project("", "");
    let map = project.read("routes.yaml").replace("memory: 16MiB", limits);
    project.with("routes.yaml", map)
}

fn metric(server: &Server, name: &str) -> usize {
    let page = server.anonymous().get("/metrics").text;
    let prefix = format!("routegate_{name} ");
    let value = page.lines().find_map(|line| line.strip_prefix(&prefix));
    value.unwrap().parse().unwrap()
}

fn used(server: &Server) -> usize {
    metric(server, "memory_used_bytes")
}

fn wait_until_all_is_free(server: &Server) {
    eventually("the memory to be free", || {
        (used(server) == 0).then_some(())
    });
}

/// Sends a request on a connection whose small buffer leaves the answer with the gateway.
fn send_unread(server: &Server, token: &str, request: &str, body: &str) -> TcpStream {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.set_recv_buffer_size(64 << 10).unwrap();
    let address: std::net::SocketAddr = server.address.parse().unwrap();
    socket.connect(&address.into()).unwrap();
    let (method, path) = request.split_once(' ').unwrap();
    let credentials = match token {
        "" => String::new(),
        token => format!("Authorization: Bearer {token}\r\n"),
    };
    let length = body.len();
    let mut stream = TcpStream::from(socket);
    write!(
        stream,
        "{method} /api{path} HTTP/1.1\r\nHost: x\r\n{credentials}Content-Length: {length}\r\n\r\n{body}"
    )
    .unwrap();
    stream
}

/// Returns how many bytes arrive before the gateway ends the connection.
fn bytes_until_closed(mut stream: TcpStream) -> usize {
    let patience = Duration::from_secs(30);
    stream.set_read_timeout(Some(patience)).unwrap();
    let mut received = Vec::new();
    if let Err(error) = stream.read_to_end(&mut received) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    received.len()
}

fn tool_call(id: usize, name: &str, arguments: Value) -> Value {
    let params = json!({ "name": name, "arguments": arguments });
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params })
}
