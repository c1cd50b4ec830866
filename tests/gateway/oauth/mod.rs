//! Tests sources that get their access tokens by OAuth.

mod provider;
mod real_server;
mod refusals;
mod renewals;
mod rotation;
mod secrecy;
mod token_requests;
mod waiting;

use std::sync::Barrier;

use serde_json::{Value, json};

pub use self::provider::Provider;
use crate::support::{Client, Project, Server};

const CLIENT: &str = "client_id: gateway, client_secret: '${SECRET}'";
pub const REFRESHING: &str =
    "client_id: gateway, client_secret: '${SECRET}', refresh_token: '${REFRESH}'";
const CLIENT_SECRET: &str = "client-secret";
const FIRST_REFRESH_TOKEN: &str = "refresh-token-0";

/// A map whose only source is at `API`, and has these keys in `oauth` beside its `token_url`.
fn map(keys: &str) -> String {
    format!(
        "
version: 1
mcp: {{ enabled: true, read_only: false }}
state: {{ postgres: '${{STATE:-}}' }}
users:
  agent: {{ groups: [NATIVE_MCP_CLIENT], token: agent }}
sources:
  crm:
    http: '${{API}}'
    oauth: {{ token_url: '${{TOKEN_URL}}', {keys} }}
x-open: &open {{ groups: [AUTHENTICATED] }}
routes:
  GET /items: {{ <<: *open, params: {{ filter: object }}, http: {{}} }}
  GET /hasty: {{ <<: *open, limits: {{ timeout: 200ms }}, http: {{ path: /items }} }}
  GET /own: {{ <<: *open, http: {{ headers: {{ Authorization: Anonymous }} }} }}
  POST /items:
    <<: *open
    type: mcp
    mcp: {{ code: add_item, description: Adds an item }}
    params: {{ name: string }}
    http: {{}}
"
    )
}

fn with_source(project: Project, keys: &str, api: &str, token_url: &str) -> Project {
    project
        .with("routes.yaml", map(keys))
        .env("API", api)
        .env("TOKEN_URL", token_url)
        .env("SECRET", CLIENT_SECRET)
        .env("REFRESH", FIRST_REFRESH_TOKEN)
}

/// Replaces the project's map, and checks that its state keeps a refresh token across a restart.
pub fn assert_keeps_rotated_tokens(project: Project) {
    let provider = Provider::start();
    let project = provider.add_to(project, REFRESHING);
    for _ in 0..2 {
        provider.expire_token();
        assert_eq!(read(&project.clone().serve()), 200);
    }
}

fn agent(server: &Server) -> Client {
    server.bearer("agent")
}

pub fn read(server: &Server) -> u16 {
    agent(server).get("/items").status
}

fn item() -> Value {
    json!({ "name": "tea" })
}

/// Reads `count` times at once, from each server in turn, and returns the statuses.
fn read_at_once(servers: &[Server], count: usize) -> Vec<u16> {
    let barrier = &Barrier::new(count);
    std::thread::scope(|threads| {
        let start = |server| {
            threads.spawn(move || {
                barrier.wait();
                read(server)
            })
        };
        let calls: Vec<_> = servers.iter().cycle().take(count).map(start).collect();
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    })
}
