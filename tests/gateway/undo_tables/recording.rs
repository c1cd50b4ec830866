//! Recording a call: when it is refused, and what it leaves alone.

use std::time::Duration;

use serde_json::json;

use super::{Recorded, install_triggers, project, route, trigger};
use crate::support::{Database, Engine, Mock, Relay, eventually};

on_both_engines!(
    a_table_that_cannot_be_recorded_refuses_the_call,
    too_many_rows_refuse_the_call,
    only_the_routes_own_tables_are_recorded,
    a_failed_call_leaves_no_record,
    recording_follows_a_change_of_the_schema,
    old_records_are_deleted,
);

const NOTES: &str = "
CREATE TABLE notes (id int PRIMARY KEY, text text);
CREATE TABLE tags (id int PRIMARY KEY);
CREATE VIEW all_notes AS SELECT * FROM notes;";
const ADD: &str = "INSERT INTO notes (id) VALUES (:a)";

fn notes(engine: Engine) -> Recorded {
    Recorded::one(engine, NOTES, &["notes"], &[ADD])
}

fn a_table_that_cannot_be_recorded_refuses_the_call(engine: Engine) {
    let gateway = notes(engine);
    gateway.database.run("CREATE TABLE keyless (id int UNIQUE)");
    let mut cases = vec![
        ("missing", "`missing` does not exist"),
        ("all_notes", "`all_notes` is not an ordinary table"),
    ];
    cases.extend(
        (engine == Engine::Postgres).then_some(("keyless", "`keyless` has no primary key")),
    );
    for (table, cause) in cases {
        let server = project(&gateway.database, &route("call", &["notes", table], &[ADD])).serve();
        let response = server.bearer("anna").post("/call", json!({ "a": 1 }));
        response.fails(503, "SOURCE_UNAVAILABLE");
        server.wait_for_log(cause);
        let found = server.run(&["lint", "--connect"]).stdout;
        assert!(found.contains("unrecordable-table"), "{found}");
        assert!(found.contains(cause), "{found}");
    }
    assert_eq!(gateway.database.count("notes"), 0);
}

fn too_many_rows_refuse_the_call(engine: Engine) {
    let fill = "INSERT INTO notes (id)
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :a) SELECT i FROM n";
    let gateway = Recorded::one(engine, NOTES, &["notes"], &[fill]);
    let message = gateway
        .send("call", json!({ "a": 10_001 }))
        .fails(409, "CONFLICT");
    assert!(message.contains("10000 rows"), "{message}");
    assert_eq!(gateway.database.count("notes"), 0);
    gateway.call("call", json!({ "a": 10_000 }));
}

fn only_the_routes_own_tables_are_recorded(engine: Engine) {
    let both = [ADD, "INSERT INTO tags VALUES (:a)"];
    let routes = route("tag", &["tags"], &both) + &route("note", &["notes"], &both);
    let gateway = Recorded::new(engine, NOTES, &routes);
    gateway.call("tag", json!({ "a": 1 }));
    gateway.assert_undone(&gateway.call("note", json!({ "a": 2 })));
    let counts = ["notes", "tags"].map(|table| gateway.database.count(table));
    assert_eq!(counts, [1, 2]);
}

fn a_failed_call_leaves_no_record(engine: Engine) {
    let gateway = Recorded::one(
        engine,
        NOTES,
        &["notes"],
        &[ADD, "INSERT INTO tags VALUES (:a / 2)"],
    );
    gateway.database.run("INSERT INTO tags VALUES (0)");
    gateway
        .send("call", json!({ "a": 1 }))
        .fails(409, "CONFLICT");
    let id = gateway.call("call", json!({ "a": 2 }));
    assert_eq!(
        gateway.database.rows("SELECT id FROM routegate_undo_calls"),
        [&*id]
    );
    gateway.assert_undone(&id);
    assert_eq!(gateway.database.count("notes"), 0);
}

fn recording_follows_a_change_of_the_schema(engine: Engine) {
    let routes = route("add", &["notes"], &[ADD])
        + &route("drop", &["notes"], &["DELETE FROM notes WHERE id = 1"]);
    let gateway = Recorded::new(engine, NOTES, &routes);
    gateway.call("add", json!({ "a": 1 }));
    gateway.database.run(
        "DROP VIEW all_notes; ALTER TABLE notes DROP COLUMN text;
        ALTER TABLE notes ADD COLUMN stars int; UPDATE notes SET stars = 5;",
    );
    gateway.assert_undone(&gateway.call("drop", json!({})));
    assert_eq!(gateway.database.rows("SELECT * FROM notes"), ["1|5"]);
}

fn old_records_are_deleted(engine: Engine) {
    let routes = route("call", &["notes"], &[ADD]) + "\njournal: { keep: 1h }";
    let gateway = Recorded::new(engine, NOTES, &routes);
    let [old, new] = [1, 2].map(|a| gateway.call("call", json!({ "a": a })));
    let age =
        format!("UPDATE routegate_undo_calls SET time = time - 4000000000 WHERE id = '{old}'");
    gateway.database.run(&age);
    let _restarted = project(&gateway.database, &routes).serve();
    let kept = eventually("pruning", || {
        Some(gateway.database.rows("SELECT id FROM routegate_undo_calls"))
            .filter(|ids| ids.len() < 2)
    });
    assert_eq!(kept, [new]);
}

