//! Measures whether the business-data tools slow down as the objects and their versions grow.

use std::time::Instant;

use serde_json::json;

use crate::median;
use crate::support::{Database, Engine, PrivateServer, Project, Server};

const SIZES: [u64; 2] = [1_000, 1_000_000];
const CALLS: u64 = 300;
const TOOLS: [&str; 3] = ["getObject", "listObjectHistory", "putObject"];

const TABLES: &str = "
CREATE TABLE orders (id INTEGER PRIMARY KEY, region TEXT, note TEXT, posted INTEGER);
CREATE TABLE lines (order_id INTEGER REFERENCES orders, n INTEGER, qty INTEGER, PRIMARY KEY (order_id, n));
CREATE TABLE stock (order_id INTEGER, qty INTEGER);
CREATE INDEX stock_by_order ON stock (order_id);";

const ROWS: &str = r#"
INSERT INTO orders WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < SIZE) SELECT i, 'EU', 'new', 1 FROM n;
INSERT INTO lines SELECT id, 1, 5 FROM orders;
INSERT INTO stock SELECT id, -5 FROM orders;
INSERT INTO routegate_versions SELECT 'Document.Order', '{"id":' || id || '}', 1, 1, id, 'agent', 'postObject', NULL,
  '{"row":{"id":' || id || ',"region":"EU","note":"new","posted":1},"sections":{"Lines":[{"order_id":' || id
  || ',"n":1,"qty":5}]},"movements":{"AccumulationRegister.Stock":[{"order_id":' || id || ',"qty":-5}]}}' FROM orders;
ANALYZE;"#;

const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false }
groups: { ALL: { profiles: [user] } }
users: { agent: { groups: [ALL, NATIVE_MCP_CLIENT], token: agent, attrs: { region: EU } } }
sources: { db: { ENGINE: '${DB}' } }
data:
  read: ALL
  write: ALL
  objects:
    Document.Order:
      table: orders
      posted: posted
      scope: { region: caller.region }
      sections: { Lines: { table: lines, owner: order_id } }
      movements: { AccumulationRegister.Stock: 'SELECT -qty AS qty FROM lines WHERE order_id = :id' }
    AccumulationRegister.Stock: { table: stock, recorder: order_id }";

pub fn run() {
    println!("| Engine | Tool | A thousand | A million | Ratio |\n|---|---|---|---|---|");
    for engine in [Engine::Sqlite, Engine::Postgres] {
        let shops = SIZES.map(|size| (size, open(engine, size)));
        for tool in TOOLS {
            // The two databases take turns, so that both meet the same noise.
            let (small, large) = (0..CALLS)
                .map(|turn| {
                    shops
                        .each_ref()
                        .map(|(size, (server, ..))| millis(server, tool, turn * size / CALLS + 1))
                        .into()
                })
                .unzip();
            let small = median(small);
            let large = median(large);
            println!(
                "| {} | `{tool}` | {small:.2} ms | {large:.2} ms | {:.2} |",
                engine.key(),
                large / small
            );
        }
    }
}

fn open(engine: Engine, size: u64) -> (Server, Database, Option<PrivateServer>) {
    let versions = include_str!("../../src/objects/sql/versions_1.sql");
    let script = format!(
        "{TABLES}{versions};{}",
        ROWS.replace("SIZE", &size.to_string())
    );
    let (private_server, database) = match engine {
        Engine::Sqlite => (None, Database::new(engine, &script)),
        _ => {
            let (private_server, database) = PrivateServer::new(engine, &script);
            (Some(private_server), database)
        }
    };
    (
        Project::new(&MAP.replace("ENGINE", engine.key()))
            .env("DB", &database.address())
            .serve(),
        database,
        private_server,
    )
}

fn millis(server: &Server, tool: &str, id: u64) -> f64 {
    let mut arguments = json!({ "name": "Document.Order", "id": id });
    if tool == "putObject" {
        arguments["data"] = json!({ "note": "changed", "Lines": [{ "n": 1, "qty": 6 }] });
    }
    let agent = server.bearer("agent");
    let started = Instant::now();
    let response = agent.call(tool, arguments).json();
    let took = started.elapsed();
    assert_eq!(
        response["version"]
            .as_u64()
            .or(response["rows"][0]["version"].as_u64()),
        Some(1 + u64::from(tool == "putObject"))
    );
    took.as_secs_f64() * 1000.0
}
