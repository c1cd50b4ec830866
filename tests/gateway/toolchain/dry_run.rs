//! Tests `call --dry-run`.

use crate::support::{Database, Engine, HEAD, Mock, NOTES, Project, SERVER_ENGINES};

const ROUTES: &str = "
  POST /prune:
    <<: *tool
    mcp: { code: prune, description: d }
    sql: { query: [UPDATE notes SET text = 'kept' WHERE id = 1, DELETE FROM notes WHERE id > 1] }";

fn check_that_a_write_is_shown_and_rolled_back(engine: Engine) {
    let database = Database::new(engine, &NOTES.replace("TEXT NOT NULL UNIQUE", "TEXT"));
    let project = Project::new(&database.map(ROUTES)).env("DB", &database.address());
    let run = project.run(&["call", "prune", "--as", "agent", "--dry-run"]);
    assert_eq!(run.status, 0);
    assert_eq!(run.stdout, "{\"affected\":2}\n");
    assert!(
        run.stderr
            .contains("rows changed: 1 in notes, 2 in notes. Nothing was kept."),
        "{}",
        run.stderr
    );
    assert_eq!(database.count("notes WHERE text <> 'kept'"), 3);
    let record = &project.journal(&[])[0];
    assert_eq!(record["writes"], false);
    assert_eq!(record["comment"], "a dry run");

    if engine == Engine::Mysql {
        database.run("ALTER TABLE notes ENGINE = MyISAM");
        assert!(
            project
                .run(&["call", "prune", "--dry-run"])
                .stderr
                .contains("Nothing was run")
        );
    }
    project.write(
        "routes.yaml",
        database
            .map(ROUTES)
            .replace("read_only: false", "read_only: true"),
    );
    assert!(
        project
            .run(&["call", "prune", "--dry-run"])
            .stderr
            .contains("read-only mode is on")
    );
    assert_eq!(database.count("notes"), 3);
}

#[test]
fn a_sqlite_write_is_shown_and_rolled_back() {
    check_that_a_write_is_shown_and_rolled_back(Engine::Sqlite);
}

#[test]
#[ignore = "needs PostgreSQL and MariaDB"]
fn a_servers_write_is_shown_and_rolled_back() {
    for engine in SERVER_ENGINES {
        check_that_a_write_is_shown_and_rolled_back(engine);
    }
}

#[test]
fn a_business_data_write_keeps_no_row_and_no_version() {
    let data = "data: { read: AUTHENTICATED, write: AUTHENTICATED, objects: { Catalog.Notes: { table: notes } } }";
    let project = Project::new(&format!("{HEAD}{data}")).with("data.sql", NOTES);
    let run = project.run(&[
        "call",
        "postObject",
        r#"{"name":"Catalog.Notes","data":{"text":"new"}}"#,
        "--dry-run",
    ]);
    assert_eq!(run.json()["id"], 4);
    assert_eq!(
        [
            project.count("notes"),
            project.count("sqlite_schema WHERE name = 'routegate_versions'")
        ],
        [3, 0]
    );
}

#[test]
fn a_request_is_shown_redacted_and_is_not_sent() {
    let mock = Mock::always_ok();
    let source = format!(
        "crm: {{ http: 'http://{}/hooks/${{HOOK}}?api_key=k1&v=2', headers: {{ Authorization: 'Bearer ${{KEY}}', X-Tenant: '${{TENANT}}' }} }}",
        mock.address
    );
    let routes = "
  POST /deals/{id}:
    <<: *tool
    mcp: { code: close, description: d }
    params: { note: string, pin: { type: string, secret: true } }
    http: {}";
    let map = format!(
        "{}routes:{routes}",
        HEAD.replace("db: { sqlite: data.db, init: data.sql }", &source)
    );
    let project = Project::new(&map)
        .env("KEY", "k2")
        .env("TENANT", "hunter2")
        .env("HOOK", "hunter2-0123456789abcdef");
    let run = project.run(&[
        "call",
        "close",
        r#"{"id":"a/b","note":"won","pin":"hunter\"3"}"#,
        "--dry-run",
    ]);
    let expected = format!(
        "POST http://{}/hooks/***/deals/a%2Fb?api_key=***&v=2\nauthorization: ***\nx-tenant: ***\ncontent-type: application/json\n\n{{\"note\":\"won\",\"pin\":\"***\"}}\n",
        mock.address
    );
    assert_eq!(run.stdout, expected);
    assert_eq!(mock.take().len(), 0);
}
