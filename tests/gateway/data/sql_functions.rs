//! Tests `data.sql_functions`, the functions of the database that `query` may call.

use serde_json::json;

use super::project;
use crate::support::{Database, Engine, Project};

on_both_engines!(lint_reports_a_function_that_the_database_lacks);

const TABLE: &str = "CREATE TABLE items (id integer PRIMARY KEY); INSERT INTO items VALUES (1);";
const ITEMS: &str = "\n    Catalog.Items: { table: items }";
const FUNCTIONS: &str = r#"
    CREATE FUNCTION in_stock(int) RETURNS boolean LANGUAGE sql AS 'SELECT $1 = 1';
    CREATE FUNCTION unlisted() RETURNS int LANGUAGE sql AS 'SELECT 1';
    CREATE FUNCTION restock() RETURNS int LANGUAGE sql AS 'INSERT INTO items VALUES (2) RETURNING id';
    CREATE SCHEMA reports;
    CREATE FUNCTION reports.in_stock(int) RETURNS boolean LANGUAGE sql AS 'SELECT false';
    CREATE FUNCTION reports."Sizes"(top int) RETURNS TABLE (size int, twice int) LANGUAGE sql AS 'SELECT top, top * 2';"#;

fn map(functions: &str, objects: &str) -> String {
    format!(
        "
version: 1
mcp: {{ enabled: true }}
groups: {{ STAFF: {{ profiles: [user] }}, GUESTS: {{ profiles: [user] }} }}
users:
  north: {{ groups: [NATIVE_MCP_CLIENT, STAFF], token: north, attrs: {{ region: north }} }}
  guest: {{ groups: [NATIVE_MCP_CLIENT, GUESTS], token: guest }}
sources: {{ db: {{ ENGINE: '${{DB}}' }} }}
data:
  read: [STAFF]
  sql_functions: {functions}
  objects:{objects}
"
    )
}

pub fn project_listing(database: &Database, functions: &str, objects: &str) -> Project {
    project(database, &map(functions, objects))
}

#[test]
#[ignore = "needs the database servers that .ci/run starts"]
fn a_query_calls_only_the_listed_functions_and_cannot_write_through_them() {
    let database = Database::new(Engine::Postgres, &[TABLE, FUNCTIONS].concat());
    let server = project_listing(&database, "[in_stock, restock, reports.Sizes]", ITEMS).serve();
    let ask = |text| {
        server
            .bearer("north")
            .call("query", json!({ "text": text }))
    };
    assert_eq!(
        ask("SELECT In_Stock(id) AS a, public.in_stock(2) AS b, s.twice FROM items, reports.sizes(top => id) s").json()["rows"],
        json!([{ "a": true, "b": false, "twice": 2 }])
    );
    ask("SELECT unlisted()").fails_with("`unlisted()`, which is not allowed");
    ask("SELECT * FROM unlisted()").fails_with("not allowed");
    ask("SELECT reports.in_stock(1)").fails_with("not allowed");
    ask("SELECT s.pg_sleep FROM in_stock(1) s").fails_with("INVALID_ARGUMENT");
    assert!(ask("SELECT restock()").is_error());
    assert_eq!(database.count("items"), 1);
}

#[test]
fn only_a_caller_who_may_read_an_object_may_call_a_listed_function() {
    let database = Database::new(Engine::Sqlite, TABLE);
    let server = project_listing(&database, "[soundex]", ITEMS).serve();
    let ask = |user| {
        server.bearer(user).call(
            "query",
            json!({ "text": "SELECT soundex('Robert') AS code" }),
        )
    };
    assert_eq!(ask("north").json()["rows"][0]["code"], "R163");
    ask("guest").fails_with("not allowed");
}

#[test]
fn get_metadata_names_the_listed_functions() {
    let database = Database::new(Engine::Sqlite, TABLE);
    let server = project_listing(&database, "[SOUNDEX]", ITEMS).serve();
    let object = server
        .bearer("north")
        .call("getMetadata", json!({ "name": "Catalog.Items" }));
    assert_eq!(object.json()["sql_functions"], json!(["soundex"]));
}

fn lint_reports_a_function_that_the_database_lacks(engine: Engine) {
    let database = Database::new(engine, TABLE);
    let run = project_listing(&database, "[lenght]", ITEMS).run(&["lint", "--connect"]);
    assert_eq!(run.status, 1);
    for part in ["unknown-function", "no function `lenght`", "`length`"] {
        assert!(run.stdout.contains(part), "{}", run.stdout);
    }
}

#[test]
fn rights_shows_the_listed_functions() {
    let database = Database::new(Engine::Sqlite, TABLE);
    let run = project_listing(&database, "[soundex]", ITEMS).run(&["rights"]);
    let line = run.stdout.lines().find(|line| line.contains("`soundex`"));
    assert!(line.unwrap().contains("tool query"), "{}", run.stdout);
}

#[test]
fn a_new_function_widens_access_and_a_removed_one_breaks_callers() {
    let on_sqlite = |functions| map(functions, ITEMS).replace("ENGINE", "sqlite");
    let files = Project::new(&on_sqlite("[]")).with("more.yaml", on_sqlite("[soundex]"));
    let added = files.run(&["diff", "routes.yaml", "more.yaml", "--fail-on", "widened"]);
    assert_eq!(added.status, 1, "{}", added.stdout);
    assert!(
        added.stdout.contains("may now call `soundex`"),
        "{}",
        added.stdout
    );
    let removed = files.run(&["diff", "more.yaml", "routes.yaml"]).stdout;
    assert!(
        removed.contains("may no longer call `soundex`"),
        "{removed}"
    );
}
