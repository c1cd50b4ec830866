//! Tests `lint --connect`.

use crate::support::{Database, Engine, NOTES, Project, SERVER_ENGINES, free_port, tea_shop};

const ROUTES: &str = "
  GET /notes:
    <<: *tool
    params: { text: string, ids: { type: array } }
    sql:
      query: |
        SELECT n.id,
          n.txet
        FROM notes n WHERE (:text IS NULL OR text = :text) AND id IN (:ids)
  GET /lost: { <<: *tool, sql: { query: SELECT 1 FROM ntoes } }
  DELETE /notes/{id}:
    <<: *tool
    sql:
      query:
        - DELETE FROM notes WHERE id = :id OR 1 = 1
        - |
          INSERT INTO notes (id,
            tetx) VALUES (9, 'nine')";

fn check_misspelt_names(engine: Engine) {
    let database = Database::new(engine, &NOTES.replace("TEXT NOT NULL UNIQUE", "TEXT"));
    let map = database.map(ROUTES);
    let project = Project::new(&map).env("DB", &database.address());
    assert_eq!(project.run(&["lint"]).status, 0);
    let run = project.run(&["lint", "--connect", "--format", "json"]);
    let found = run.json()["diagnostics"].take();
    let errors = found
        .as_array()
        .unwrap()
        .iter()
        .filter(|diagnostic| diagnostic["severity"] == "error");
    let at = |diagnostic: &serde_json::Value| {
        &map.lines()
            .nth(diagnostic["line"].as_u64().unwrap() as usize - 1)
            .unwrap()[diagnostic["column"].as_u64().unwrap() as usize - 1..][..4]
    };
    assert_eq!(run.status, 1, "{found:#}");
    assert_eq!(
        errors.map(at).collect::<Vec<_>>(),
        vec!["n.tx", "ntoe", "tetx"],
        "{found:#}"
    );

    project.write(
        "routes.yaml",
        map.replace("txet", "text")
            .replace("ntoes", "notes")
            .replace("tetx", "text"),
    );
    assert_eq!(project.run(&["lint", "--connect"]).status, 0);
    assert_eq!(database.count("notes WHERE id < 9"), 3, "nothing is run");
}

#[test]
fn sqlite_shows_misspelt_names_on_their_lines() {
    check_misspelt_names(Engine::Sqlite);
}

#[test]
#[ignore = "needs PostgreSQL and MariaDB"]
fn servers_show_misspelt_names_on_their_lines() {
    for engine in SERVER_ENGINES {
        check_misspelt_names(engine);
    }
}

#[test]
fn the_data_section_is_checked_without_creating_a_file() {
    let shop = tea_shop();
    shop.write(
        "routes.yaml",
        shop.read("routes.yaml")
            + "data: { read: SALES, objects: { Catalog.Teas: { table: products, hide: stokc } } }",
    );
    assert!(
        shop.run(&["lint", "--connect"])
            .stdout
            .contains("did you mean `stock`?")
    );
    assert!(!shop.path("examples/shop/shop.db").exists());
    assert!(!shop.path(".routegate").exists());
}

#[test]
fn a_database_that_cannot_be_reached_is_an_error() {
    let project = Project::new(
        "version: 1\nsources: { db: { postgres: '${DB}' } }\nroutes: { GET /a: { public: true, sql: { query: SELECT 1 } } }",
    );
    assert!(
        project
            .run(&["lint", "--connect"])
            .stdout
            .contains("error[unset-variable]")
    );
    let run = project
        .env(
            "DB",
            &format!("postgres://a:hunter2@127.0.0.1:{}/b", free_port()),
        )
        .run(&["lint", "--connect"]);
    assert_eq!(run.status, 1, "{}", run.stdout);
    assert!(
        run.stdout.contains("error[source-unavailable]"),
        "{}",
        run.stdout
    );
    assert!(!run.stdout.contains("hunter2"), "{}", run.stdout);
}
