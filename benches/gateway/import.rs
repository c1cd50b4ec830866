//! Measures the time to import a large OpenAPI description.

use std::time::Instant;

use serde_json::{Map, Value, json};

use crate::median;
use crate::support::Project;

const RESOURCES: usize = 175;
const FIELDS: usize = 40;

pub fn run() {
    let description = description();
    let forms = [
        ("JSON", format!("{description:#}")),
        ("YAML", serde_yaml::to_string(&description).unwrap()),
    ];
    println!("| Description | Operations | Size | Median of 5 |\n|---|---|---|---|");
    for (form, text) in forms {
        let project = Project::empty().with("api", &text);
        let time = |_| {
            let started = Instant::now();
            let run = project.run(&["import", "openapi", "api"]);
            assert!(
                run.stderr
                    .contains(&format!("Tools imported: {}.", RESOURCES * 4)),
                "{}",
                run.stderr
            );
            started.elapsed().as_secs_f64()
        };
        let seconds = median((0..5).map(time).collect());
        println!(
            "| {form} | {} | {:.1} MB | {seconds:.2} s |",
            RESOURCES * 4,
            text.len() as f64 / 1e6
        );
    }
}

/// Returns a description with four operations for each resource. Every schema refers to two others,
/// so all of them are recursive.
fn description() -> Value {
    let reference =
        |number: usize| json!({ "$ref": format!("#/components/schemas/R{}", number % RESOURCES) });
    let mut paths = Map::new();
    let mut schemas = Map::new();
    for number in 0..RESOURCES {
        let field = |index: usize| {
            let description = format!(
                "Field {index} of resource {number}. {}",
                "It has a long explanation. ".repeat(12)
            );
            (
                format!("field_{index}"),
                json!({ "type": "string", "maxLength": 100 + index, "description": description }),
            )
        };
        let mut properties: Map<_, _> = (0..FIELDS).map(field).collect();
        properties.insert("parent".into(), reference(number + 1));
        properties.insert(
            "children".into(),
            json!({ "type": "array", "items": reference(number + 7) }),
        );
        schemas.insert(
            format!("R{number}"),
            json!({ "type": "object", "required": ["field_0"], "properties": properties }),
        );

        let content = json!({ "content": { "application/json": { "schema": reference(number) } } });
        let operation = |verb: &str| json!({ "operationId": format!("{verb}{number}"), "responses": { "200": content } });
        let mut item = json!({ "get": operation("get"), "delete": operation("delete"), "put": operation("put"), "patch": operation("patch") });
        item["put"]["requestBody"] = content.clone();
        item["patch"]["requestBody"] = content.clone();
        item["parameters"] = json!([{ "name": "id", "in": "path", "required": true, "schema": { "type": "integer" } }]);
        paths.insert(format!("/r{number}/{{id}}"), item);
    }
    json!({ "openapi": "3.1.0", "info": { "title": "Large" }, "paths": paths, "components": { "schemas": schemas } })
}
