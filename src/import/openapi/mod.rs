//! `import openapi`: writes a tool for each operation of a Swagger 2.0 or OpenAPI 3 description.
//!
//! A description is read as plain JSON, because few real descriptions pass a strict parser.

mod argument;
mod argument_list;
mod body;
mod credentials;
mod documents;
mod literals;
mod merged_schema;
mod multipart;
mod oauth;
mod operation;
mod paging;
mod pins;
mod route_path;
mod schema;
mod services;
mod spellings;

use std::collections::HashMap;
use std::path::Path;
use std::ptr;

use serde_json::{Value, json};

use self::argument_list::ArgumentList;
use self::documents::Documents;
use self::operation::Operation;
use self::pins::Pins;
use self::route_path::RoutePaths;
use self::services::Services;
use super::draft::{Draft, Tool};
use super::names;
use crate::diagnostic::{Report, Span};
use crate::map::Files;
use crate::plan::{Encoding, Method};

const MAX_CODE_LENGTH: usize = 64;

/// Which operations to import. An operation must match one entry of each list that is not empty.
#[derive(Default)]
pub struct Selection {
    pub tags: Vec<String>,
    pub paths: Vec<String>,
    pub methods: Vec<String>,
}

/// What the user chooses about an import.
#[derive(Default)]
pub struct Options {
    pub selection: Selection,
    /// It replaces every server of the description.
    pub url: Option<String>,
    /// The name and the value of each pin.
    pub pins: Vec<(String, String)>,
}

/// A description of an API, with the files that it refers to.
pub struct Description(Documents);

impl Description {
    /// Returns `None`, and adds the reason to `report`, if the file is not a description.
    pub fn load(path: &Path, files: &mut dyn Files, report: &mut Report) -> Option<Self> {
        let documents = Documents::load(path, files, report)?;
        if let Err((message, hint)) = check_top_level(documents.root()) {
            report
                .error("invalid-value", Span::default(), message)
                .hint(hint);
            return None;
        }
        Some(Self(documents))
    }

    /// Drafts a map. Fails if a pin fits no operation.
    pub fn draft(&self, options: &Options) -> Result<Draft, String> {
        let documents = &self.0;
        let root = documents.root();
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

        // Codes and paths are chosen among all operations, so they do not depend on the selection.
        let all = operation::all(documents, &mut draft);
        let (operations, codes): (Vec<_>, Vec<_>) = all
            .iter()
            .zip(codes(&all))
            .filter(|(operation, _)| options.selection.includes(operation))
            .unzip();
        let pins = Pins::new(&options.pins);
        let mut tools = ToolBuilder {
            services: Services::new(documents, &operations, options.url.as_deref(), &mut draft),
            paths: RoutePaths::new(&all, |name| pins.includes(name)),
            pins,
        };
        for (operation, code) in operations.into_iter().zip(codes) {
            match tools.build(operation, code, &mut draft) {
                Ok(tool) => draft.add(&operation.to_string(), tool),
                Err(reason) => draft.skip(&operation.to_string(), &reason),
            }
        }
        tools.pins.write(&mut draft)?;
        Ok(draft)
    }
}

/// Returns each operation's tool code. An `operationId` that is a valid code and is not repeated is
/// never changed, whatever codes are made for the other operations.
fn codes(all: &[Operation]) -> Vec<String> {
    let preferred: Vec<_> = all
        .iter()
        .map(|operation| (operation.preferred_code(), operation.to_string()))
        .collect();
    let mut codes = names::unique_codes(&preferred, MAX_CODE_LENGTH);
    let mut owners = HashMap::<_, Vec<_>>::new();
    for (index, (code, _)) in preferred.iter().enumerate() {
        if all[index].has_id(code) && code.len() <= MAX_CODE_LENGTH {
            owners.entry(code).or_default().push(index);
        }
    }
    for (code, indices) in owners {
        if let [only] = indices[..] {
            codes[only].clone_from(code);
        }
    }
    codes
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

/// What the tools of one import share.
struct ToolBuilder<'a> {
    services: Services,
    paths: RoutePaths,
    pins: Pins<'a>,
}

impl ToolBuilder<'_> {
    fn build(
        &mut self,
        operation: &Operation,
        code: String,
        draft: &mut Draft,
    ) -> Result<Tool, String> {
        let method = Method::named(&operation.method).ok_or("a route cannot have this method")?;
        let mut parameters = operation.parameters()?;
        let paging = paging::of(operation, &parameters);
        if let Some(token) = paging.as_ref().and_then(|paging| paging.parameter) {
            parameters.retain(|parameter| !ptr::eq(*parameter, token));
        }
        let credentials = &self.services.credentials;
        let mut arguments = ArgumentList::new(
            operation,
            &parameters,
            method,
            credentials,
            paging.is_some(),
        )?;
        body::add(operation, &parameters, &mut arguments)?;
        for note in &arguments.left_out {
            draft.note(&format!("{operation}: {note}"));
        }
        let upstream_path = arguments.path.clone();
        let encoding = arguments.encoding;
        let content_type = arguments.content_type.take();
        let [params, filenames] = arguments.finish()?;

        let source = self.services.name_for(operation);
        self.pins.add_route(&source, &params);
        let is_pinned = |key: &str| {
            let alias = params.get(key).and_then(|param| param["as"].as_str());
            self.pins.includes(key) || alias.is_some_and(|alias| self.pins.includes(alias))
        };
        let path = self
            .paths
            .claim(method, operation, &upstream_path, &code, is_pinned);

        let mut http = json!({ "source": source });
        if path != upstream_path {
            http["path"] = upstream_path.into();
        }
        match encoding {
            Encoding::Form => http["form"] = true.into(),
            Encoding::Multipart => http["multipart"] = true.into(),
            Encoding::Json | Encoding::Text | Encoding::Bytes => {}
        }
        if !filenames.is_empty() {
            http["filenames"] = filenames.into();
        }
        if let Some(content_type) = content_type {
            http["headers"] = json!({ "Content-Type": content_type });
        }
        Ok(Tool {
            page: paging.map(|paging| paging.section),
            route: format!("{} {path}", method.name()),
            code,
            description: operation.description(),
            params,
            handler: ("http", http),
        })
    }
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
