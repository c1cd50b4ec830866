//! Warns of valid JSON Schema that some MCP clients, or their models, refuse.

use serde_json::Value;

use crate::diagnostic::Report;
use crate::map::{RouteMap, WrittenSchema};
use crate::plan::{Plan, TYPING_KEYWORDS};

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    for (written, route) in map.routes.iter().zip(&plan.routes) {
        if route.tool().is_none() {
            continue;
        }
        for definition in &written.params {
            let Some(param) = &definition.body else {
                continue;
            };
            let name = &definition.name;
            if param.from.is_some() || param.pin.is_some() || !report.is_in_user_file(name.span) {
                continue;
            }
            let is_typed = written.key.placeholders.contains(&name.value)
                || param.schema.node.text().is_some()
                || TYPING_KEYWORDS
                    .iter()
                    .any(|keyword| param.schema.node.get(keyword).is_some());
            if !is_typed {
                let message = format!(
                    "some clients drop a tool whose argument has no `type`, as `{}` has none",
                    name.value
                );
                report
                    .warning("unportable-schema", name.span, message)
                    .hint("give it one");
            }
            check_references(&param.schema, report);
        }
        let Some(output) = written
            .publication
            .as_ref()
            .and_then(|publication| publication.output.as_ref())
        else {
            continue;
        };
        check_references(output, report);
        for keyword in ["oneOf", "anyOf", "allOf", "not"]
            .into_iter()
            .filter(|keyword| output.json.contains_key(*keyword))
        {
            report
                .warning(
                    "unportable-schema",
                    output.locate(&format!("/{keyword}")),
                    format!("some clients refuse `{keyword}` at the root of a schema"),
                )
                .hint(
                    "make the root a plain object, and put the choice under one of its properties",
                );
        }
    }
}

fn check_references(schema: &WrittenSchema, report: &mut Report) {
    if let Some(pointer) = schema
        .json
        .iter()
        .find_map(|(key, member)| first_reference(key, member))
    {
        report
            .warning(
                "unportable-schema",
                schema.locate(&pointer),
                "some clients refuse every tool when one has a `$ref`",
            )
            .hint("write the schema out in its place; a YAML anchor saves repeating it");
    }
}

/// Returns the JSON pointer of the first `$ref` in the member `key`.
fn first_reference(key: &str, value: &Value) -> Option<String> {
    let below = match value {
        Value::String(_) => (key == "$ref").then(String::new),
        Value::Object(members) => members
            .iter()
            .find_map(|(key, member)| first_reference(key, member)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| first_reference(&index.to_string(), item)),
        _ => None,
    };
    below.map(|below| format!("/{key}{below}"))
}
