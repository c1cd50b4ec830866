//! Valid JSON Schema that some MCP clients, or the models behind them, refuse.

use serde_json::Value;

use crate::diagnostic::Report;
use crate::map::{RouteMap, WrittenSchema};
use crate::plan::{Plan, TYPING_KEYWORDS};

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    for (written, _) in map
        .routes
        .iter()
        .zip(&plan.routes)
        .filter(|(_, route)| route.tool().is_some())
    {
        for (name, param) in written
            .params
            .iter()
            .filter_map(|param| Some((&param.name, param.body.as_ref()?)))
        {
            if param.from.is_some() || !report.is_written(name.span) {
                continue;
            }
            let is_typed = written.key.placeholders.contains(&name.value)
                || param.schema.node.text().is_some()
                || TYPING_KEYWORDS
                    .iter()
                    .any(|keyword| param.schema.node.get(keyword).is_some());
            if !is_typed {
                report
                    .warning(
                        "unportable-schema",
                        name.span,
                        format!("some clients drop a tool whose argument has no `type`, as `{}` has none", name.value),
                    )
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

/// Its JSON pointer.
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
