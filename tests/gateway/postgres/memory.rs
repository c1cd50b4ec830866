//! Tests that what the gateway remembers of a statement never outlasts a change of its tables.

use serde_json::{Value, json};

use crate::support::{Client, Database, Engine, Project, Server};

const TABLE: &str =
    "CREATE TABLE t (id int PRIMARY KEY, a text, b text); INSERT INTO t VALUES (1, 'a', 'b');";

/// One connection makes every call meet what the call before has left.
fn serve(database: &Database, rest: &str) -> (Server, Client) {
    let head = "version: 1\nsources: { db: { postgres: '${DB}', connections: 1 } }";
    let project = Project::new(&format!("{head}\n{rest}"));
    let server = project.env("DB", &database.address()).serve();
    let client = server.anonymous();
    (server, client)
}

fn route(key: &str, params: &str, query: &str) -> String {
    format!(
        "routes:\n  {key}: {{ public: true, params: {{ {params} }}, sql: {{ query: {query} }} }}"
    )
}

fn first_row(client: &Client, path: &str) -> Value {
    client.get(path).json()["rows"][0].take()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_read_shows_each_change_of_its_columns_at_once() {
    let database = Database::new(Engine::Postgres, TABLE);
    let (_server, client) = serve(&database, &route("GET /t", "", "SELECT * FROM t"));
    for (change, row) in [
        ("", json!({ "id": 1, "a": "a", "b": "b" })),
        (
            "ALTER TABLE t RENAME a TO c",
            json!({ "id": 1, "c": "a", "b": "b" }),
        ),
        (
            "ALTER TABLE t DROP c, ADD c text DEFAULT 'c'",
            json!({ "id": 1, "b": "b", "c": "c" }),
        ),
        ("ALTER TABLE t DROP b", json!({ "id": 1, "c": "c" })),
        (
            "ALTER TABLE t ADD d bytea DEFAULT 'd'",
            json!({ "id": 1, "c": "c", "d": "ZA==" }),
        ),
        (
            "ALTER TABLE t ALTER id TYPE numeric",
            json!({ "id": "1", "c": "c", "d": "ZA==" }),
        ),
    ] {
        database.run(change);
        for _ in 0..2 {
            assert_eq!(first_row(&client, "/t"), row, "{change}");
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_read_converts_its_argument_to_the_columns_new_type() {
    let database = Database::new(Engine::Postgres, TABLE);
    let map = route("GET /t", "id: string", "'SELECT a FROM t WHERE id = :id'");
    let (_server, client) = serve(&database, &map);
    for change in ["", "ALTER TABLE t ALTER id TYPE text"] {
        database.run(change);
        for _ in 0..2 {
            assert_eq!(first_row(&client, "/t?id=1"), json!({ "a": "a" }));
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_read_does_not_cut_its_argument_to_the_columns_former_type() {
    let database = Database::new(Engine::Postgres, "CREATE TABLE t (at date)");
    let map = route(
        "GET /t",
        "at: string",
        "'SELECT count(*) AS n FROM t WHERE at = :at'",
    );
    let (_server, client) = serve(&database, &map);
    let change = "ALTER TABLE t ALTER at TYPE timestamp; INSERT INTO t VALUES ('2026-01-02 03:04')";
    for (change, count) in [("", 0), (change, 1)] {
        database.run(change);
        for _ in 0..2 {
            assert_eq!(first_row(&client, "/t?at=2026-01-02T03:04")["n"], count);
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_setting_of_one_call_is_not_built_into_the_plan_of_the_next() {
    let mislabelled = "CREATE FUNCTION tenant() RETURNS text IMMUTABLE LANGUAGE plpgsql \
        AS $$ BEGIN RETURN current_setting('app.tenant'); END $$";
    let database = Database::new(Engine::Postgres, mislabelled);
    let query = r#"["SELECT set_config('app.tenant', :who, true)", SELECT tenant()]"#;
    let (_server, client) = serve(&database, &route("GET /t", "who: string", query));
    for who in ["a", "b", "c"] {
        assert_eq!(first_row(&client, &format!("/t?who={who}"))["tenant"], who);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_literal_now_is_read_at_each_call() {
    let database = Database::new(Engine::Postgres, "");
    let map = route(
        "GET /t",
        "",
        r#""SELECT 'now'::timestamptz = now() AS is_now""#,
    );
    let (_server, client) = serve(&database, &map);
    for _ in 0..3 {
        assert_eq!(first_row(&client, "/t")["is_now"], true);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_write_after_a_change_of_type_is_made_once_and_in_the_new_type() {
    let database = Database::new(Engine::Postgres, "CREATE TABLE t (at date, tags text[])");
    let insert = "'INSERT INTO t VALUES (:at, :tags) RETURNING *'";
    let params = "at: string, tags: { type: array, items: string }";
    let (_server, client) = serve(&database, &route("POST /t", params, insert));
    let row = json!({ "at": "2026-01-02T03:04:05", "tags": ["x"] });
    assert_eq!(client.post("/t", row.clone()).status, 200);
    database
        .run("ALTER TABLE t ALTER at TYPE timestamp, ALTER tags TYPE jsonb USING to_jsonb(tags)");
    assert_eq!(client.post("/t", row.clone()).json()["rows"], json!([row]));
    assert_eq!(database.count("t"), 2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn get_object_succeeds_after_a_column_of_its_lines_has_changed_type() {
    let lines = "CREATE TABLE lines (owner int, qty int); INSERT INTO lines VALUES (1, 5);";
    let database = Database::new(Engine::Postgres, &format!("{TABLE}{lines}"));
    let map = "
mcp: { enabled: true }
groups: { ALL: { profiles: [user] } }
users: { agent: { groups: [ALL, NATIVE_MCP_CLIENT], token: agent } }
data: { read: ALL, objects: { Document.T: { table: t, sections: { Lines: { table: lines, owner: owner } } } } }";
    let (server, _) = serve(&database, map);
    for change in ["", "ALTER TABLE lines ALTER qty TYPE bigint"] {
        database.run(change);
        let arguments = json!({ "name": "Document.T", "id": 1 });
        let object = server.bearer("agent").call("getObject", arguments).json();
        assert_eq!(object["data"]["Lines"][0]["qty"], 5);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn reads_go_on_after_failures_and_after_the_server_has_dropped_their_statements() {
    let forget = "CREATE FUNCTION forget() RETURNS int LANGUAGE plpgsql \
        AS $$ BEGIN EXECUTE 'DEALLOCATE ALL'; RETURN 0; END $$;";
    let database = Database::new(Engine::Postgres, &format!("{TABLE}{forget}"));
    let read = route("GET /t", "by: integer", "'SELECT id / :by AS n FROM t'");
    let map =
        format!("{read}\n  POST /forget: {{ public: true, sql: {{ query: SELECT forget() }} }}");
    let (_server, client) = serve(&database, &map);
    for _ in 0..3 {
        assert_eq!(client.get("/t?by=0").status, 400);
        assert_eq!(first_row(&client, "/t?by=1"), json!({ "n": 1 }));
        assert_eq!(client.post("/forget", json!({})).status, 200);
        assert_eq!(first_row(&client, "/t?by=1"), json!({ "n": 1 }));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn one_statement_can_read_tables_of_different_shapes_by_its_search_path() {
    let schemas = "CREATE SCHEMA one; CREATE TABLE one.t AS SELECT 1 AS n;
        CREATE SCHEMA two; CREATE TABLE two.t AS SELECT 'two'::text AS word;";
    let database = Database::new(Engine::Postgres, schemas);
    let query = r#"["SELECT set_config('search_path', :of, true)", SELECT * FROM t]"#;
    let (_server, client) = serve(&database, &route("GET /t", "of: string", query));
    for _ in 0..2 {
        assert_eq!(first_row(&client, "/t?of=one"), json!({ "n": 1 }));
        assert_eq!(first_row(&client, "/t?of=two"), json!({ "word": "two" }));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_statement_runs_after_a_guard_has_failed() {
    let database = Database::new(
        Engine::Postgres,
        &format!("{TABLE} CREATE SEQUENCE numbers;"),
    );
    let query = r#"[{ query: "UPDATE t SET a = 'x' WHERE id = :id", must_affect: true }, "SELECT nextval('numbers') AS n"]"#;
    let (_server, client) = serve(&database, &route("POST /t", "id: integer", query));
    for number in 1..=2 {
        assert_eq!(
            client.post("/t", json!({ "id": 1 })).json()["rows"][0]["n"],
            number
        );
        assert_eq!(client.post("/t", json!({ "id": 2 })).status, 404);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_large_argument_can_follow_a_large_result() {
    let database = Database::new(Engine::Postgres, "");
    let query = r#"["SELECT repeat('x', 1000) FROM generate_series(1, 30000)", "SELECT length(:text) + length(:text) + length(:text) AS n"]"#;
    let (_server, client) = serve(&database, &route("POST /t", "text: string", query));
    for _ in 0..2 {
        let response = client.post("/t", json!({ "text": "y".repeat(4_000_000) }));
        assert_eq!(response.json()["rows"][0]["n"], 12_000_000);
    }
}