#[test]
fn recording_follows_a_table_that_another_program_makes_again() {
    let routes = route("call", &["notes"], &[ADD])
        + &route("tag", &["tags"], &["INSERT INTO tags VALUES (1)"]);
    let gateway = Recorded::new(Engine::Sqlite, NOTES, &routes);
    gateway.call("call", json!({ "a": 1 }));
    gateway
        .database
        .run("DROP VIEW all_notes; DROP TABLE notes");
    gateway.call("tag", json!({}));
    gateway
        .database
        .run("CREATE TABLE notes (id INTEGER PRIMARY KEY, other)");
    gateway.assert_undone(&gateway.call("call", json!({ "a": 2 })));
    assert_eq!(gateway.database.count("notes"), 0);
}

#[test]
fn recording_adds_no_trigger_to_a_sqlite_file_and_changes_no_count() {
    let script = NOTES.to_owned()
        + &trigger(
            Engine::Sqlite,
            "pass",
            "INSTEAD OF INSERT ON all_notes",
            "INSERT INTO notes (id) VALUES (NEW.id)",
        );
    let gateway = Recorded::one(
        Engine::Sqlite,
        &script,
        &["notes"],
        &["INSERT INTO all_notes (id) VALUES (1)"],
    );
    assert_eq!(
        gateway.send("call", json!({})).json(),
        json!({ "affected": 1 })
    );
    let triggers = gateway
        .database
        .rows("SELECT name FROM sqlite_schema WHERE type = 'trigger'");
    assert_eq!(triggers, ["pass"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_route_writes_nothing_while_a_trigger_is_missing() {
    let database = Database::new(Engine::Postgres, NOTES);
    let server = project(&database, &route("call", &["notes"], &[ADD])).serve();
    let gateway = Recorded { server, database };
    let breakages = [
        "",
        "ALTER TABLE notes DISABLE TRIGGER routegate_undo",
        "DROP TRIGGER routegate_undo ON notes",
        "DROP FUNCTION routegate_undo_capture CASCADE",
        "DROP TABLE routegate_undo_calls",
    ];
    for (calls, breakage) in breakages.into_iter().enumerate() {
        gateway.database.run(breakage);
        gateway
            .send("call", json!({ "a": calls }))
            .fails(503, "SOURCE_UNAVAILABLE");
        assert_eq!(gateway.database.count("notes"), calls);
        install_triggers(&gateway.server, &gateway.database);
        gateway.call("call", json!({ "a": calls }));
    }
    gateway.server.wait_for_log("routegate export triggers");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_step_sends_a_write_while_a_trigger_is_missing() {
    let database = Database::new(Engine::Postgres, NOTES);
    let upstream = Mock::always_ok();
    let routes = "
  POST /call:
    groups: [AUTHENTICATED]
    undo: { tables: [notes] }
    steps:
      - http: { method: POST, path: /send }
      - sql: { query: 'INSERT INTO notes (id) VALUES (1)' }";
    let project = project(&database, routes);
    let source = format!(
        "sources: {{ sms: {{ http: 'http://{}' }},",
        upstream.address
    );
    project.write(
        "routes.yaml",
        project.read("routes.yaml").replace("sources: {", &source),
    );
    let server = project.serve();
    server
        .bearer("anna")
        .post("/call", json!({}))
        .fails(503, "SOURCE_UNAVAILABLE");
    assert_eq!(upstream.take().len(), 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_role_with_no_right_to_the_records_writes_as_before() {
    let gateway = notes(Engine::Postgres);
    let role = format!("{}_other", gateway.database.name);
    gateway.database.run(&format!(
        "CREATE ROLE {role}; GRANT ALL ON notes TO {role};
        SET ROLE {role}; INSERT INTO notes VALUES (1); TRUNCATE notes; INSERT INTO notes VALUES (2);"
    ));
    let counts = ["notes", "routegate_undo_pending"].map(|table| gateway.database.count(table));
    assert_eq!(counts, [1, 0]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn records_can_be_deleted_from_a_published_database() {
    let gateway = notes(Engine::Postgres);
    gateway.database.run(
        "INSERT INTO routegate_undo_rewrites VALUES (1, 4000000000000000, 'a', 'b');
        CREATE PUBLICATION everything FOR ALL TABLES;",
    );
    gateway.assert_undone(&gateway.call("call", json!({ "a": 1 })));
    gateway.database.run("DELETE FROM routegate_undo_rewrites");
    assert_eq!(gateway.database.count("routegate_undo_rewrites"), 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn truncate_is_refused() {
    let script = format!("{NOTES} INSERT INTO notes VALUES (1);");
    let gateway = Recorded::one(Engine::Postgres, &script, &["notes"], &["TRUNCATE notes"]);
    gateway.send("call", json!({})).fails(409, "CONFLICT");
    assert_eq!(gateway.database.count("notes"), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn recording_adds_no_round_trip() {
    let database = Database::new(Engine::Postgres, NOTES);
    let routes = route("plain", &[], &[ADD]) + &route("recorded", &["notes"], &[ADD]);
    let project = project(&database, &routes);
    install_triggers(&project, &database);
    let relay = Relay::new(
        database.pooler_port.unwrap_or(database.port),
        Duration::ZERO,
    );
    let server = project.env("DB", &database.address_at(relay.port)).serve();
    let gateway = Recorded { server, database };
    gateway.call("recorded", json!({ "a": 0 }));
    let count = |name: &str, a: i32| {
        let before = relay.round_trips();
        gateway.call(name, json!({ "a": a }));
        relay.round_trips() - before
    };
    // The relay also counts the server's background work, which can only add to a call's number.
    let least = |(calls, name): (std::ops::Range<i32>, _)| calls.map(|a| count(name, a)).min();
    let counts = [(1..6, "plain"), (6..11, "recorded")].map(least);
    assert_eq!(counts, [Some(2), Some(2)]);
}
