//! Tests `import database`, by serving the map that it prints.

mod columns;
mod lists;

use serde_json::{Value, json};

use crate::support::{Client, Database, Engine, Project, Run, SERVER_ENGINES, Server};

fn import(database: &Database, flags: &[&str]) -> Run {
    let run = Project::empty().run(&[&["import", "database", &database.address()], flags].concat());
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
    assert!(!run.stdout.contains("secret"), "{}", run.stdout);
    run
}

fn serve_imported(database: &Database) -> (Server, Client) {
    let run = import(database, &[]);
    let project = Project::new(&run.stdout)
        .env("AGENT_TOKEN", "agent")
        .env("DATABASE_PASSWORD", "secret");
    assert_eq!(project.run(&["lint"]).stdout, "No problems found.\n");
    let server = project.serve();
    let agent = server.bearer("agent");
    (server, agent)
}

fn rows(agent: &Client, tool: &str, arguments: Value) -> Vec<Value> {
    agent.call(tool, arguments).json()["rows"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
#[ignore = "needs Chinook in INPUTS_DIR, and the database servers"]
fn every_tool_of_an_imported_chinook_works() {
    for engine in [Engine::Sqlite, Engine::Postgres, Engine::Mysql] {
        let database = Database::chinook(engine);
        let (_server, agent) = serve_imported(&database);
        let tools = agent.tools();
        assert_eq!(tools.len(), 22);
        for [list, get] in tools.as_chunks().0 {
            let [list_code, get_code] = [list, get].map(|tool| tool["name"].as_str().unwrap());
            let mut row = rows(&agent, list_code, json!({ "limit": 2 })).remove(1);
            let key = get["inputSchema"]["required"]
                .as_array()
                .unwrap()
                .iter()
                .map(|name| name.as_str().unwrap());
            assert_eq!(
                agent
                    .call(
                        get_code,
                        key.map(|name| (name, row[name].clone())).collect()
                    )
                    .json(),
                row
            );
            assert_eq!(
                rows(&agent, list_code, row.clone()),
                [row.take()],
                "{engine:?} {list_code}"
            );
        }
        let day = if engine == Engine::Postgres {
            "invoice_date"
        } else {
            "InvoiceDate"
        };
        let year = json!({ format!("{day}_from"): "2023-01-01", format!("{day}_to"): "2023-12-31 23:59:59" });
        assert_eq!(rows(&agent, "list_invoice", year).len(), 83);
        assert_eq!(
            rows(&agent, "list_artist", json!({ "search": "ZEPPELIN" })).len(),
            2
        );
    }
}

fn check_odd_names(engine: Engine) {
    let (quote, bytes, value) = match engine {
        Engine::Sqlite => ('"', "BLOB", "x'1AFB'"),
        Engine::Postgres => ('"', "bytea", "'\\x1AFB'"),
        Engine::Mysql => ('`', "BINARY(2)", "x'1AFB'"),
    };
    let script = format!(
        "CREATE TABLE ~Заказ {{{{ 1 }}}}: a?~ (~order~ INT PRIMARY KEY, ~limit~ INT, ~a b~ INT, ~a_b~ INT, ~~~:x'; --~ VARCHAR(9), ~1~ INT, ~!~ INT);
        INSERT INTO ~Заказ {{{{ 1 }}}}: a?~ VALUES (1, 2, 3, 4, 'five', 6, 7), (2, 0, 0, 0, '', 0, 0);
        CREATE TABLE up (id {bytes} PRIMARY KEY); INSERT INTO up VALUES ({value});
        CREATE VIEW ~a b~ AS SELECT 1 + 1 AS n; CREATE VIEW a_b AS SELECT 3 AS n;"
    );
    let database = Database::new(engine, &script.replace('~', &quote.to_string()));
    let (_server, agent) = serve_imported(&database);
    let tools = agent.tool_names();
    assert_eq!(tools.len(), 6, "{tools:?}");
    let views = tools.iter().filter(|code| code.starts_with("list_a_b_"));
    assert_eq!(
        views
            .map(|code| rows(&agent, code, json!({ "n": "2" })).len())
            .sum::<usize>(),
        1
    );

    let filters = json!({ "order": 1, "column_limit": 2, "a_b": 3, "column_a_b": 4, "x": "five", "column_1": 6, "column_": 7 });
    let expected = json!({ "order": 1, "limit": 2, "a b": 3, "a_b": 4, format!("{quote}:x'; --"): "five", "1": 6, "!": 7 });
    assert_eq!(
        agent.call("get_zakaz_1_a", json!({ "order": 1 })).json(),
        expected
    );
    assert_eq!(rows(&agent, "list_zakaz_1_a", filters), [expected]);
    let keyed = rows(&agent, "list_up", json!({})).remove(0);
    assert_eq!(agent.call("get_up", keyed.clone()).json(), keyed);
    assert_eq!(agent.get("/up").json()["status"], "ok");
}

#[test]
fn any_legal_name_works_on_sqlite() {
    check_odd_names(Engine::Sqlite);
}

#[test]
#[ignore = "needs the database servers"]
fn any_legal_name_works_on_a_server() {
    for engine in SERVER_ENGINES {
        check_odd_names(engine);
    }
}

#[test]
fn search_ignores_case_in_any_language_on_sqlite() {
    let script = "CREATE TABLE menu (name TEXT); INSERT INTO menu VALUES ('Чай'), ('Éclair')";
    let database = Database::new(Engine::Sqlite, script);
    let (_server, agent) = serve_imported(&database);
    for (search, rowid, name) in [("чай", 1, "Чай"), ("éclair", 2, "Éclair")] {
        let found = rows(&agent, "list_menu", json!({ "search": search }));
        assert_eq!(found, [json!({ "rowid": rowid, "name": name })]);
    }
}

#[test]
fn a_broken_view_is_skipped_and_named() {
    let database = Database::new(
        Engine::Sqlite,
        "CREATE TABLE t (a); CREATE VIEW broken AS SELECT * FROM gone",
    );
    let project = Project::empty();
    let run = project.run(&["import", "database", &database.address()]);
    assert!(run.stdout.contains("list_t"), "{}", run.stderr);
    assert!(
        run.stderr.contains("skipped `broken`: no such table"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_missing_database_is_an_error() {
    let project = Project::empty();
    let closed = format!(
        "postgres://u:hunter2@127.0.0.1:{}/d",
        crate::support::free_port()
    );
    for address in ["missing.db", &closed] {
        let run = project.run(&["import", "database", address]);
        assert_eq!(run.status, 1);
        assert!(run.stderr.contains("cannot read the database"));
        assert!(!run.stderr.contains("hunter2"));
    }
    assert!(!project.path("missing.db").exists());
}

#[test]
#[ignore = "needs the database servers"]
fn a_value_that_a_list_shows_finds_its_row_again() {
    for (engine, single) in SERVER_ENGINES.into_iter().zip(["real", "FLOAT"]) {
        let table =
            format!("CREATE TABLE t (id DECIMAL(22,0) PRIMARY KEY, x {single}, at TIMESTAMP NULL)");
        let values = "(1234567890123456789013, 0.1, '2026-01-31 12:00:00'), (1234567890123456789014, 0.1, '2026-01-31 12:00:00')";
        let database = Database::new(engine, &format!("{table}; INSERT INTO t VALUES {values}"));
        let (_server, agent) = serve_imported(&database);
        let row = rows(&agent, "list_t", json!({})).remove(1);
        assert_eq!(rows(&agent, "list_t", row.clone()), [row]);
        agent
            .call("list_t", json!({ "at_from": "garbage" }))
            .fails_with("INVALID_ARGUMENT");
    }
}
