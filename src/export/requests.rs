//! Describes in OpenAPI how a route takes its arguments over HTTP.

use serde_json::{Map, Value, json};

use super::Schemas;
use crate::call::ArgumentLocation;
use crate::plan::{Builtin, Param, Route};

/// Returns the arguments in the path, the query string and the headers. `path` is the route's path
/// as the document spells it.
pub fn parameters(route: &Route, path: &str, schemas: &mut Schemas) -> Vec<Value> {
    let placeholders = route
        .placeholders
        .iter()
        .zip(path.split(['{', '}']).skip(1).step_by(2));
    let in_path = placeholders.map(|(index, name)| (&route.params[*index], name, "path"));
    let elsewhere = route
        .params
        .iter()
        .filter_map(|param| match param.location()? {
            ArgumentLocation::Query => Some((param, param.name.as_str(), "query")),
            ArgumentLocation::Header => Some((param, param.name.as_str(), "header")),
            ArgumentLocation::Path | ArgumentLocation::Body | ArgumentLocation::WholeBody => None,
        });
    in_path
        .chain(elsewhere)
        .map(|(param, name, location)| parameter(param, name, location, schemas))
        .collect()
}

fn parameter(param: &Param, name: &str, location: &str, schemas: &mut Schemas) -> Value {
    let required = location == "path" || param.is_needed();
    let mut parameter = json!({ "name": name, "in": location, "required": required });
    let declared = &param.schema.json;
    if let Some(description) = declared.get("description") {
        parameter["description"] = description.clone();
    }
    // Only a query string can repeat a name, and only for scalar values. Other lists, and all
    // objects, are sent as JSON text.
    let is_plain_list = location == "query"
        && !matches!(declared["items"]["type"].as_str(), Some("object" | "array"));
    let schema = schemas.embed(&param.schema);
    if declared["type"] == "object" || (declared["type"] == "array" && !is_plain_list) {
        parameter["content"] = json!({ "application/json": { "schema": schema } });
    } else {
        parameter["schema"] = schema;
    }
    parameter
}

/// Returns the `requestBody` of the route's operation, or `None` if the route takes no body.
pub fn body(route: &Route, schemas: &mut Schemas) -> Option<Value> {
    let params_in = |location| {
        route
            .params
            .iter()
            .filter(move |param| param.location() == Some(location))
    };
    let (schema, required) = if route.is(Builtin::Endpoint) {
        (
            json!({ "type": "object", "description": "An MCP message, in JSON-RPC 2.0" }),
            true,
        )
    } else if let Some(whole_body) = params_in(ArgumentLocation::WholeBody).next() {
        (schemas.embed(&whole_body.schema), whole_body.is_needed())
    } else {
        params_in(ArgumentLocation::Body).next()?;
        let properties: Map<_, _> = params_in(ArgumentLocation::Body)
            .map(|param| (param.name.clone(), schemas.embed(&param.schema)))
            .collect();
        let required_names: Vec<_> = params_in(ArgumentLocation::Body)
            .filter(|param| param.is_needed())
            .map(|param| &param.name)
            .collect();
        let schema = json!({
            "type": "object",
            "properties": properties,
            "required": required_names,
            "additionalProperties": false,
        });
        (schema, !required_names.is_empty())
    };
    Some(json!({ "required": required, "content": { "application/json": { "schema": schema } } }))
}
