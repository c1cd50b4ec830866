//! Describes a route's responses in OpenAPI.

use serde_json::{Map, Value, json};

use super::Schemas;
use crate::call::media_type;
use crate::plan::{Builtin, ResultKind, Route, Shape};

pub const JSON: &str = "application/json";

/// Returns the schemas that every document has under `components.schemas`.
pub fn shared_schemas() -> Map<String, Value> {
    let object = |properties: Value, required: &[&str]| {
        json!({
            "type": "object",
            "properties": properties,
            "required": required,
        })
    };
    let text = json!({ "type": "string" });
    let error = object(
        json!({ "code": text, "message": text, "hint": text, "details": {} }),
        &["code", "message"],
    );
    let rows = json!({
        "rows": { "type": "array", "items": { "type": "object" } },
        "truncated": { "type": "boolean" },
    });
    Map::from_iter([
        (
            "Failure".into(),
            object(json!({ "error": error }), &["error"]),
        ),
        ("Rows".into(), object(rows, &["rows", "truncated"])),
        (
            "Affected".into(),
            object(json!({ "affected": { "type": "integer" } }), &["affected"]),
        ),
    ])
}

/// Returns the document's `components.responses`.
pub fn shared_responses() -> Value {
    json!({ "Failure": response("The call failed", JSON, schema_ref("Failure")) })
}

/// Returns the `responses` of the route's operation.
pub fn responses(route: &Route, schemas: &mut Schemas) -> Value {
    let respond = route.respond.as_ref();
    let is_handler_result = route.returns_handler_result();
    let result = route.operation().result();
    let (handler_status, handler_media_type, handler_schema) = match result {
        ResultKind::Sql(Shape::Rows { .. }) if route.page.is_some() => ("200", JSON, page_schema()),
        ResultKind::Page => ("200", JSON, page_schema()),
        ResultKind::Sql(Shape::Rows { .. }) => ("200", JSON, schema_ref("Rows")),
        ResultKind::Sql(Shape::Affected) => ("200", JSON, schema_ref("Affected")),
        ResultKind::Sql(Shape::Row) | ResultKind::Object | ResultKind::Empty => {
            ("200", JSON, json!({ "type": "object" }))
        }
        ResultKind::Text(media_type) => ("200", media_type, json!({ "type": "string" })),
        ResultKind::Foreign | ResultKind::OfAnotherRoute => ("2XX", "*/*", json!({})),
    };
    let status = respond
        .and_then(|respond| respond.status)
        .map_or(handler_status.into(), |status| status.to_string());
    let media_type = respond
        .and_then(|respond| respond.content_type.as_deref())
        .map_or(handler_media_type, media_type);
    let output = route
        .publication
        .as_ref()
        .and_then(|tool| tool.output.as_ref());
    let schema = match output {
        Some(output) => schemas.embed(&output.schema),
        None if is_handler_result => handler_schema,
        None => json!({}),
    };
    let is_empty = matches!(status.as_str(), "204" | "304")
        || (is_handler_result && result == ResultKind::Empty);
    let success = if is_empty {
        json!({ "description": "Done" })
    } else {
        response("The answer", media_type, schema)
    };

    let mut responses = json!({ status: success });
    let any_object = |description| response(description, JSON, json!({ "type": "object" }));
    if route.is(Builtin::GateState) {
        responses["503"] = any_object("The MCP gateway is not active");
    } else if route.is(Builtin::Ready) {
        responses["503"] = any_object("The state store is away, or the server is stopping");
    } else if route.is(Builtin::Endpoint) {
        responses["200"] = response(
            "The answer, or those of a batch",
            JSON,
            json!({ "type": ["object", "array"] }),
        );
        responses["200"]["content"]["text/event-stream"] =
            json!({ "schema": { "type": "string" } });
        responses["202"] = json!({ "description": "A notification was taken" });
        responses["400"] = any_object("A JSON-RPC error");
        responses["404"] = any_object("A JSON-RPC error");
    }
    responses["default"] = json!({ "$ref": "#/components/responses/Failure" });
    responses
}

fn page_schema() -> Value {
    let next = json!({
        "type": "string",
        "description": "The `cursor` of the next page. The last page has none",
    });
    json!({ "allOf": [schema_ref("Rows"), { "type": "object", "properties": { "next": next } }] })
}

pub fn response(description: &str, media_type: &str, schema: Value) -> Value {
    json!({ "description": description, "content": { media_type: { "schema": schema } } })
}

fn schema_ref(schema: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{schema}") })
}
