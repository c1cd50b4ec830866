//! What the commands make of `undo: { tables }`.

use serde_json::json;

use super::{Recorded, route};
use crate::support::{Engine, Project};

on_both_engines!(
    lint_warns_of_a_cascade_into_a_table_that_is_not_listed,
    import_leaves_the_records_out,
    a_dry_run_keeps_no_record,
);

const ORDERS: &str = "
CREATE TABLE orders (id int PRIMARY KEY);
CREATE TABLE lines (id int PRIMARY KEY, o int REFERENCES orders ON DELETE CASCADE);";

const TWO_SERVERS: &str = "
version: 1
sources: { east: { postgres: '${EAST}' }, west: { postgres: '${WEST}' } }
routes:
  POST /east:
    public: true
    sql: { source: east, query: 'INSERT INTO orders VALUES (1)' }
    undo: { tables: [public.orders, lines] }
  POST /west:
    public: true
    sql: { source: west, query: 'INSERT INTO deals VALUES (1)' }
    undo: { tables: [deals] }
";

fn lint_warns_of_a_cascade_into_a_table_that_is_not_listed(engine: Engine) {
    let delete = ["DELETE FROM orders WHERE id = 1"];
    let routes = [
        route("loses", &["orders"], &delete),
        route("keeps", &["orders", "lines"], &delete),
        route("adds", &["orders"], &["INSERT INTO orders VALUES (1)"]),
    ];
    let gateway = Recorded::new(engine, ORDERS, &routes.concat());
    let found = gateway
        .server
        .run(&["lint", "--connect", "--format", "json"])
        .json();
    let found = found["diagnostics"].as_array().unwrap().iter();
    let found = found.filter(|found| found["rule"] != "literal-secret");
    let found: Vec<_> = found
        .map(|found| json!([found["rule"], found["line"]]))
        .collect();
    assert_eq!(found, [json!(["unrecorded-cascade", 8])]);
}

fn a_dry_run_keeps_no_record(engine: Engine) {
    let routes = "
  POST /call:
    type: mcp
    groups: [AUTHENTICATED]
    mcp: { code: add, description: Adds an order }
    sql: { query: 'INSERT INTO orders SELECT count(*) FROM orders' }
    undo: { tables: [orders] }
mcp: { enabled: true, read_only: false }";
    let gateway = Recorded::new(engine, ORDERS, routes);
    for flags in [&["--dry-run"][..], &[], &["--dry-run"]] {
        let run = gateway.server.run(&[&["call", "add"], flags].concat());
        assert_eq!(run.status, 0, "{}", run.stderr);
    }
    assert_eq!(
        gateway
            .database
            .rows("SELECT event FROM routegate_undo_calls"),
        ["add"]
    );
}

fn import_leaves_the_records_out(engine: Engine) {
    let gateway = Recorded::one(
        engine,
        ORDERS,
        &["orders"],
        &["INSERT INTO orders VALUES (1)"],
    );
    gateway.call("call", json!({}));
    let map = Project::empty()
        .run(&["import", "database", &gateway.database.address()])
        .stdout;
    assert_eq!(
        (map.contains("orders"), map.contains("routegate_undo")),
        (true, false),
        "{map}"
    );
}

#[test]
fn each_source_has_its_own_script() {
    let project = Project::new(TWO_SERVERS);
    let unnamed = project.run(&["export", "triggers"]);
    assert_eq!((unnamed.status, unnamed.stdout.as_str()), (2, ""));
    let script = project
        .run(&["export", "triggers", "--source", "west"])
        .stdout;
    let installs: Vec<_> = script
        .lines()
        .filter(|line| line.starts_with("CALL"))
        .collect();
    assert_eq!(installs, ["CALL routegate_undo_install(E'deals');"]);
}

#[test]
fn a_test_runs_a_route_that_is_written_for_a_server() {
    let suite = format!(
        "
data: {{ east: {{ sql: {} }} }}
tests:
  it adds an order:
    call: POST /east
    result: {{ affected: 1 }}
",
        json!(ORDERS)
    );
    let run = Project::new(TWO_SERVERS)
        .with("routes.test.yaml", suite)
        .run(&["test"]);
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}

#[test]
fn diff_shows_what_can_no_longer_be_undone() {
    let new = TWO_SERVERS
        .replace(", lines]", "]")
        .replace("    undo: { tables: [deals] }\n", "");
    let project = Project::new(&new).with("old.yaml", TWO_SERVERS);
    let diff = project
        .run(&["diff", "old.yaml", "routes.yaml", "--format", "json"])
        .json();
    let changes = diff["changes"].as_array().unwrap().iter();
    let messages: Vec<_> = changes.map(|change| &change["message"]).collect();
    assert_eq!(
        messages,
        [
            "its `undo` no longer covers the table `lines`",
            "its calls can no longer be undone"
        ]
    );
}
