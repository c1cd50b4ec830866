//! Tests what the gateway makes of an upstream's answer.

mod encodings;
mod errors;
mod response;
mod toolchain;
mod xml;

use crate::support::{Client, Mock, Server, respond};

/// Serves `GET /x`, which has these other keys, over a service that always gives one 200.
fn serve_one(headers: &str, body: impl AsRef<[u8]>, keys: &str) -> (Mock, Server, Client) {
    let headers = format!("{headers}\r\n");
    let body = body.as_ref().to_vec();
    let mock = Mock::new(move |_, socket| respond(socket, 200, &headers, &body));
    let (server, agent) = mock.serve(&format!(
        "\n  GET /x: {{ <<: *tool, mcp: {{ code: x, description: X }}, http: {{}}, {keys} }}"
    ));
    (mock, server, agent)
}
