//! Provides the helpers that the tests and the benchmarks share.

mod client;
mod company_provider;
mod daemon;
mod database;
mod events;
mod mock;
mod probes;
mod process;
mod project;
mod relay;
mod server;

pub use client::{Client, Response, ToolResult};
pub use company_provider::CompanyProvider;
pub use daemon::Daemon;
pub use database::{Database, Engine, PrivateServer, SERVER_ENGINES};
pub use events::EventStream;
pub use mock::{Mock, ReceivedPart, ReceivedRequest, Socket, respond};
pub use probes::{OfficialClient, Script, probe_with_official_clients, run_script};
pub use process::Usage;
pub use project::{Project, Run};
pub use relay::Relay;
pub use server::{Server, eventually, status_of};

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
    let server = Project::new(&format!("{HEAD}routes:{routes}"))
        .with("data.sql", script)
        .serve();
    let agent = server.bearer("agent");
    (server, agent)
}

/// Returns the path of a file or folder among the public inputs that `.ci/run` provides.
pub fn input_path(name: &str) -> std::path::PathBuf {
    std::path::Path::new(&required_env("INPUTS_DIR")).join(name)
}

pub fn required_env(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set"))
}

/// Returns a loopback port that nothing listens on.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// Sends a signal. `name` has the form that `kill` takes, such as `-TERM`.
pub fn signal(process: &std::process::Child, name: &str) {
    assert!(
        std::process::Command::new("kill")
            .args([name, &process.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
}

/// Returns whether any part of a map would get this diagnostic, only because the rest is missing.
pub fn is_about_the_whole(diagnostic: &serde_json::Value) -> bool {
    diagnostic["rule"].as_str().is_some_and(|rule| {
        rule.starts_with("unused-") || matches!(rule, "unreachable-route" | "unusable-sign-in")
    })
}

/// Reads a file of this repository.
pub fn own_file(name: &str) -> String {
    std::fs::read_to_string(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

/// Returns a copy of the tea shop example, with its tests.
pub fn tea_shop() -> Project {
    let files = [
        "routes.yaml",
        "routes.test.yaml",
        "examples/shop/shop.sql",
        "examples/shop/receipt.sql",
        "templates/receipt.md.j2",
        "templates/prices.csv.j2",
    ];
    files.iter().fold(Project::empty(), |project, name| {
        project.with(name, own_file(name))
    })
}
