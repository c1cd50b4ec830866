//! A route's publication section into the tool that agents see.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::Compiler;
use crate::map::{self, Publication, WrittenSchema};
use crate::plan::{Handler, Output, Param, Route, RouteId, RouteType, Tool, is_portable_name};

impl Compiler<'_> {
    pub(super) fn tool(&mut self, written: &map::Route, route: &Route) -> Option<Tool> {
        let publication = published(written)?;
        let code = &publication.code;
        if !is_portable_name(code) {
            self.report
                .error("tool-code", code.span, format!("`{}` cannot be a tool's code", code.value))
                .hint("use 1 to 64 Latin letters, digits, `_`, `.` and `-`");
        }
        self.check_ignored_arguments(written);
        let output = publication.output.as_ref().map(|schema| self.output(schema, route));
        let descriptor = descriptor(publication, route, output.as_ref()).to_string();
        Some(Tool { code: code.value.clone(), description: description(publication).into(), descriptor, output })
    }

    pub(super) fn tools_by_code(&mut self) -> HashMap<String, RouteId> {
        let routes = &self.map.routes;
        let mut tools = HashMap::new();
        for (id, publication) in routes.iter().enumerate().filter_map(|(id, route)| Some((id, published(route)?))) {
            let first = *tools.entry(publication.code.value.clone()).or_insert(id);
            if let Some(earlier) = published(&routes[first]).filter(|_| first != id) {
                let message = format!("the tool code `{}` is used twice", publication.code.value);
                self.report
                    .error("duplicate", publication.code.span, message)
                    .related(earlier.code.span, "first used here")
                    .hint("give each tool its own code");
            }
        }
        tools
    }

    fn check_ignored_arguments(&mut self, written: &map::Route) {
        let ignored = &self.map.mcp.settings.ignore_arguments;
        let sent = written.params.iter().filter(|param| param.body.as_ref().is_some_and(|body| body.from.is_none()));
        for param in sent.filter(|param| ignored.contains(&param.name)) {
            let message =
                format!("`{}` is in `mcp.ignore_arguments`, so this tool would never get it", param.name.value);
            self.report.error("invalid-param", param.name.span, message).hint("rename the argument");
        }
    }

    fn output(&mut self, written: &WrittenSchema, route: &Route) -> Output {
        let mut json = written.json.clone();
        let wrapped = json.entry("type").or_insert("object".into()) != "object";
        let result_stands = route.respond.as_ref().is_none_or(|respond| respond.body.is_none());
        if wrapped && result_stands && matches!(route.handler, Handler::Sql(_)) {
            self.report
                .error("invalid-schema", written.locate("/type"), "this route always answers with an object")
                .hint("write `type: object`; rows are the array under `properties.rows`");
        }
        Output { schema: self.schema(json.into(), written), wrapped }
    }
}

fn description(publication: &Publication) -> &str {
    publication.description.as_ref().map_or("", |description| description.trim())
}

fn published(route: &map::Route) -> Option<&Publication> {
    route.publication.as_ref().filter(|_| route.kind == RouteType::Mcp)
}

fn descriptor(publication: &Publication, route: &Route, output: Option<&Output>) -> Value {
    let mut tool = json!({ "name": publication.code.value });
    if let Some(title) = &publication.title {
        tool["title"] = json!(title);
    }
    tool["description"] = json!(description(publication));
    tool["inputSchema"] = input_schema(route);
    if let Some(output) = output {
        tool["outputSchema"] = output_schema(output);
    }
    let hints = [
        ("readOnlyHint", Some(!route.writes)),
        ("destructiveHint", publication.destructive),
        ("idempotentHint", publication.idempotent),
    ];
    tool["annotations"] = hints.into_iter().filter_map(|(name, hint)| Some((name, hint?))).collect();
    tool
}

pub fn input_schema(route: &Route) -> Value {
    let sent = || route.params.iter().filter(|param| param.place().is_some());
    let properties: Map<_, _> = sent().map(|param| (param.name.clone(), published_schema(param))).collect();
    let required: Vec<_> = sent().filter(|param| param.required).map(|param| &param.name).collect();
    let mut schema = json!({ "type": "object", "properties": properties });
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    schema
}

/// Some clients send an optional array as a string when its type is a union. A null is still taken.
fn published_schema(param: &Param) -> Value {
    let mut schema = param.schema.as_property(&param.name);
    if !param.required && [json!(["array", "null"]), json!(["null", "array"])].contains(&schema["type"]) {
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
