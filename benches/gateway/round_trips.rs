//! Measures how many round trips to its database a call waits for, over a link that adds a delay.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::median;
use crate::support::{Client, Database, Engine, PrivateServer, Project, Relay, Server};

const DELAY: Duration = Duration::from_millis(20);
const CALLS: usize = 41;

const TABLES: &str = "
CREATE TABLE items (id int PRIMARY KEY, region text, name text);
CREATE TABLE orders (id int PRIMARY KEY, region text, name text);
CREATE TABLE goods (order_id int, item int);
CREATE TABLE notes (order_id int, note text);
INSERT INTO items VALUES (1, 'EU', 'tea');
INSERT INTO orders VALUES (1, 'EU', 'first');
INSERT INTO goods VALUES (1, 1);";

const ROUTES: &str = "
version: 1
mcp: { enabled: true, read_only: false }
groups: { ALL: { profiles: [user] } }
users: { agent: { groups: [ALL, NATIVE_MCP_CLIENT], token: agent, attrs: { region: EU } } }
sources: { db: { ENGINE: '${DB}' } }
routes:
  GET /items/{id}:
    type: mcp
    groups: [ALL]
    mcp: { code: read, description: Reads one item by its number }
    params: { id: integer }
    sql: { result: row, query: 'SELECT * FROM items WHERE id = :id' }
  POST /items/{id}:
    type: mcp
    groups: [ALL]
    mcp: { code: write, description: Renames one item by its number }
    params: { id: integer, name: string }
    sql: { query: 'UPDATE items SET name = :name WHERE id = :id', must_affect: true }";

const DATA: &str = "
data:
  read: ALL
  write: ALL
  objects:
    Catalog.Items: { table: items, scope: { region: caller.region } }
    Document.Order:
      table: orders
      scope: { region: caller.region }
      sections: { Goods: { table: goods, owner: order_id }, Notes: { table: notes, owner: order_id } }";

/// A label, a tool, and its arguments. A write is given a new name at each call.
type Call = (&'static str, &'static str, fn(String) -> Value);

const OF_ROUTES: [Call; 2] = [
    ("Reading one row", "read", |_| json!({ "id": 1 })),
    (
        "A write of one statement",
        "write",
        |name| json!({ "id": 1, "name": name }),
    ),
];

const OF_OBJECTS: [Call; 4] = [
    (
        "`putObject`",
        "putObject",
        |name| json!({ "name": "Catalog.Items", "id": 1, "data": { "name": name } }),
    ),
    (
        "`putObject`, two sections",
        "putObject",
        |name| json!({ "name": "Document.Order", "id": 1, "data": { "name": name } }),
    ),
    (
        "`getObject`",
        "getObject",
        |_| json!({ "name": "Catalog.Items", "id": 1 }),
    ),
    (
        "`getObject`, two sections",
        "getObject",
        |_| json!({ "name": "Document.Order", "id": 1 }),
    ),
];

pub fn run() {
    println!(
        "| Engine | Call | With no delay | With {DELAY:?} | Round trips |\n|---|---|---|---|---|"
    );
    measure(
        Engine::Postgres,
        &format!("{ROUTES}{DATA}"),
        &[&OF_ROUTES[..], &OF_OBJECTS].concat(),
    );
    measure(Engine::Mysql, ROUTES, &OF_ROUTES);
}

fn measure(engine: Engine, map: &str, calls: &[Call]) {
    let (_server, database) = PrivateServer::new(engine, TABLES);
    let gateways = [Duration::ZERO, DELAY].map(|delay| serve(map, &database, delay));
    let agents = gateways.each_ref().map(|gateway| gateway.bearer("agent"));
    for (label, tool, arguments) in calls {
        // The two gateways take turns, so that both meet the same noise.
        let turn = |number| {
            let call =
                |side: usize| millis(&agents[side], tool, arguments(format!("{number}.{side}")));
            (call(0), call(1))
        };
        let (near, far) = (0..CALLS).map(turn).unzip();
        let near = median(near);
        let far = median(far);
        let round_trips = (far - near) / (DELAY.as_secs_f64() * 1000.0);
        let engine = engine.key();
        println!("| {engine} | {label} | {near:.1} ms | {far:.1} ms | {round_trips:.1} |");
    }
}

fn serve(map: &str, database: &Database, delay: Duration) -> Server {
    let relay = Relay::new(database.port, delay);
    Project::new(&map.replace("ENGINE", database.engine.key()))
        .env("DB", &database.address_at(relay.port))
        .serve()
}

fn millis(agent: &Client, tool: &str, arguments: Value) -> f64 {
    let started = Instant::now();
    let result = agent.call(tool, arguments).json();
    let took = started.elapsed();
    assert!(result["id"] == 1 || result["affected"] == 1, "{result}");
    took.as_secs_f64() * 1000.0
}
