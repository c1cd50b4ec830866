mod client;
mod project;
mod server;

pub use client::{Answer, Client, ToolAnswer};
pub use project::Project;
pub use server::{Server, eventually};

/// The start of a map with one database, and a user `agent` whose token is its name.
pub const HEAD: &str = "
version: 1
mcp: { enabled: true, read_only: false }
users:
  agent: { groups: [NATIVE_MCP_CLIENT], token: agent, attrs: { region: EU } }
sources:
  db: { sqlite: data.db, init: data.sql }
x-tool: &tool { type: mcp, groups: [AUTHENTICATED] }
";

pub const NOTES: &str = "
CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);
INSERT INTO notes VALUES (1, 'one'), (2, 'two'), (3, 'three');
";

/// Serves `routes` after [`HEAD`], over a database made by `script`.
pub fn serve_routes(script: &str, routes: &str) -> (Server, Client) {
    let server = Project::new(&format!("{HEAD}routes:{routes}")).with("data.sql", script).serve();
    let agent = server.bearer("agent");
    (server, agent)
}
