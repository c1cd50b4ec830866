//! Tests readiness, the health of sources, and traces.

mod collector;
mod export;
mod ready;
mod secrecy;
mod sources;
mod spans;

use crate::support::{Mock, NOTES, Project};

const HEAD: &str = "
version: 1
mcp: { enabled: true, read_only: false }
groups: { ADMINS: { profiles: [admin] } }
users:
  agent: { groups: [NATIVE_MCP_CLIENT], token: agent }
  olga: { groups: [ADMINS, NATIVE_MCP_CLIENT], token: olga }
x-tool: &tool { type: mcp, groups: [AUTHENTICATED] }
sources:
  db: { sqlite: data.db, init: data.sql }
";

/// The map has the database `db` with its notes, and then `sources`.
fn project(sources: &str, routes: &str) -> Project {
    Project::new(&format!("{HEAD}  {sources}\nroutes:\n{routes}\n")).with("data.sql", NOTES)
}

/// Returns the source `crm`, with further `keys`.
fn crm(mock: &Mock, keys: &str) -> String {
    format!("crm: {{ http: 'http://{}', {keys} }}", mock.address)
}

const NOTE: &str = "
  GET /notes/{id}:
    <<: *tool
    mcp: { code: get_note, description: Get a note }
    params: { id: integer }
    sql: { source: db, query: 'SELECT text FROM notes WHERE id = :id' }";

const PING: &str = "
  GET /ping: { <<: *tool, http: { source: crm, path: /ping } }";
