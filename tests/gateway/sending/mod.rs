//! Tests how requests travel to an HTTP service: `rate`, `connections`, `retry`, `redirects` and
//! `proxy`.

mod connections;
mod keys;
mod proxy;
mod rate;
mod redirects;
mod retry;

use crate::support::{Client, Mock, Project, Server};

const CALLERS: usize = 10;

/// A map whose source has `keys`. Its users are `u0`, `u1` and so on, and their tokens are their
/// names.
fn map(url: &str, keys: &str) -> String {
    let users: String = (0..CALLERS)
        .map(|n| format!("\n  u{n}: {{ token: u{n} }}"))
        .collect();
    format!(
        "version: 1
mcp: {{ enabled: true }}
users:{users}
sources: {{ up: {{ http: '{url}', {keys} }} }}
routes:
  GET /items: {{ groups: [AUTHENTICATED], params: {{ owner: string }}, http: {{}} }}
  GET /tool: {{ type: mcp, groups: [AUTHENTICATED], mcp: {{ code: tool, description: Reads }}, http: {{}} }}
  GET /hurried: {{ groups: [AUTHENTICATED], limits: {{ timeout: 500ms }}, http: {{}} }}
  POST /items: {{ groups: [AUTHENTICATED], params: {{ n: integer }}, http: {{}} }}
  POST /search: {{ groups: [AUTHENTICATED], read_only: true, params: {{ n: integer }}, http: {{}} }}
"
    )
}

fn map_over(mock: &Mock, keys: &str) -> String {
    map(&format!("http://{}", mock.address), keys)
}

fn serve(mock: &Mock, keys: &str) -> (Server, Client) {
    let server = Project::new(&map_over(mock, keys)).serve();
    let caller = server.bearer("u0");
    (server, caller)
}

/// Returns the method and target of each request since the last call.
fn request_lines(mock: &Mock) -> Vec<String> {
    let requests = mock.take().into_iter();
    requests
        .map(|request| format!("{} {}", request.method, request.target))
        .collect()
}
