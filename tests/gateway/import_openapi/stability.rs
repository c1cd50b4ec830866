//! Tests that importing a changed description changes only what the API changed.

use serde_json::Value;

use super::{imported_map, project_with_description};
use crate::support::own_file;

const PATHS: &str = "
  /pets: { get: { operationId: get_pets } }
  /pets/{id}: { get: { operationId: getPet } }
  /files: { get: { operationId: files, servers: [{ url: 'https://files.example' }] } }";

fn map(paths: &str) -> Value {
    let description = format!("servers: [{{ url: 'https://shop.example' }}]\npaths:{paths}");
    imported_map(&project_with_description(&description), &[])
}

#[test]
fn a_new_operation_changes_no_other_route_or_source() {
    let before = map(PATHS);
    let additions = [
        "/new: { get: { servers: [{ url: 'https://files.example/v2' }] } }",
        "/pets/: { get: {} }",
        "/other: { get: { operationId: 'get pets' } }",
        "/pets?kind=cat: { get: {} }",
        "/pets/{name}#by-name: { get: {} }",
    ];
    for addition in additions {
        let after = map(&format!("\n  {addition}{PATHS}"));
        for section in ["routes", "sources"] {
            for (key, entry) in before[section].as_object().unwrap() {
                assert_eq!(after[section][key], *entry, "{addition}");
            }
        }
    }
}

#[test]
fn the_key_of_an_operation_that_has_gone_passes_to_no_other() {
    let after = map("\n  /pets?action=purge: { get: { operationId: purge } }");
    let keys: Vec<_> = after["routes"].as_object().unwrap().keys().collect();
    assert_eq!(keys, ["GET /-/purge"]);
}

#[test]
fn the_order_of_parameters_does_not_choose_their_keys() {
    let params = |parameters: &[&str]| {
        let paths = format!(
            " {{ /a: {{ get: {{ parameters: [{}] }} }} }}",
            parameters.join(", ")
        );
        map(&paths)["routes"]["GET /a"]["params"].take()
    };
    let mut parameters = [
        "{ name: 'user[id]', in: query }",
        "{ name: user_id, in: header }",
        "{ name: user_id, in: query }",
    ];
    let before = params(&parameters);
    parameters.reverse();
    assert_eq!(params(&parameters), before);
}

#[test]
fn the_edits_in_the_guide_hold_over_a_new_import() {
    let guide = own_file("docs/guides/put-an-api-behind.md");
    let edits = guide
        .split("```yml\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let paths = "
paths:
  /orders/{id}: { delete: { operationId: remove, summary: Removes an order } }
  /orders/search:
    post:
      operationId: search
      requestBody: { content: { application/json: { schema: { properties: { region: { type: string } } } } } }";
    let project = project_with_description(paths).with("routes.yaml", edits);
    let import = || {
        project.write(
            "shop.yaml",
            project.run(&["import", "openapi", "api.yaml"]).stdout,
        )
    };
    import();
    project.write("before.yaml", project.run(&["export", "map"]).stdout);
    project.write(
        "api.yaml",
        project.read("api.yaml") + "\n  /new: { get: { operationId: new } }",
    );
    import();
    let changes = project.run(&["diff", "before.yaml", "routes.yaml"]);
    assert!(changes.stdout.contains("GET /new"), "{}", changes.stderr);
    assert!(!changes.stdout.contains("orders"), "{}", changes.stdout);
}
