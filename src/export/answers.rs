//! What a route may answer.

use serde_json::{Map, Value, json};

use super::Schemas;
use crate::call::media_type;
use crate::plan::{Builtin, DataTool, Handler, Route, Shape};

const JSON: &str = "application/json";

pub fn shared_schemas() -> Map<String, Value> {
    let object = |properties: Value, required: &[&str]| json!({ "type": "object", "properties": properties, "required": required });
    let text = json!({ "type": "string" });
    let error = object(
        json!({ "code": text, "message": text, "hint": text, "details": {} }),
        &["code", "message"],
    );
    let rows = json!({ "rows": { "type": "array", "items": { "type": "object" } }, "truncated": { "type": "boolean" } });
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

pub fn shared_responses() -> Value {
    json!({ "Failure": response("The call failed", JSON, shared("Failure")) })
}

pub fn responses(route: &Route, schemas: &mut Schemas) -> Value {
    let respond = route.respond.as_ref();
    let result_stands = route.result_stands();
    let (own_status, own_type, own_schema) = match &route.handler {
        Handler::Sql(sql) => match sql.shape {
            Shape::Rows { .. } => ("200", JSON, shared("Rows")),
            Shape::Row => ("200", JSON, json!({ "type": "object" })),
            Shape::Affected => ("200", JSON, shared("Affected")),
        },
        Handler::Http(_) => ("2XX", "*/*", json!({})),
        Handler::Builtin(Builtin::Console) => ("200", "text/html", json!({ "type": "string" })),
        Handler::Builtin(Builtin::Metrics) => ("200", "text/plain", json!({ "type": "string" })),
        Handler::Builtin(Builtin::Data(
            DataTool::CallExportFunction | DataTool::CallExportProcedure,
        )) => ("2XX", "*/*", json!({})),
        Handler::Builtin(_) | Handler::Nothing => ("200", JSON, json!({ "type": "object" })),
    };
    let status = respond
        .and_then(|respond| respond.status)
        .map_or(own_status.into(), |status| status.to_string());
    let media_type = respond
        .and_then(|respond| respond.content_type.as_deref())
        .map_or(own_type, media_type);
    let schema = match route
        .publication
        .as_ref()
        .and_then(|tool| tool.output.as_ref())
    {
        Some(output) => schemas.embed(&output.schema),
        None if result_stands => own_schema,
        None => json!({}),
    };
    let is_empty = matches!(status.as_str(), "204" | "304")
        || result_stands && matches!(route.handler, Handler::Nothing);
    let answer = if is_empty {
        json!({ "description": "Done" })
    } else {
        response("The answer", media_type, schema)
    };

    let mut responses = json!({ status: answer });
    let any_object = |description| response(description, JSON, json!({ "type": "object" }));
    if route.is(Builtin::GateState) {
        responses["503"] = any_object("The MCP gateway is not active");
    } else if route.is(Builtin::Endpoint) {
        responses["200"] = response(
            "The answer, or those of a batch",
            JSON,
            json!({ "type": ["object", "array"] }),
        );
        responses["202"] = json!({ "description": "A notification was taken" });
        responses["400"] = any_object("A JSON-RPC error");
        responses["404"] = any_object("A JSON-RPC error");
    }
    responses["default"] = json!({ "$ref": "#/components/responses/Failure" });
    responses
}

fn response(description: &str, media_type: &str, schema: Value) -> Value {
    json!({ "description": description, "content": { media_type: { "schema": schema } } })
}

fn shared(schema: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{schema}") })
}
