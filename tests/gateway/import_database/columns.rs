//! Tests what an import makes of each kind of column.

use serde_json::json;

use super::{import, rows, serve_imported};
use crate::support::{Database, Engine, Project};

const USERS: &str = "
CREATE TABLE users (id integer PRIMARY KEY, name text, password_hash text, password_changed_at date);
CREATE TABLE user_keys (id integer PRIMARY KEY, user_id integer REFERENCES users, api_key text);
CREATE TABLE sessions (token varchar(20) PRIMARY KEY, owner integer);
CREATE TABLE grants (a integer, b integer, refresh_token text, level integer, PRIMARY KEY (a, b));
INSERT INTO users VALUES (1, 'Ann', 'hunter2', NULL);
INSERT INTO user_keys VALUES (1, 1, 'hunter2');
INSERT INTO sessions VALUES ('hunter2', 1);
INSERT INTO grants VALUES (1, 1, 'hunter2', 3);";

on_both_engines!(no_tool_names_a_secret_column, an_object_hides_its_secrets);

fn no_tool_names_a_secret_column(engine: Engine) {
    let database = Database::new(engine, USERS);
    let run = import(&database, &[]);
    for secret in ["password_hash", "api_key", "\"token\"", "refresh_token"] {
        assert!(!run.stdout.contains(secret), "{}", run.stdout);
        let name = secret.trim_matches('"');
        assert!(run.stderr.contains(&format!("`{name}`")), "{}", run.stderr);
    }
    let (_server, agent) = serve_imported(&database);
    assert_eq!(
        agent.call("get_users", json!({ "id": 1 })).json(),
        json!({ "id": 1, "name": "Ann", "password_changed_at": null })
    );
    assert_eq!(rows(&agent, "list_sessions", json!({}))[0]["owner"], 1);
}

fn an_object_hides_its_secrets(engine: Engine) {
    let database = Database::new(engine, USERS);
    let run = import(&database, &["--data"]);
    assert!(run.stderr.contains("`password_hash`"), "{}", run.stderr);
    assert!(run.stderr.contains("skipped `sessions`"), "{}", run.stderr);
    let project = Project::new(&run.stdout)
        .env("AGENT_TOKEN", "agent")
        .env("DATABASE_PASSWORD", "secret");
    let lint = project.run(&["lint", "--connect"]);
    assert_eq!(lint.status, 0, "{}{}", lint.stdout, lint.stderr);
    let server = project.serve();
    let agent = server.bearer("agent");
    let user = agent.call("getObject", json!({ "name": "Document.Users", "id": 1 }));
    assert!(user.text().contains("UserKeys"), "{}", user.text());
    let grants = agent.call("query", json!({ "text": "SELECT * FROM grants" }));
    assert!(grants.text().contains("level"), "{}", grants.text());
    for answer in [user, grants] {
        assert!(!answer.text().contains("hunter2"), "{}", answer.text());
    }
}

#[test]
#[ignore = "needs the database servers"]
fn an_enum_lists_its_values() {
    let values = "'shipped', 'draft', 'it''s, (ок)', 'yes'";
    let postgres = format!(
        "CREATE TYPE stage AS ENUM ({values}); CREATE DOMAIN step AS stage;
         CREATE TABLE t (id integer PRIMARY KEY, a stage, b step)"
    );
    let mysql =
        format!("CREATE TABLE t (id integer PRIMARY KEY, a ENUM({values}), b ENUM({values}))");
    for (engine, table) in [(Engine::Postgres, postgres), (Engine::Mysql, mysql)] {
        let insert = "INSERT INTO t VALUES (1, 'yes', 'yes'), (2, 'it''s, (ок)', 'draft')";
        let database = Database::new(engine, &format!("{table}; {insert}"));
        let (_server, agent) = serve_imported(&database);
        for (column, value) in [("a", "it's, (ок)"), ("b", "draft")] {
            assert_eq!(
                agent.tool("list_t")["inputSchema"]["properties"][column]["enum"],
                json!(["shipped", "draft", "it's, (ок)", "yes"])
            );
            assert_eq!(rows(&agent, "list_t", json!({ column: value }))[0]["id"], 2);
        }
    }
}

