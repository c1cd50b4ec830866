//! Tests databases as people host them: their URLs, certificates and other users.

mod certificates;
mod conversions;
mod mysql_protocol;
mod shared_file;
mod urls;

use crate::support::{Database, Project};

/// Returns the response to a route that runs `query` on the database at `address`.
fn ask(project: Project, database: &Database, address: &str, query: &str) -> String {
    let route =
        format!("\n  GET /q: {{ public: true, sql: {{ query: \"{query}\", result: row }} }}");
    let project = project.with("routes.yaml", database.map(&route));
    project
        .env("DB", address)
        .serve()
        .anonymous()
        .get("/q")
        .text
}
