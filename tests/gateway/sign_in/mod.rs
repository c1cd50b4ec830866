//! Tests the gateway as an authorization server.

mod actors;
mod consent;
mod console;
mod documents;
mod grants;
mod official;
mod oversight;
mod provider;
mod registration;
mod requests;
mod tokens;

use self::actors::{App, Browser, Tokens};
use crate::support::{NOTES, Project, Server};

/// The gateways' public address. No request goes there: the tests act as its proxy.
const URL: &str = "https://gw.example";

const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false }
auth:
  sign_in: { url: 'https://gw.example' }
groups: { SALES: {}, BOSSES: { profiles: [admin] } }
users:
  anna: { groups: [NATIVE_MCP_CLIENT, SALES, BOSSES], password: anna-password }
  boris: { groups: [NATIVE_MCP_CLIENT], password: boris-password }
  clerk: { groups: [SALES], password: clerk-password }
sources:
  db: { sqlite: data.db, init: data.sql }
routes:
  GET /me: { type: mcp, groups: [AUTHENTICATED], mcp: { code: whoami, description: Who calls }, respond: { text: '{{ caller.name }}' } }
  GET /notes: { type: mcp, groups: [SALES], mcp: { code: list_notes, description: The notes }, sql: { query: SELECT * FROM notes } }
  POST /notes: { type: mcp, groups: [SALES], mcp: { code: add_note, description: Add a note }, sql: { query: \"INSERT INTO notes (text) VALUES (random())\" } }
  GET /report: { type: api, groups: [SALES], respond: { text: only over REST } }
";

fn project(map: &str) -> Project {
    Project::new(map).with("data.sql", NOTES)
}

fn serve() -> Server {
    project(MAP).serve()
}

/// Registers a client, and lets `user` allow it. `access` is `read` or `write`.
fn connect(server: &Server, user: &str, access: &str) -> (App, Tokens) {
    let app = App::register(server);
    let code = Browser::new(server).allow(&app, user, access);
    let tokens = Tokens::of(&app.redeem(&code, &[]));
    (app, tokens)
}
