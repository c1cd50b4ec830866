//! Tests what `rights` reports for business objects.

use serde_json::{Value, json};

use crate::support::Project;

const MAP: &str = "
version: 1
mcp: { enabled: true, read_only: false }
groups: { STAFF: { profiles: [user] } }
users:
  clerk: { groups: [STAFF] }
  keeper: { groups: [STAFF], attrs: { depot: 1 } }
sources:
  db: { sqlite: data.db }
data:
  read: [STAFF]
  write: [STAFF]
  objects:
    Catalog.Customers: { table: customers }
    Constant.Currency: { table: settings, column: currency }
    InformationRegister.Prices: { table: prices, dimensions: [product] }
    Document.Order:
      table: orders
      posted: posted
      movements:
        AccumulationRegister.Stock: SELECT :id AS qty
        AccumulationRegister.Sales: SELECT :id AS qty
    AccumulationRegister.Stock: { table: stock, recorder: order_id, resources: [qty], scope: { depot: caller.depot } }
    AccumulationRegister.Sales: { table: sales, recorder: order_id, resources: [qty] }
";

fn lines(map: &str) -> Vec<Value> {
    Project::new(map)
        .run(&["rights", "--format", "json"])
        .json()["rights"]
        .as_array()
        .unwrap()
        .clone()
}

/// Returns the objects that some caller may write when these tools are switched off.
fn writable_without(tools: &[&str]) -> Vec<String> {
    let switches: String = tools
        .iter()
        .map(|tool| format!("  POST /data/{tool}: {{ enabled: false }}\n"))
        .collect();
    let allowed = lines(&format!("{MAP}routes:\n{switches}"))
        .into_iter()
        .filter(|line| line["allowed"] != json!([]));
    allowed
        .filter_map(|line| Some(line["name"].as_str()?.strip_prefix("writing ")?.to_owned()))
        .collect()
}

#[test]
fn only_the_tools_that_fit_an_object_let_it_be_written() {
    let of_catalogs = ["postObject", "putObject", "restoreObjectVersion"];
    assert_eq!(
        writable_without(&of_catalogs),
        [
            "Constant.Currency",
            "InformationRegister.Prices",
            "Document.Order"
        ]
    );
    let of_the_rest = [
        "setConstant",
        "writeInformationRegister",
        "restoreObjectVersion",
    ];
    assert_eq!(
        writable_without(&of_the_rest),
        ["Catalog.Customers", "Document.Order"]
    );
}

#[test]
fn posting_needs_the_attributes_of_every_register() {
    let postings: Vec<_> = lines(MAP)
        .into_iter()
        .filter(|line| line["name"].as_str().unwrap().starts_with("posting"))
        .collect();
    let callers: Vec<_> = postings
        .iter()
        .map(|line| json!([line["allowed"], line["blocked"]]))
        .collect();
    let expected = json!([
        [{ "caller": "keeper", "why": "in STAFF" }],
        [{ "caller": "clerk", "why": "without the attribute depot" }],
    ]);
    assert_eq!(callers, [expected.clone(), expected]);
}

#[test]
fn the_console_does_not_say_that_a_plain_view_can_be_written() {
    let map = "
version: 1
mcp: { enabled: true, read_only: false }
groups: { STAFF: { profiles: [admin] } }
users: { owner: { groups: [STAFF], token: owner } }
sources: { db: { sqlite: data.db, init: data.sql } }
data:
  read: [STAFF]
  write: [STAFF]
  objects:
    Catalog.Table: { table: people }
    Catalog.View: { table: customers, key: id }";
    let tables =
        "CREATE TABLE people (id INTEGER PRIMARY KEY); CREATE VIEW customers AS SELECT 1 AS id";
    let server = Project::new(map).with("data.sql", tables).serve();
    let page = server
        .bearer("owner")
        .post("/console/api/rights", json!({ "search": "writing" }))
        .json();
    let lines = page["rights"].as_array().unwrap().iter();
    assert_eq!(
        lines
            .map(|line| json!([line["name"], line["allowed"], line["blocked"]]))
            .collect::<Value>(),
        json!([
            ["writing Catalog.Table", [{ "caller": "owner", "why": "in STAFF" }], []],
            ["writing Catalog.View", [], [{ "caller": "owner", "why": "the database cannot write it" }]],
        ])
    );
}