#[test]
#[ignore = "needs MySQL"]
fn a_mysql_flag_takes_a_boolean() {
    let database = Database::new(
        Engine::Mysql,
        "CREATE TABLE t (id integer PRIMARY KEY, active BIT(1), done BOOLEAN);
         INSERT INTO t VALUES (1, 1, 1), (2, 0, 0)",
    );
    let (_server, agent) = serve_imported(&database);
    for column in ["active", "done"] {
        for (flag, id) in [(true, 1), (false, 2)] {
            let found = rows(&agent, "list_t", json!({ column: flag }));
            assert_eq!(
                found,
                [json!({ "id": id, "active": 2 - id, "done": 2 - id })]
            );
        }
    }
}

#[test]
fn an_empty_filter_is_no_filter() {
    let database = Database::new(Engine::Sqlite, USERS);
    let (_server, agent) = serve_imported(&database);
    let empty = json!({ "id": "", "name": "", "search": "", "sort": "", "cursor": "" });
    assert_eq!(rows(&agent, "list_users", empty).len(), 1);
}

#[test]
fn the_end_of_a_range_is_described_in_a_sentence() {
    let script = "CREATE TABLE orders (id integer PRIMARY KEY, made datetime)";
    let database = Database::new(Engine::Sqlite, script);
    let (_server, agent) = serve_imported(&database);
    assert_eq!(
        agent.tool("list_orders")["inputSchema"]["properties"]["made_to"]["description"],
        "Only rows whose made is at or before this (a date alone is its midnight)"
    );
}

#[test]
fn a_blob_is_left_to_the_get_tool_if_there_is_one() {
    let database = Database::new(
        Engine::Sqlite,
        "CREATE TABLE files (content BLOB, content_bytes TEXT, owner_id BLOB);
         INSERT INTO files VALUES (x'1AFB', 'taken', x'41');
         CREATE VIEW contents AS SELECT content FROM files",
    );
    let (_server, agent) = serve_imported(&database);
    assert_eq!(
        rows(&agent, "list_files", json!({})),
        [json!({ "rowid": 1, "content_bytes_2": 2, "content_bytes": "taken", "owner_id": "QQ==" })]
    );
    let file = agent.call("get_files", json!({ "rowid": 1 })).json();
    assert_eq!(file["content"], "Gvs=");
    assert_eq!(
        rows(&agent, "list_contents", json!({}))[0]["content"],
        "Gvs="
    );
}

#[test]
fn an_index_changes_no_result_on_sqlite() {
    let times = [
        "'2026-01-30 12:00:00'",
        "'2026-01-31T12:00:00'",
        "'2026-02-01 01:00:00+13:00'",
        "'2026-01-30T23:00:00-13:00'",
        "'2026-03-01'",
    ];
    let forms = ["TIME", "unixepoch(TIME)", "julianday(TIME)"];
    let mut script = String::new();
    // The bits of a table's number say which forms of a time it holds.
    for table in 1..8 {
        script += &format!(
            "CREATE TABLE t{table} (id INTEGER PRIMARY KEY, a DATETIME, b DATETIME, c, d);
             CREATE INDEX a{table} ON t{table} (a); CREATE INDEX c{table} ON t{table} (c);"
        );
        for (_, form) in (0..).zip(forms).filter(|(bit, _)| table >> bit & 1 == 1) {
            for (time, any) in times.iter().zip(["5", "'5'", "x'35'", "5.5", "'five'"]) {
                let time = form.replace("TIME", time);
                script +=
                    &format!("INSERT INTO t{table} VALUES (NULL, {time}, {time}, {any}, {any});");
            }
        }
    }
    let database = Database::new(Engine::Sqlite, &script);
    let (_server, agent) = serve_imported(&database);
    let noon = "2026-01-31 12:00";
    for table in 1..8 {
        for (indexed, plain, value) in [
            ("a", "b", noon),
            ("a_from", "b_from", noon),
            ("a_to", "b_to", noon),
            ("a_to", "b_to", "9999-12-31"),
            ("c", "d", "5"),
            ("c", "d", "5.5"),
            ("c", "d", "five"),
        ] {
            let [found, expected] = [indexed, plain]
                .map(|name| rows(&agent, &format!("list_t{table}"), json!({ name: value })));
            assert_ne!(expected.len(), 0);
            assert_eq!(found, expected, "t{table} {indexed} {value}");
        }
    }
}
