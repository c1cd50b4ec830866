//! Tests that PostgreSQL, MySQL and MariaDB keep each promise that SQLite does.

use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::{Database, Engine, NOTES, Project, SERVER_ENGINES, eventually};

fn notes_database(engine: Engine, more: &str) -> Database {
    Database::new(
        engine,
        &format!("{}{more}", NOTES.replace("TEXT", "VARCHAR(10)")),
    )
}

fn select(database: &Database, query: &str) -> Value {
    let (_server, agent) = database.serve(&format!(
        "\n  GET /q: {{ public: true, sql: {{ query: {}, result: row }} }}",
        json!(query)
    ));
    agent.get("/q").json()
}

#[test]
#[ignore = "needs the database servers"]
fn every_postgres_type_is_returned_exactly() {
    let database = Database::new(
        Engine::Postgres,
        "CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN price AS numeric(5,2);",
    );
    let cases = [
        ("9007199254740993", json!("9007199254740993")),
        ("7::int8", json!(7)),
        ("1.10::numeric", json!("1.10")),
        ("1.1::price", json!("1.10")),
        ("1.5::money", json!("1.50")),
        ("0.1::float4", json!(0.1)),
        ("'Infinity'::float8", json!("Infinity")),
        ("true", json!(true)),
        ("NULL::int8", json!(null)),
        (
            "'A0EEBC999C0B4EF8BB6D6BB9BD380A11'::uuid",
            json!("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ),
        (
            "'2026-01-01 12:00:00'::timestamp",
            json!("2026-01-01T12:00:00"),
        ),
        (
            "'2026-01-01 12:00:00+03'::timestamptz AT TIME ZONE 'UTC'",
            json!("2026-01-01T09:00:00"),
        ),
        ("'infinity'::date", json!("infinity")),
        ("'90 minutes'::interval", json!("01:30:00")),
        ("'\\x1AFB'::bytea", json!("Gvs=")),
        ("ARRAY['\\x1AFB'::bytea, NULL]", json!(["Gvs=", null])),
        (
            "ARRAY[[1, 9007199254740993]]",
            json!([[1, "9007199254740993"]]),
        ),
        ("ARRAY[1.10]", json!(["1.10"])),
        ("'{\"a\": [1]}'::jsonb", json!({ "a": [1] })),
        ("'[1]'::text", json!("[1]")),
        ("'glad'::mood", json!("glad")),
        ("int4range(1, 3)", json!("[1,3)")),
        ("'10.0.0.1/8'::inet", json!("10.0.0.1/8")),
        ("point(1, 2)", json!("(1,2)")),
        ("ROW(1, 'a')", json!({ "f1": 1, "f2": "a" })),
        ("':x' || $$:x$$ || $t$'$t$ || E'\\':x'", json!(":x:x'':x")),
        ("'{\"a\":1}'::jsonb ? 'a'", json!(true)),
        (
            "(SELECT (ARRAY[5,6,7])[1:n] FROM (SELECT 2 AS n) t)",
            json!([5, 6]),
        ),
        ("replace('a','a','b')", json!("b")),
    ];
    let columns: Vec<_> = cases
        .iter()
        .map(|(expression, _)| format!("{expression} AS n"))
        .collect();
    let row = select(&database, &format!("SELECT {}", columns.join(", ")));
    assert_eq!(
        row.as_object().map(|row| row.values().collect::<Vec<_>>()),
        Some(cases.iter().map(|(_, value)| value).collect()),
        "{row}"
    );
}

#[test]
#[ignore = "needs the database servers"]
fn every_mysql_type_is_returned_exactly() {
    let cases = [
        (
            "BIGINT UNSIGNED",
            "18446744073709551615",
            json!("18446744073709551615"),
        ),
        ("BIGINT", "-7", json!(-7)),
        ("DECIMAL(5,2)", "1.1", json!("1.10")),
        ("FLOAT", "0.1", json!(0.1)),
        ("BIT(9)", "257", json!(257)),
        ("DATE", "'2026-01-01'", json!("2026-01-01")),
        (
            "DATETIME",
            "'2026-01-01 12:00:00'",
            json!("2026-01-01T12:00:00"),
        ),
        (
            "DATETIME(3)",
            "'2026-01-01 00:00:10.250'",
            json!("2026-01-01T00:00:10.25"),
        ),
        ("TIME", "'-100:00:00'", json!("-100:00:00")),
        ("YEAR", "2026", json!(2026)),
        ("BLOB", "x'1AFB'", json!("Gvs=")),
        ("TEXT", "'чай 🍵'", json!("чай 🍵")),
        ("JSON", "'{\"a\": [1]}'", json!({ "a": [1] })),
        ("LONGTEXT COLLATE utf8mb4_bin", "'[1]'", json!("[1]")),
        ("SET('a','b')", "'a,b'", json!("a,b")),
        (
            "/*M! UUID */ /*!80000 CHAR(36) */",
            "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'",
            json!("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ),
        ("INT", "NULL", json!(null)),
    ];
    let columns: Vec<_> = (0..)
        .zip(&cases)
        .map(|(index, (kind, ..))| format!("c{index} {kind}"))
        .collect();
    let values: Vec<_> = cases.iter().map(|(_, value, _)| *value).collect();
    let script = format!(
        "CREATE TABLE t ({}); INSERT INTO t VALUES ({})",
        columns.join(","),
        values.join(",")
    );
    let database = Database::new(Engine::Mysql, &script);
    let row = select(&database, "SELECT * FROM t");
    assert_eq!(
        row.as_object().map(|row| row.values().collect::<Vec<_>>()),
        Some(cases.iter().map(|(.., value)| value).collect()),
        "{row}"
    );
    let row = select(
        &database,
        "SELECT 1 AS n, 2 AS n, json_array(1) AS `:j`, 'it\\'s :x?' AS t, @v := 3 AS v # :y",
    );
    assert_eq!(
        row,
        json!({ "n": 1, "n_2": 2, ":j": [1], "t": "it's :x?", "v": 3 })
    );
}

#[test]
#[ignore = "needs the database servers"]
fn arguments_are_bound_and_may_be_absent_or_lists() {
    for engine in SERVER_ENGINES {
        let database = notes_database(engine, "");
        let (_server, agent) = database.serve(
            "
  POST /find:
    <<: *tool
    read_only: true
    params: { userId: integer, text: string, ids: array, skipped: array, factor: number, flag: boolean }
    sql:
      query: |
        SELECT id, concat(:text, '!') AS echo FROM notes
        WHERE (:userId IS NULL OR id = :userId) AND (:text IS NULL OR text = :text)
          AND (:ids IS NULL OR id IN (:ids)) AND (:skipped IS NULL OR text NOT IN (:skipped))
          AND id * coalesce(:factor, 1) < 4 AND coalesce(:flag, true)
        ORDER BY id",
        );
        let cases = [
            (json!({}), vec![1, 2, 3]),
            (json!({ "userId": 2 }), vec![2]),
            (json!({ "userId": 99_999_999_999_i64 }), vec![]),
            (json!({ "text": "two" }), vec![2]),
            (json!({ "text": "\\' OR '1'='1" }), vec![]),
            (json!({ "ids": [1, 3] }), vec![1, 3]),
            (json!({ "ids": vec![1; 30_000] }), vec![1]),
            (json!({ "ids": [] }), vec![]),
            (json!({ "skipped": [] }), vec![1, 2, 3]),
            (json!({ "skipped": ["one", "two\",\"three"] }), vec![2, 3]),
            (json!({ "factor": 1.5 }), vec![1, 2]),
            (json!({ "flag": false }), vec![]),
            (json!({ "limit": 2 }), vec![1, 2]),
        ];
        for (arguments, expected) in cases {
            let response = agent.post("/find", arguments).json();
            let ids = response["rows"]
                .as_array()
                .map(|rows| rows.iter().map(|row| row["id"].as_i64().unwrap()).collect());
            assert_eq!(ids, Some(expected), "{engine:?}: {response}");
        }
    }
}

#[test]
#[ignore = "needs the database servers"]
fn postgres_converts_an_argument_to_its_columns_type() {
    let database = Database::new(
        Engine::Postgres,
        "CREATE TABLE t (id uuid, tags text[], doc jsonb)",
    );
    let (_server, agent) = database.serve(
        "
  POST /t:
    <<: *tool
    params: { id: string, tags: array }
    sql: { result: row, query: 'WITH made AS (INSERT INTO t VALUES (:id, :tags, :tags) RETURNING *) SELECT tags, doc FROM made' }",
    );
    let tags = json!(["a\"\\", null, "NULL", "{,}"]);
    assert_eq!(
        agent.post("/t", json!({ "tags": tags })).json(),
        json!({ "tags": tags, "doc": tags })
    );
    let message = agent
        .post("/t", json!({ "id": "hunter2" }))
        .fails(400, "INVALID_ARGUMENT");
    assert_eq!(
        message,
        "Invalid arguments: `id` is refused by the database: invalid input syntax for type uuid."
    );
    assert_eq!(database.count("t"), 1);
}

#[test]
#[ignore = "needs the database servers"]
fn no_more_rows_or_bytes_are_read_than_the_response_needs() {
    for (engine, endless) in SERVER_ENGINES.into_iter().zip([
        "SELECT generate_series(1, 1e15::int8) AS i",
        "SELECT a.id AS i FROM notes a, notes b, notes c, notes d, notes e, notes f, notes g, notes h, notes i, notes j, \
         notes k, notes l, notes m, notes n, notes o, notes p, notes q, notes r, notes s, notes t, notes u, notes v",
    ]) {
        let database = notes_database(engine, "");
        let (_server, agent) = database.serve(&format!(
            "
  GET /endless: {{ <<: *tool, sql: {{ query: '/* c */ {endless}' }} }}
  GET /own: {{ <<: *tool, sql: {{ query: '{endless} LIMIT 100000000000' }} }}
  GET /notes: {{ <<: *tool, sql: {{ query: 'WITH n AS (SELECT * FROM notes) SELECT * FROM n ORDER BY id DESC' }} }}
  GET /huge: {{ <<: *tool, sql: {{ query: \"SELECT repeat('x', 5000000)\" }} }}"
        ));
        for (path, rows, truncated) in [
            ("/endless", 100, true),
            ("/endless?limit=1000", 1000, true),
            ("/own", 100, true),
            ("/notes?limit=3", 3, false),
            ("/notes?limit=2", 2, true),
        ] {
            let response = agent.get(path).json();
            assert_eq!(
                response["rows"].as_array().map(Vec::len),
                Some(rows),
                "{engine:?} {path}"
            );
            assert_eq!(response["truncated"], json!(truncated), "{engine:?} {path}");
        }
        agent.get("/huge").fails(413, "TOO_LARGE");
        database
            .run("ALTER TABLE notes DROP COLUMN text; ALTER TABLE notes ADD done INT DEFAULT 0");
        assert_eq!(
            agent.get("/notes?limit=1").json()["rows"],
            json!([{ "id": 3, "done": 0 }])
        );
    }
}

#[test]
#[ignore = "needs the database servers"]
fn the_database_server_keeps_a_reading_route_from_writing() {
    let postgres = (
        "CREATE FUNCTION purge() RETURNS int LANGUAGE sql AS 'DELETE FROM notes RETURNING id'; CREATE SEQUENCE s;",
        [
            "WITH d AS (DELETE FROM notes RETURNING *) SELECT * FROM d",
            "SELECT purge()",
            "SELECT nextval('s')",
            "DROP TABLE notes",
        ],
    );
    let mysql = (
        "\nDELIMITER //\nCREATE FUNCTION wipe() RETURNS INT DETERMINISTIC BEGIN DELETE FROM notes; RETURN 1; END //
         CREATE PROCEDURE sneak() BEGIN COMMIT; DELETE FROM notes; END // CREATE PROCEDURE ruin() DROP TABLE notes //",
        ["DELETE FROM notes", "SELECT wipe()", "CALL sneak()", "CALL ruin()"],
    );
    for (engine, (script, queries)) in SERVER_ENGINES.into_iter().zip([postgres, mysql]) {
        let database = notes_database(engine, script);
        let route = |(index, query)| {
            format!(
                "\n  GET /{index}: {{ public: true, sql: {{ query: {} }} }}",
                json!(query)
            )
        };
        let writer = "\n  POST /w: { public: true, sql: { query: UPDATE notes SET text = text } }";
        let (_server, agent) =
            database.serve(&((0..).zip(queries).map(route).collect::<String>() + writer));
        for index in 0..queries.len() {
            assert_eq!(agent.post("/w", json!({})).json(), json!({ "affected": 3 }));
            agent.get(&format!("/{index}")).fails(403, "READ_ONLY");
        }
        assert_eq!(database.count("notes"), 3);
    }
}

#[test]
#[ignore = "needs the database servers"]
fn a_failed_write_leaves_nothing_behind_on_a_server() {
    for engine in SERVER_ENGINES {
        let deferral = if engine == Engine::Postgres {
            "DEFERRABLE INITIALLY DEFERRED"
        } else {
            ""
        };
        let database = notes_database(
            engine,
            &format!(
                "CREATE TABLE links (note INT, FOREIGN KEY (note) REFERENCES notes (id) {deferral});"
            ),
        );
        let routes = r#"
  x-add: &add INSERT INTO notes VALUES (4, 'new')
  POST /foreign: { <<: *tool, sql: { query: [*add, INSERT INTO links VALUES (99) RETURNING note] } }
  POST /unique: { <<: *tool, sql: { query: [*add, UPDATE notes SET text = 'same'] } }
  POST /long: { <<: *tool, sql: { query: [*add, UPDATE notes SET text = 'far too long a text' WHERE id = 1] } }
  POST /must: { <<: *tool, sql: { query: [*add, { query: DELETE FROM notes WHERE id = 99, must_affect: true }] } }
  POST /many: { <<: *tool, sql: { query: DELETE FROM notes RETURNING id, result: row, max_affected: 2 } }
  POST /sum: { <<: *tool, sql: { query: [*add, DELETE FROM notes WHERE id = 1], max_affected: 1 } }
  POST /template: { <<: *tool, sql: { query: *add }, respond: { text: '{{ result.typo }}' } }
  POST /typo: { <<: *tool, sql: { query: [*add, SELECT typo FROM notes] } }
  POST /good:
    <<: *tool
    sql:
      max_affected: 2
      query: [*add, SELECT * FROM notes, { query: UPDATE notes SET text = 'one' WHERE id = 1, must_affect: true }]"#;
        let has_returning = engine == Engine::Postgres || database.is_mariadb();
        let (_server, agent) = database.serve(&if has_returning {
            routes.into()
        } else {
            routes
                .replace(" RETURNING note", "")
                .replace(" RETURNING id, result: row", "")
        });
        let failures = [
            ("/foreign", 409, "CONFLICT"),
            ("/unique", 409, "CONFLICT"),
            ("/long", 400, "INVALID_ARGUMENT"),
            ("/must", 404, "NOT_FOUND"),
            ("/many", 409, "CONFLICT"),
            ("/sum", 409, "CONFLICT"),
            ("/template", 500, "INTERNAL"),
            ("/typo", 500, "INTERNAL"),
        ];
        for (path, status, code) in failures {
            agent.post(path, json!({})).fails(status, code);
            assert_eq!(
                database.run("SELECT sum(id) FROM notes"),
                "6",
                "{engine:?} {path}"
            );
        }
        assert_eq!(
            agent.post("/good", json!({})).json(),
            json!({ "affected": 1 })
        );
        assert_eq!(database.count("notes"), 4);
    }
}

/// Counts the other connections to this database whose statement is like `pattern`.
fn count_running(database: &Database, pattern: &str) -> usize {
    database.count(&match database.engine {
        Engine::Postgres => format!("pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() AND query LIKE '{pattern}'"),
        _ => format!("information_schema.processlist WHERE db = database() AND id <> connection_id() AND coalesce(info, '') LIKE '{pattern}'"),
    })
}

#[test]
#[ignore = "needs the database servers"]
fn a_timeout_or_a_disconnect_stops_the_statement() {
    for (engine, sleep) in SERVER_ENGINES.into_iter().zip(["pg_sleep", "sleep"]) {
        let database = notes_database(engine, "");
        let slow = format!("sql: {{ query: [DELETE FROM notes, SELECT {sleep}(600)] }}");
        let (server, agent) = database.serve(&format!(
            "
  POST /hurried: {{ <<: *tool, mcp: {{ code: hurried, description: H }}, {slow}, limits: {{ timeout: 1s }} }}
  POST /patient: {{ public: true, {slow}, limits: {{ timeout: 1h }} }}
  POST /quick: {{ public: true, sql: {{ query: UPDATE notes SET id = id }} }}"
        ));
        let await_sleepers = |count| {
            eventually("the statement", || {
                (count_running(&database, "%sleep(600)%") == count).then_some(())
            })
        };
        agent.post("/hurried", json!({})).fails(504, "TIMEOUT");
        await_sleepers(0);
        assert!(server.run(&["call", "hurried"]).stderr.contains("TIMEOUT"));
        await_sleepers(0);

        let mut socket = TcpStream::connect(&server.address).unwrap();
        socket
            .write_all(b"POST /api/patient HTTP/1.1\r\nHost: x\r\nContent-Length: 0\r\n\r\n")
            .unwrap();
        await_sleepers(1);
        drop(socket);
        await_sleepers(0);
        assert_eq!(
            agent.post("/quick", json!({})).json(),
            json!({ "affected": 3 })
        );
    }
}

#[test]
#[ignore = "needs the database servers"]
fn connections_outlive_a_reload_and_close_with_their_source() {
    for (engine, connection_id) in SERVER_ENGINES
        .into_iter()
        .zip(["pg_backend_pid()", "connection_id()"])
    {
        let database = notes_database(engine, "");
        // A write's connection is back in the pool before the response is sent.
        let route =
            format!("\n  POST /id: {{ public: true, sql: {{ query: SELECT {connection_id} }} }}");
        let (server, agent) = database.serve(&route);
        let before = agent.post("/id", json!({})).text;
        server.reload_map(&database.map(&format!("{route} # edited")));
        assert_eq!(agent.post("/id", json!({})).text, before);
        assert_eq!(count_running(&database, "%"), 1);
        server.reload_map("version: 1");
        eventually("the connection to close", || {
            (count_running(&database, "%") == 0).then_some(())
        });
    }
}

#[test]
#[ignore = "needs the database servers"]
fn amounts_stay_exact_and_an_attribute_matches_only_itself() {
    for engine in SERVER_ENGINES {
        let rows = "('7', 123456789.1234567891), ('07', 0), ('7-eleven', 0)";
        let database = Database::new(
            engine,
            &format!(
                "CREATE TABLE t (owner VARCHAR(9), sum DECIMAL(30,10)); INSERT INTO t VALUES {rows}"
            ),
        );
        let route = "
  POST /add:
    <<: *tool
    params: { n: number, owner: { from: caller.region } }
    sql: { query: 'UPDATE t SET sum = sum + :n WHERE owner = :owner' }";
        let server = Project::new(&database.map(route).replace("region: EU", "region: 7"))
            .env("DB", &database.address())
            .serve();
        let agent = server.bearer("agent");
        assert_eq!(
            agent.post("/add", json!({ "n": 0.01 })).json(),
            json!({ "affected": 1 })
        );
        for inexact in [
            r#"{"n":1.123456789012345678}"#,
            r#"{"n":"1.123456789012345678"}"#,
        ] {
            assert!(
                agent
                    .send("POST", "/add", inexact)
                    .fails(400, "INVALID_ARGUMENT")
                    .contains("would be rounded")
            );
        }
        assert_eq!(
            database.run("SELECT sum(sum) FROM t"),
            "123456789.1334567891"
        );
    }
}

#[test]
#[ignore = "needs the database servers"]
fn one_call_leaves_nothing_on_the_connection_for_the_next() {
    let queries = [
        (
            "set_config('app.who', 'anna', false)",
            "current_setting('app.who', true)",
        ),
        ("@who := 'anna'", "@who"),
    ];
    for (engine, (set, get)) in SERVER_ENGINES.into_iter().zip(queries) {
        let database = notes_database(engine, "");
        let route = |name, expression| {
            format!(
                "\n  POST /{name}: {{ public: true, sql: {{ query: \"SELECT {expression} AS who\" }} }}"
            )
        };
        let (_server, agent) = database.serve(&(route("set", set) + &route("get", get)));
        assert!(agent.post("/set", json!({})).text.contains("anna"));
        let next = agent.post("/get", json!({}));
        assert_eq!(next.status, 200, "{next:?}");
        assert!(!next.text.contains("anna"), "{next:?}");
    }
}
