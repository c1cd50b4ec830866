//! `import openapi`: writes a tool for each operation of a Swagger 2.0 or OpenAPI 3 description.
//!
//! A description is read as plain JSON, because few real descriptions pass a strict parser.

mod argument;
mod argument_list;
mod body;
mod documents;
mod merged_schema;
mod operation;
mod route_path;
mod schema;
mod services;

use std::path::Path;

use serde_json::{Value, json};

use self::argument_list::ArgumentList;
use self::documents::Documents;
use self::operation::Operation;
use self::route_path::RoutePaths;
use self::services::Services;
use super::draft::{Draft, Tool};
use super::names;
use crate::diagnostic::{Report, Span};
use crate::map::Files;
use crate::plan::Method;

/// Which operations to import. An operation must match one entry of each list that is not empty.
pub struct Selection {
    pub tags: Vec<String>,
    pub paths: Vec<String>,
    pub methods: Vec<String>,
}

/// Drafts a map from the description at `path`. Returns `None`, and adds the reason to `report`, if
/// the file is not a description.
pub fn draft(
    path: &Path,
    selection: &Selection,
    url: Option<String>,
    files: &mut dyn Files,
    report: &mut Report,
) -> Option<Draft> {
    let documents = Documents::load(path, files, report)?;
    let root = documents.root();
    if let Err((message, hint)) = check_top_level(root) {
        report
            .error("invalid-value", Span::default(), message)
            .hint(hint);
        return None;
    }
    let mut draft = Draft::default();
    draft.project = root["info"]["title"]
        .as_str()
        .unwrap_or("API")
        .trim()
        .into();
    for (name, _) in members(&root["webhooks"]) {
        draft.skip(
            &format!("the webhook `{name}`"),
            "it is a request that the API sends, not one that it takes",
        );
    }

    // Codes are assigned among all operations, so that they do not depend on the selection.
    let all = operation::all(&documents, &mut draft);
    let preferred_codes: Vec<_> = all
        .iter()
        .map(|operation| (operation.preferred_code(), operation.to_string()))
        .collect();
    let selected: Vec<_> = all
        .iter()
        .zip(names::unique_codes(&preferred_codes, 64))
        .filter(|(operation, _)| selection.includes(operation))
        .collect();

    let services = Services::new(
        &documents,
        selected.iter().map(|(operation, _)| *operation),
        url,
        &mut draft,
    );
    let mut paths = RoutePaths::default();
    for (operation, code) in selected {
        match build_tool(operation, code, &services, &mut paths, &mut draft) {
            Ok(tool) => draft.add(&operation.to_string(), tool),
            Err(reason) => draft.skip(&operation.to_string(), &reason),
        }
    }
    Some(draft)
}

/// Checks that this is a description at all. The error is a message and a hint.
fn check_top_level(root: &Value) -> Result<(), (&'static str, &'static str)> {
    let version = root
        .get("openapi")
        .or(root.get("swagger"))
        .map(Value::to_string)
        .unwrap_or_default();
    if !version.trim_start_matches('"').starts_with(['2', '3']) {
        return Err((
            "this is not an OpenAPI description",
            "one starts with `openapi: 3.1.0` or `swagger: \"2.0\"`",
        ));
    }
    if !root["paths"].is_object() {
        return Err((
            "`paths` is missing, or is not a mapping",
            "it holds each path, and under that its operations",
        ));
    }
    Ok(())
}

fn build_tool(
    operation: &Operation,
    code: String,
    services: &Services,
    paths: &mut RoutePaths,
    draft: &mut Draft,
) -> Result<Tool, String> {
    let method = Method::named(&operation.method).ok_or("a route cannot have this method")?;
    let parameters = operation.parameters()?;
    let mut arguments = ArgumentList::new(operation, &parameters, method, services)?;
    body::add(operation, &parameters, &mut arguments)?;
    for note in &arguments.left_out {
        draft.note(&format!("{operation}: {note}"));
    }
    let path = paths.claim(method, &arguments.path, &code);

    let mut http = json!({ "source": services.name_for(operation) });
    if path != arguments.path {
        http["path"] = json!(arguments.path);
    }
    if arguments.is_form {
        http["form"] = json!(true);
    }
    if let Some(content_type) = &arguments.content_type {
        http["headers"] = json!({ "Content-Type": content_type });
    }
    let route = format!("{} {path}", method.name());
    Ok(Tool {
        page: None,
        route,
        code,
        description: operation.description(),
        params: arguments.into_params()?,
        handler: ("http", http),
    })
}

impl Selection {
    fn includes(&self, operation: &Operation) -> bool {
        let fits = |wanted: &[String], test: &dyn Fn(&str) -> bool| {
            wanted.is_empty() || wanted.iter().any(|one| test(one))
        };
        let tags = list(&operation.json["tags"])
            .iter()
            .filter_map(Value::as_str);
        let matches_path = |wanted: &str| {
            let wanted = format!("/{}", wanted.trim_matches('/'));
            let matches = |pattern: &str| {
                glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(operation.path))
            };
            matches(&wanted) || matches(&format!("{}/*", wanted.trim_end_matches('/')))
        };
        let has_tag = |wanted: &str| {
            tags.clone()
                .any(|tag| tag.to_lowercase() == wanted.to_lowercase())
        };
        let has_method = |wanted: &str| wanted.eq_ignore_ascii_case(&operation.method);
        fits(&self.tags, &has_tag)
            && fits(&self.methods, &has_method)
            && fits(&self.paths, &matches_path)
    }
}

/// Returns the items of a list, or no items if the value is not a list.
fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns the members of an object, or no members if the value is not an object.
fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> + Clone {
    value.as_object().into_iter().flatten()
}

/// Puts text on one line. If it is longer than `max_bytes`, it is truncated, at the end of a
/// sentence where possible.
fn summarize(text: &str, max_bytes: usize) -> String {
    let mut line = String::with_capacity(text.len().min(max_bytes * 2));
    for word in text.split_whitespace() {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
        if line.len() > max_bytes {
            break;
        }
    }
    if line.len() <= max_bytes {
        return line;
    }
    let start = &line[..line.floor_char_boundary(max_bytes)];
    match start.rfind(". ") {
        Some(end) => start[..=end].into(),
        None => format!("{start}…"),
    }
}
