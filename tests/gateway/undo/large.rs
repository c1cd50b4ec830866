//! Tests an undo of more writes than one transaction takes.

use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{Database, Engine, Project, Server, eventually, signal};

/// This many writes are previewed in short transactions, and undone in one.
const WRITES: usize = 250;
const WRITES_IN_PARTS: usize = 1001;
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
    undo: { tables: [items] }
  POST /add:
    groups: [ALL]
    sql: { query: 'UPDATE items SET n = n + 100 WHERE id = 3' }
    undo: { sql: { query: 'UPDATE items SET n = n - 100 WHERE id = 3' } }";

fn serve(engine: Engine) -> (Server, Database) {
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
    (project.serve(), database)
}

fn write(server: &Server, kind: &str, user: &str, id: i64, n: i64) {
    let client = server.bearer(user);
    if kind == "versions" {
        let put = json!({ "name": "Catalog.Items", "id": id, "data": { "n": n } });
        client.call("putObject", put).json();
    } else {
        assert_eq!(client.post("/set", json!({ "id": id, "n": n })).status, 200);
    }
}

/// The agent's first write can be undone only after its last one, and Anna's blocks its second.
fn write_many(engine: Engine, kind: &str) -> (Server, Database) {
    let (server, database) = serve(engine);
    let mut writes = vec![("agent", 2, -20), ("agent", 3, -30), ("anna", 3, -31)];
    writes.extend((1..WRITES as i64 - 2).map(|n| ("agent", 1, n)));
    writes.push(("agent", 1, -2));
    for (user, id, n) in writes {
        write(&server, kind, user, id, n);
    }
    (server, database)
}

const UNDO: [&str; 6] = ["undo", "--user", "agent", "--since", "1h", "--json"];

/// Its temporary files go to the folder `tmp`.
fn start_undo(server: &Server, flags: &[&str]) -> Child {
    std::fs::create_dir_all(server.path("tmp")).unwrap();
    let mut command = server.command(&[&UNDO, flags].concat());
    command.env("TMPDIR", server.path("tmp"));
    command.stdout(Stdio::piped()).stderr(Stdio::null());
    command.spawn().unwrap()
}

fn report_of(undo: Child) -> Value {
    serde_json::from_slice(&undo.wait_with_output().unwrap().stdout).unwrap()
}

fn count(report: &Value, key: &str, value: &str) -> usize {
    let rows = report["rows"].as_array().unwrap();
    rows.iter().filter(|row| row[key] == value).count()
}

fn undo(server: &Server, flags: &[&str]) -> Value {
    server.run(&[&UNDO, flags].concat()).json()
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

fn an_undo_does_what_its_preview_has_tried_in_short_transactions(engine: Engine) {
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

        assert_eq!(preview["in_parts"], Value::Null, "{kind}");
        if engine == Engine::Postgres {
            // A recorded row is written a second time if a trigger has changed it.
            let limit = if kind == "versions" { 210 } else { 420 };
            let most: usize = database.run("SELECT last_value FROM most").parse().unwrap();
            assert!(most <= limit, "{kind}: {most} updates in one transaction");
        }

        let before = (engine == Engine::Sqlite).then(|| commits(&database));
        let applied = undo(&server, &["--apply"]);
        assert_eq!(applied["fingerprint"], preview["fingerprint"], "{kind}");
        assert_eq!(values(), ["0", "-2", "-31"], "{kind}");
        if let Some(before) = before {
            assert_eq!(commits(&database) - before, 1, "{kind}");
        }
    }
}

on_both_engines!(an_undo_does_what_its_preview_has_tried_in_short_transactions);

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

/// The first write is recorded, and the others are of this kind.
fn write_enough_for_parts(kind: &str) -> (Server, Database) {
    let (server, database) = serve(Engine::Sqlite);
    for n in 1..=WRITES_IN_PARTS as i64 {
        write(&server, if n == 1 { "tables" } else { kind }, "agent", 1, n);
    }
    (server, database)
}

fn open(database: &Database) -> rusqlite::Connection {
    rusqlite::Connection::open(database.address()).unwrap()
}

#[cfg(unix)]
#[test]
fn an_interrupted_undo_reports_its_parts_and_can_be_finished() {
    let (server, database) = write_enough_for_parts("tables");
    assert_eq!(undo(&server, &[])["in_parts"], true);
    let before = commits(&database);
    let running = start_undo(&server, &["--apply"]);
    eventually("a part", || (commits(&database) > before).then_some(()));
    signal(&running, "-TERM");
    let report = report_of(running);
    let left = count(&report, "failed", "not_made");
    assert_eq!(left % 200, 1);
    assert_eq!(count(&report, "action", "revert"), WRITES_IN_PARTS - left);
    let value = || database.rows("SELECT n FROM items WHERE id = 1");
    assert_eq!(value(), [left.to_string()]);
    undo(&server, &["--apply"]);
    assert_eq!(value(), ["0"]);
}

#[test]
fn a_part_does_not_end_before_a_write_that_needs_its_stamps() {
    let (server, database) = write_enough_for_parts("versions");
    let before = commits(&database);
    let report = undo(&server, &["--apply"]);
    assert_eq!(count(&report, "action", "revert"), WRITES_IN_PARTS);
    assert_eq!(commits(&database) - before, 1);
}

#[test]
fn no_write_is_undone_after_a_part_on_its_database_has_failed() {
    let (server, database) = serve(Engine::Sqlite);
    write(&server, "tables", "agent", 1, 1);
    assert_eq!(server.bearer("agent").post("/add", json!({})).status, 200);
    write(&server, "tables", "agent", 2, 2);
    // This constraint fails only when the first part commits.
    let trap = "
CREATE TABLE traps (item INTEGER REFERENCES items DEFERRABLE INITIALLY DEFERRED);
CREATE TRIGGER trap AFTER UPDATE OF n ON items WHEN new.id = 2 BEGIN
  INSERT INTO traps VALUES (9);
END;";
    open(&database).execute_batch(trap).unwrap();
    let values = || database.rows("SELECT n FROM items ORDER BY id");
    let report = report_of(start_undo(&server, &["--apply"]));
    assert_eq!(count(&report, "failed", "not_made"), 3, "{report}");
    assert_eq!(values(), ["1", "2", "97"]);
    open(&database).execute_batch("DROP TRIGGER trap").unwrap();
    undo(&server, &["--apply"]);
    assert_eq!(values(), ["0", "-2", "-3"]);
}

#[cfg(unix)]
#[test]
fn no_copy_outlasts_an_interrupted_preview_or_the_preview_after_a_killed_one() {
    let (server, _database) = write_many(Engine::Sqlite, "tables");
    let folders = || Vec::from_iter(std::fs::read_dir(server.path("tmp")).unwrap().flatten());
    let end_with = |name: &str| {
        let running = start_undo(&server, &[]);
        let started = std::time::Instant::now();
        while !folders()
            .iter()
            .any(|it| it.path().join("copy.db").exists())
        {
            assert!(started.elapsed().as_secs() < 120, "no copy was made");
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        signal(&running, name);
        running.wait_with_output().unwrap();
        folders().len()
    };
    assert_eq!(end_with("-TERM"), 0);
    assert_eq!(end_with("-KILL"), 1);
    report_of(start_undo(&server, &[]));
    assert_eq!(folders().len(), 0);
}
