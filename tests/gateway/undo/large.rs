//! Tests an undo of more writes than one transaction takes.

use serde_json::{Value, json};

use crate::support::{Database, Engine, Project, Server, eventually};

const WRITES: usize = 250;
const KINDS: [&str; 2] = ["versions", "tables"];

const TABLES: &str = "
CREATE TABLE items (id INTEGER PRIMARY KEY, n INTEGER UNIQUE, revision INTEGER NOT NULL DEFAULT 0);
INSERT INTO items (id, n) VALUES (1, 0), (2, -2), (3, -3);";

const SQLITE_STAMP: &str = "
CREATE TRIGGER stamp AFTER UPDATE OF n ON items BEGIN
  UPDATE items SET revision = old.revision + 1 WHERE id = new.id;
END;";

/// A rollback does not touch the sequence, which keeps the most updates of any one transaction.
const POSTGRES_STAMP: &str = "
CREATE SEQUENCE most;
CREATE FUNCTION tally() RETURNS void LANGUAGE sql AS $$
  SELECT setval('most', greatest((SELECT last_value FROM most),
    set_config('t.n', (coalesce(nullif(current_setting('t.n', true), ''), '0')::int + 1)::text, true)::int)) $$;
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN PERFORM tally(); NEW.revision := OLD.revision + 1; RETURN NEW; END $$;
CREATE TRIGGER stamp BEFORE UPDATE ON items FOR EACH ROW EXECUTE FUNCTION stamp();";

const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false }
groups: { ALL: { profiles: [user] } }
users:
  agent: { groups: [ALL, NATIVE_MCP_CLIENT], token: agent }
  anna: { groups: [ALL, NATIVE_MCP_CLIENT], token: anna }
sources: { db: { ENGINE: '${DB}' } }
data: { read: ALL, write: ALL, objects: { Catalog.Items: { table: items } } }
routes:
  POST /set:
    groups: [ALL]
    params: { id: integer, n: integer }
    sql: { query: 'UPDATE items SET n = :n WHERE id = :id' }
    undo: { tables: [items] }";

/// The agent's first write can be undone only after its last one, and Anna's blocks its second.
fn write_many(engine: Engine, kind: &str) -> (Server, Database) {
    let stamp = match engine {
        Engine::Sqlite => SQLITE_STAMP,
        _ => POSTGRES_STAMP,
    };
    let database = Database::new(engine, &format!("{TABLES}{stamp}"));
    let map = MAP.replace("ENGINE", engine.key());
    let project = Project::new(&map).env("DB", &database.address());
    if engine == Engine::Postgres {
        database.run(&project.run(&["export", "triggers"]).stdout);
    }
    let server = project.serve();
    let (agent, anna) = (server.bearer("agent"), server.bearer("anna"));
    let mut writes = vec![(&agent, 2, -20), (&agent, 3, -30), (&anna, 3, -31)];
    writes.extend((1..WRITES as i64 - 2).map(|n| (&agent, 1, n)));
    writes.push((&agent, 1, -2));
    for (client, id, n) in writes {
        if kind == "versions" {
            let put = json!({ "name": "Catalog.Items", "id": id, "data": { "n": n } });
            client.call("putObject", put).json();
        } else {
            assert_eq!(client.post("/set", json!({ "id": id, "n": n })).status, 200);
        }
    }
    (server, database)
}

fn undo(server: &Server, flags: &[&str]) -> Value {
    let command = ["undo", "--user", "agent", "--since", "1h", "--json"];
    server.run(&[&command, flags].concat()).json()
}

fn skipped(report: &Value) -> Vec<usize> {
    let rows = report["rows"].as_array().unwrap();
    assert_eq!(rows.len(), WRITES);
    Vec::from_iter((0..WRITES).filter(|at| rows[*at]["action"] != "revert"))
}

/// Returns how many transactions have changed the file.
fn commits(database: &Database) -> u32 {
    let file = std::fs::read(database.address()).unwrap();
    u32::from_be_bytes(file[24..28].try_into().unwrap())
}

fn a_large_undo_does_what_its_preview_shows_in_short_transactions(engine: Engine) {
    for kind in KINDS {
        let (server, database) = write_many(engine, kind);
        let values = || database.rows("SELECT n FROM items ORDER BY id");
        let other_writer = (engine == Engine::Sqlite).then(|| {
            let connection = rusqlite::Connection::open(database.address()).unwrap();
            connection.execute_batch("BEGIN IMMEDIATE").unwrap();
            connection
        });
        let preview = undo(&server, &[]);
        drop(other_writer);
        assert_eq!(skipped(&preview), [WRITES - 2], "{kind}");
        assert_eq!(values(), ["-2", "-20", "-31"], "{kind}");

        let before = (engine == Engine::Sqlite).then(|| commits(&database));
        let applied = undo(&server, &["--apply"]);
        assert_eq!(applied["fingerprint"], preview["fingerprint"], "{kind}");
        assert_eq!(values(), ["0", "-2", "-31"], "{kind}");
        if let Some(before) = before {
            assert_eq!(commits(&database) - before, 2, "{kind}");
        } else {
            // A recorded row is written a second time if a trigger has changed it.
            let limit = if kind == "versions" { 210 } else { 420 };
            let most: usize = database.run("SELECT last_value FROM most").parse().unwrap();
            assert!(most <= limit, "{kind}: {most} updates in one transaction");
        }
    }
}

on_both_engines!(a_large_undo_does_what_its_preview_shows_in_short_transactions);

#[test]
#[ignore = "needs PostgreSQL"]
fn a_preview_reads_only_a_few_versions_for_each_write() {
    let (server, database) = write_many(Engine::Postgres, "versions");
    database.run("ANALYZE");
    undo(&server, &[]);
    // The server publishes the counts of a session a moment after its transaction.
    let query = format!(
        "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables
        WHERE relname = 'routegate_versions' AND n_tup_ins >= 2 * {WRITES}"
    );
    let read: usize = eventually("the counts", || database.run(&query).parse().ok());
    assert!(read < 50 * WRITES, "{read} rows were read");
}
