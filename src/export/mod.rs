//! Exports a plan's routes as an OpenAPI 3.1 document, and the format of a map as a JSON Schema.

mod approval;
mod map;
mod map_schema;
mod requests;
mod responses;
mod security;
mod triggers;

pub use map::{HOLE, MergedMap, SecretPlace, replace_secrets};
pub use map_schema::map_schema;
pub use triggers::trigger_scripts;

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use crate::plan::{Builtin, GateState, Plan, Rights, Route, Schema};

/// Builds the OpenAPI document of the routes that a caller with `rights` may use. Without `rights`,
/// the document has every route that is switched on.
pub fn openapi(plan: &Plan, gate: GateState, rights: Option<&Rights>) -> Value {
    let is_usable = |route: &&Route| {
        route.is_served
            && !route.is(Builtin::EndpointRefusal)
            && rights.is_none_or(|rights| route.authorize(gate, rights).is_ok())
    };
    let mut schemas = Schemas(responses::shared_schemas());
    let mut paths = Map::new();
    // OpenAPI forbids paths that differ only in the names of their placeholders, so all such routes
    // use the first route's names.
    let mut first_spellings = HashMap::new();
    for route in plan.routes.iter().filter(is_usable) {
        let fixed_parts: Vec<_> = route.path.split(['{', '}']).step_by(2).collect();
        let path = *first_spellings.entry(fixed_parts).or_insert(&route.path);
        let item = paths.entry(path).or_insert(json!({}));
        item[route.method.name().to_lowercase()] = operation(plan, route, path, &mut schemas);
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": plan.project.name, "version": plan.revision },
        "servers": [{ "url": if plan.base_path.is_empty() { "/" } else { &plan.base_path } }],
        "security": security::of_document(),
        "paths": paths,
        "components": {
            "schemas": schemas.0,
            "responses": responses::shared_responses(),
            "securitySchemes": security::schemes(plan),
        },
    })
}

fn operation(plan: &Plan, route: &Route, path: &str, schemas: &mut Schemas) -> Value {
    let mut operation = json!({});
    if let Some(tool) = &route.publication {
        operation["operationId"] = json!(tool.code);
        operation["description"] = json!(tool.description);
    }
    if let Some(accepted) = security::of_route(plan, route) {
        operation["security"] = accepted.into();
    }
    let parameters = requests::parameters(route, path, schemas);
    if !parameters.is_empty() {
        operation["parameters"] = parameters.into();
    }
    if let Some(body) = requests::body(route, schemas) {
        operation["requestBody"] = body;
    }
    operation["responses"] = responses::responses(route, schemas);
    approval::describe(plan, route, &mut operation);
    operation
}

/// The document's `components.schemas`.
struct Schemas(Map<String, Value>);

impl Schemas {
    /// Returns the schema for use inline. A schema that refers to its own parts needs an address,
    /// so it is added to the components, and a reference to it is returned.
    fn embed(&mut self, schema: &Schema) -> Value {
        let name = format!("Schema{}", self.0.len());
        let pointer = format!("/components/schemas/{name}");
        let moved = schema.moved_to(&pointer);
        if moved == schema.json {
            return moved;
        }
        self.0.insert(name, moved);
        json!({ "$ref": format!("#{pointer}") })
    }
}
