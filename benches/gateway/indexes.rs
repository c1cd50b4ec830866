//! Measures a scoped `query` on a million rows against the same SELECT as an `sql` route.

use std::time::Instant;

use serde_json::{Value, json};

use crate::median;
use crate::support::{Client, Database, Engine, PrivateServer, Project};

const ROWS: u64 = 1_000_000;
const CALLS: u64 = 1000;

const TABLES: &str = "
CREATE TABLE customers (id INTEGER PRIMARY KEY, region TEXT, email TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, region TEXT, customer_id INTEGER, total INTEGER);
INSERT INTO customers WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ROWS)
  SELECT i, CASE i % 2 WHEN 1 THEN 'EU' ELSE 'US' END, 'mail' || i FROM n;
INSERT INTO orders SELECT id, region, id, id % 100 FROM customers;
CREATE INDEX by_email ON customers (email);
CREATE INDEX by_customer ON orders (customer_id);
ANALYZE;";

const MAP: &str = "
version: 1
mcp: { enabled: true }
groups: { ALL: { profiles: [user] } }
users: { agent: { groups: [ALL, NATIVE_MCP_CLIENT], token: agent, attrs: { region: EU } } }
sources: { db: { ENGINE: '${DB}' } }
data:
  read: ALL
  objects:
    Catalog.Customers: { table: customers, scope: { region: caller.region } }
    Document.Order: { table: orders, scope: { region: caller.region } }
routes:";

/// Each lookup has a name, the type of its one parameter, and its SELECT.
const LOOKUPS: [(&str, &str, &str); 3] = [
    (
        "key",
        "integer",
        "SELECT id, email FROM customers WHERE id = :value",
    ),
    (
        "index",
        "string",
        "SELECT id, email FROM customers WHERE email = :value",
    ),
    (
        "join",
        "integer",
        "SELECT o.id, c.email FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.id = :value",
    ),
];

pub fn run() {
    println!("| Engine | Lookup by | `sql` route | `query` | Ratio |\n|---|---|---|---|---|");
    let routes = LOOKUPS.map(|(name, kind, select)| {
        format!(
            "
  GET /{name}:
    type: mcp
    groups: [ALL]
    mcp: {{ code: {name}, description: Finds one row }}
    params: {{ value: {kind} }}
    sql: {{ query: '{select}' }}"
        )
    });
    let script = TABLES.replace("ROWS", &ROWS.to_string());
    for engine in [Engine::Sqlite, Engine::Postgres] {
        let (_private_server, database) = match engine {
            Engine::Sqlite => (None, Database::new(engine, &script)),
            _ => {
                let (private_server, database) = PrivateServer::new(engine, &script);
                (Some(private_server), database)
            }
        };
        let server = Project::new(&(MAP.replace("ENGINE", engine.key()) + &routes.concat()))
            .env("DB", &database.address())
            .serve();
        let agent = server.bearer("agent");
        for (name, kind, select) in LOOKUPS {
            // The two take turns, so that both meet the same noise. Each call is for another row,
            // so that neither finds the pages that the other has just read.
            let (route, query) = (0..CALLS)
                .map(|turn| {
                    let [one, other] =
                        [1, ROWS / 2 + 1].map(|first| first + turn * (ROWS / CALLS / 4) * 2);
                    let params = |id: u64| match kind {
                        "integer" => json!({ "value": id }),
                        _ => json!({ "value": format!("mail{id}") }),
                    };
                    let arguments = json!({ "text": select, "params": params(other) });
                    (
                        millis(&agent, name, params(one), one),
                        millis(&agent, "query", arguments, other),
                    )
                })
                .unzip();
            let (route, query) = (median(route), median(query));
            println!(
                "| {} | {name} | {route:.3} ms | {query:.3} ms | {:.2} |",
                engine.key(),
                query / route
            );
        }
    }
}

fn millis(agent: &Client, tool: &str, arguments: Value, id: u64) -> f64 {
    let started = Instant::now();
    let response = agent.call(tool, arguments);
    let took = started.elapsed();
    assert_eq!(
        response.json()["rows"],
        json!([{ "id": id, "email": format!("mail{id}") }])
    );
    took.as_secs_f64() * 1000.0
}
