//! Tests a state that is flooded, has grown large, runs out of room or loses its link.

mod files;
mod full_disk;
mod lost_commits;
mod pruning;
mod refusals;
mod search;

use serde_json::{Value, json};

use crate::support::{Client, Database, Engine, NOTES, Project, Server};

const MAP: &str = "
version: 1
api: { trusted_proxies: [127.0.0.1] }
mcp: { enabled: true, read_only: false }
groups: { OWNERS: { profiles: [admin] } }
users: { agent: { token: agent }, owner: { groups: [OWNERS], token: owner } }
state: { postgres: '${STATE:-}' }
sources: { db: { sqlite: data.db, init: data.sql } }
data: { read: [OWNERS], objects: { Catalog.Notes: { table: notes } } }
x-route: &route { groups: [AUTHENTICATED] }
routes:
  GET /notes: { <<: *route, params: { text: string }, respond: { text: read } }
  GET /rare: { <<: *route, limits: { rate: 1/h }, respond: { text: read } }
  POST /notes: { <<: *route, sql: { query: 'INSERT INTO notes (text) VALUES (hex(randomblob(8)))' } }
  POST /echo: { public: true, params: { text: string }, respond: { text: read } }
  POST /open: { public: true, sql: { query: \"INSERT INTO notes (text) VALUES ('one')\" } }
";

/// A project whose state has its tables.
struct State {
    project: Project,
    /// This is `None` on SQLite, where the state is in the project's folder.
    server: Option<Database>,
}

impl State {
    /// `more` is added to the map.
    fn new(engine: Engine, more: &str) -> Self {
        let server = (engine == Engine::Postgres).then(|| Database::new(engine, ""));
        let address = server.as_ref().map(Database::address).unwrap_or_default();
        let project = Project::new(&format!("{MAP}{more}"))
            .with("data.sql", NOTES)
            .env("STATE", &address);
        let created = project.run(&["token", "create", "agent"]);
        assert_eq!(created.status, 0, "{}", created.stderr);
        let state = Self { project, server };
        state.run("DELETE FROM routegate_journal");
        state
    }

    fn serve(&self) -> Server {
        self.project.clone().serve()
    }

    fn run(&self, script: &str) {
        match &self.server {
            Some(database) => drop(database.run(script)),
            None => self.project.state().execute_batch(script).unwrap(),
        }
    }

    /// Inserts a row for each `i` from 1 to `count`.
    fn insert(&self, target: &str, count: usize, values: &str) {
        self.run(&format!(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
             INSERT INTO {target} SELECT {values} FROM n"
        ));
    }

    /// Inserts recent records of `agent`. `values` has their `writes`, `write_outcome`, `comment` and
    /// `arguments`.
    fn insert_records(&self, count: usize, values: &str) {
        let target = "routegate_journal (id, time, caller, event, route, level, outcome, duration, \
            writes, write_outcome, comment, arguments)";
        let start = now() - 1_000_000_000;
        let common = format!("'id-' || i, {start} + i / 3, 'agent', 'old', 'old', 'info', 'ok', 1");
        self.insert(target, count, &format!("{common}, {values}"));
    }

    fn count(&self, rows: &str) -> usize {
        let Some(database) = &self.server else {
            let query = format!("SELECT count(*) FROM {rows}");
            let state = self.project.state();
            let count: i64 = state.query_row(&query, [], |row| row.get(0)).unwrap();
            return count as usize;
        };
        database.count(rows)
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}

fn write(client: &Client) -> u16 {
    client.post("/notes", json!({})).status
}

/// Returns the number of calls that the records stand for.
fn calls(records: &[Value]) -> u64 {
    let count = |record: &Value| record["count"].as_u64().unwrap_or(1);
    records.iter().map(count).sum()
}
