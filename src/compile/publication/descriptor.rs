//! A publication's entry in its list.

use serde_json::{Value, json};

use crate::call::media_type;
use crate::map;
use crate::plan::{Output, Param, Publication, PublicationKind, Route};

pub fn of(publication: &Publication, written: &map::Publication, route: &Route) -> Value {
    let mut entry = json!({ "name": publication.code });
    if let Some(title) = &publication.title {
        entry["title"] = json!(title);
    }
    entry["description"] = json!(publication.description);
    match publication.kind {
        PublicationKind::Tool => describe_tool(publication, written, route, &mut entry),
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
    entry: &mut Value,
) {
    entry["inputSchema"] = input_schema(route);
    if let Some(output) = &publication.output {
        entry["outputSchema"] = output_schema(output);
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
        entry[if uri.is_template() {
            "uriTemplate"
        } else {
            "uri"
        }] = json!(uri.text);
    }
    if let Some(content_type) = route
        .respond
        .as_ref()
        .and_then(|respond| respond.content_type.as_ref())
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

/// Some clients send an optional array as a string when its type is a union. A null is still taken.
fn published_schema(param: &Param) -> Value {
    let mut schema = param.schema.as_property(&param.name);
    if !param.required
        && [json!(["array", "null"]), json!(["null", "array"])].contains(&schema["type"])
    {
        schema["type"] = json!("array");
    }
    schema
}

fn output_schema(output: &Output) -> Value {
    if !output.wrapped {
        return output.schema.json.clone();
    }
    let key = Output::WRAPPER;
    json!({ "type": "object", "properties": { key: output.schema.as_property(key) }, "required": [key] })
}
