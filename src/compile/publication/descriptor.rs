//! Builds the JSON that describes a tool, a resource or a prompt in its MCP list.

use serde_json::{Value, json};

use crate::call::{Pending, media_type};
use crate::map;
use crate::plan::{Output, Param, Publication, PublicationKind, Route};

/// `may_wait` says whether a call may get a pending result.
pub fn build(
    publication: &Publication,
    written: &map::Publication,
    route: &Route,
    may_wait: bool,
) -> Value {
    let mut entry = json!({ "name": publication.code });
    if let Some(title) = &publication.title {
        entry["title"] = json!(title);
    }
    entry["description"] = json!(publication.description);
    match publication.kind {
        PublicationKind::Tool => describe_tool(publication, written, route, may_wait, &mut entry),
        PublicationKind::Prompt => {
            entry["arguments"] = route.sent_params().map(prompt_argument).collect()
        }
        PublicationKind::Resource => describe_resource(publication, route, &mut entry),
    }
    entry
}

fn describe_tool(
    publication: &Publication,
    written: &map::Publication,
    route: &Route,
    may_wait: bool,
    entry: &mut Value,
) {
    entry["inputSchema"] = input_schema(route);
    if let Some(output) = &publication.output {
        entry["outputSchema"] = if may_wait {
            // A client refuses a result that does not fit, and a pending one is not an error.
            let answer = output_schema(output, "/anyOf/0");
            json!({ "type": "object", "anyOf": [answer, Pending::schema()] })
        } else {
            output_schema(output, "")
        };
    }
    let hints = [
        ("readOnlyHint", Some(!route.writes)),
        ("destructiveHint", written.destructive),
        ("idempotentHint", written.idempotent),
    ];
    entry["annotations"] = hints
        .into_iter()
        .filter_map(|(name, hint)| Some((name, hint?)))
        .collect();
}

fn describe_resource(publication: &Publication, route: &Route, entry: &mut Value) {
    if let Some(uri) = &publication.uri {
        let key = if uri.is_template() {
            "uriTemplate"
        } else {
            "uri"
        };
        entry[key] = json!(uri.text);
    }
    if let Some(respond) = &route.respond
        && let Some(content_type) = &respond.content_type
    {
        entry["mimeType"] = json!(media_type(content_type));
    }
}

fn prompt_argument(param: &Param) -> Value {
    let mut argument = json!({ "name": param.name, "required": param.is_needed() });
    if let Some(description) = param.schema.json.get("description") {
        argument["description"] = description.clone();
    }
    argument
}

/// Returns the JSON Schema of the arguments that a caller sends to the route.
pub fn input_schema(route: &Route) -> Value {
    let required: Vec<_> = route
        .sent_params()
        .filter(|param| param.required)
        .map(|param| &param.name)
        .collect();
    let mut schema = json!({ "type": "object" });
    schema["properties"] = route
        .sent_params()
        .map(|param| (&param.name, published_schema(param)))
        .collect();
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    schema
}

/// Returns the argument's schema as clients see it. An optional array is published without `null`,
/// because some clients send an array as a string when its type is a union. The gateway still
/// accepts a null.
fn published_schema(param: &Param) -> Value {
    let mut schema = param.schema.as_property(&param.name);
    if !param.required
        && [json!(["array", "null"]), json!(["null", "array"])].contains(&schema["type"])
    {
        schema["type"] = json!("array");
    }
    schema
}

/// Returns the schema for use at this JSON pointer.
fn output_schema(output: &Output, pointer: &str) -> Value {
    if !output.wrapped {
        return output.schema.moved_to(pointer);
    }
    let key = Output::WRAPPER;
    json!({
        "type": "object",
        "properties": { key: output.schema.moved_to(&format!("{pointer}/properties/{key}")) },
        "required": [key],
    })
}
