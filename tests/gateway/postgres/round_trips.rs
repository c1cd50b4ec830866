//! Counts the round trips of each kind of call, once the gateway has seen its statements.

use std::time::Duration;

use serde_json::json;

use crate::support::{Client, Database, Engine, Project, Relay, Server};

const TABLES: &str = "
CREATE TABLE items (id int PRIMARY KEY, region text, name text);
CREATE TABLE orders (id int PRIMARY KEY, region text);
CREATE TABLE lines (order_id int REFERENCES orders, item int);
CREATE TABLE notes (order_id int REFERENCES orders, note text);
INSERT INTO items VALUES (1, 'EU', 'tea');
INSERT INTO orders VALUES (1, 'EU');
INSERT INTO lines VALUES (1, 1);";

const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false }
groups: { ALL: { profiles: [user] } }
users: { agent: { groups: [ALL, NATIVE_MCP_CLIENT], token: agent, attrs: { region: EU } } }
sources: { db: { postgres: '${DB}', connections: 1 } }
data:
  read: ALL
  write: ALL
  objects:
    Catalog.Items: { table: items, scope: { region: caller.region } }
    Document.Order:
      table: orders
      sections: { Lines: { table: lines, owner: order_id }, Notes: { table: notes, owner: order_id } }
routes:
  GET /item:
    public: true
    params: { name: string }
    sql: { result: row, query: 'SELECT * FROM items WHERE name = :name' }
  POST /one:
    public: true
    params: { name: string }
    sql: { query: 'UPDATE items SET name = :name RETURNING id', must_affect: true }
  POST /three:
    public: true
    params: { name: string }
    sql: { query: ['UPDATE items SET name = :name', 'DELETE FROM notes', 'SELECT * FROM items'] }
";

struct Shop {
    relay: Relay,
    agent: Client,
    _server: Server,
    _databases: [Database; 2],
}

/// Either the source or the state is reached through the relay.
fn shop(counts_state: bool) -> Shop {
    let databases = [TABLES, ""].map(|script| Database::new(Engine::Postgres, script));
    let [source, state] = &databases;
    let relay = Relay::new(source.pooler_port.unwrap_or(source.port), Duration::ZERO);
    let project = if counts_state {
        Project::new(&format!("{MAP}state: {{ postgres: '${{STATE}}' }}"))
            .env("DB", &source.address())
            .env("STATE", &state.address_at(relay.port))
    } else {
        Project::new(MAP).env("DB", &source.address_at(relay.port))
    };
    let server = project.serve();
    Shop {
        relay,
        agent: server.bearer("agent"),
        _server: server,
        _databases: databases,
    }
}

impl Shop {
    /// Returns the fewest round trips of several calls. The first calls learn their statements, and
    /// any call may meet the periodic reading of the schema.
    fn round_trips(&self, call: impl Fn(&Client, usize)) -> usize {
        let count = |turn| {
            let before = self.relay.round_trips();
            call(&self.agent, turn);
            self.relay.round_trips() - before
        };
        (0..6).map(count).min().unwrap()
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_read_takes_one_round_trip() {
    let read = |agent: &Client, _| assert_eq!(agent.get("/item?name=tea").json()["id"], 1);
    assert_eq!(shop(false).round_trips(read), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_read_that_finds_no_row_takes_one_round_trip() {
    let read = |agent: &Client, _| assert_eq!(agent.get("/item?name=none").status, 404);
    assert_eq!(shop(false).round_trips(read), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_write_takes_two_round_trips_however_many_statements_it_has() {
    let shop = shop(false);
    for path in ["/one", "/three"] {
        let write = |agent: &Client, _| {
            assert_eq!(agent.post(path, json!({ "name": "mate" })).status, 200);
        };
        assert_eq!(shop.round_trips(write), 2, "{path}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn get_object_takes_two_round_trips_with_sections_or_without() {
    let shop = shop(false);
    let first_write = json!({ "name": "Catalog.Items", "id": 1, "data": { "name": "mate" } });
    shop.agent.call("putObject", first_write).json();
    for (name, version) in [("Catalog.Items", 2), ("Document.Order", 1)] {
        let read = |agent: &Client, _| {
            let object = agent.call("getObject", json!({ "name": name, "id": 1 }));
            assert_eq!(object.json()["version"], version);
        };
        assert_eq!(shop.round_trips(read), 2, "{name}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn put_object_takes_six_round_trips_even_with_a_version_to_check() {
    let write = |agent: &Client, turn: usize| {
        let data = json!({ "name": format!("tea {turn}") });
        let change = json!({ "name": "Catalog.Items", "id": 1, "version": turn + 1, "data": data });
        assert_eq!(agent.call("putObject", change).json()["version"], turn + 2);
    };
    assert_eq!(shop(false).round_trips(write), 6);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_state_records_a_write_in_two_transactions_of_two_round_trips() {
    let write = |agent: &Client, _| {
        assert_eq!(agent.post("/one", json!({ "name": "mate" })).status, 200);
    };
    assert_eq!(shop(true).round_trips(write), 4);
}
