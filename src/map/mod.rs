//! Reads the route map as it is written. Every value gets a type and keeps its position.
//!
//! This module finds mistakes of form. `compile` checks whether the parts fit together.

mod api;
mod builtin;
mod data;
mod files;
mod http;
mod identity;
mod limits;
mod mcp;
mod page;
mod param;
mod platform;
mod project;
mod publication;
mod respond;
mod route;
mod route_key;
mod scalar;
mod schema;
mod section;
mod source;
mod sql;
pub mod suite;
mod variables;
mod yaml;

pub use api::{Api, is_header_name};
pub use data::{Data, Object};
pub use files::{Files, Inputs};
pub use http::Http;
pub use identity::{Group, User, is_builtin_group};
pub use mcp::Mcp;
pub use page::Page;
pub use param::Param;
pub use publication::{Completion, Publication};
pub use respond::{Body, Item, ItemSource, Respond};
pub use route::{Access, Handler, Route};
pub use schema::{KEYWORDS as SCHEMA_KEYWORDS, WrittenSchema};
pub use section::Definition;
pub use source::Source;
pub use sql::{Query, QueryText, ResultShape, Sql};
pub use variables::contains_variable;
pub use yaml::{MapEntry, Node, NodeKind, parse as parse_yaml};

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use self::platform::Auth;
use self::scalar::parse_scalar;
use self::section::{Section, SectionKeys};
use crate::diagnostic::{FileId, Report, Spanned};
use crate::plan::{JournalSettings, Jwt, LimitOverrides, Project, StateSettings};

const ROOT: SectionKeys = SectionKeys {
    label: "the map",
    known: &[
        "version", "project", "api", "mcp", "limits", "include", "groups", "users", "sources",
        "routes", "auth", "journal", "state", "data",
    ],
};
const INCLUDED: SectionKeys = SectionKeys {
    label: "an included file",
    known: &["version", "groups", "users", "sources", "routes"],
};

/// A whole map, with its included files and the built-in routes.
pub struct RouteMap {
    pub file: FileId,
    pub project: Project,
    pub api: Api,
    pub mcp: Mcp,
    pub limits: LimitOverrides,
    pub jwt: Option<Jwt>,
    pub journal: JournalSettings,
    pub state: StateSettings,
    pub groups: Vec<Definition<Group>>,
    pub users: Vec<Definition<User>>,
    pub sources: Vec<Definition<Source>>,
    pub data: Option<Data>,
    /// The built-in routes with their overrides, then the map's own routes, then the functions and
    /// procedures.
    pub routes: Vec<Route>,
    /// False if an included file could not be read. An unknown name may then be defined in that
    /// file.
    pub complete: bool,
}

/// The sections that both the root file and included files can add to.
#[derive(Default)]
struct Definitions {
    groups: Vec<Definition<Group>>,
    users: Vec<Definition<User>>,
    sources: Vec<Definition<Source>>,
    routes: Vec<Definition<Node>>,
}

/// Reads the map at `path`. Returns `None` only if the root file cannot be read as a mapping.
pub fn load(path: &Path, inputs: &mut Inputs, report: &mut Report) -> Option<RouteMap> {
    let file = inputs.text(path, None, report)?;
    let document = yaml::parse(file, report)?;
    if matches!(document.kind, NodeKind::Null) {
        report
            .error("empty-file", document.span, "the map is empty")
            .hint("a map starts with `version: 1`");
        return None;
    }
    let mut root = Section::open(&document, &ROOT, report)?;
    root.require::<Node>("version", "add `version: 1` as its first line");
    let project = root.get_or_default("project");
    let api = root.get_or_default("api");
    let mcp: Mcp = root.get_or_default("mcp");
    let limits = root.get_or_default("limits");
    let Auth(jwt) = root.get_or_default("auth");
    let journal = root.get_or_default("journal");
    let state = root.get_or_default("state");
    let mut data: Option<Data> = root.get("data");
    let has_data = root.has("data");
    let patterns: Vec<Spanned<String>> = root.get_or_default("include");
    let mut definitions = Definitions::default();
    definitions.add(&mut root);

    let mut complete = true;
    for included in included_paths(path, &patterns, inputs, report) {
        complete &= definitions.include(&included, inputs, report).is_some();
    }
    let Definitions {
        groups,
        users,
        sources,
        routes,
    } = definitions;
    let mut routes = builtin::merge(route_key::read_all(routes, report), &mcp, has_data, report);
    if let Some(data) = &mut data {
        data.append_routes(&mut routes);
    }
    Some(RouteMap {
        file,
        project,
        api,
        limits,
        jwt,
        journal,
        state,
        groups: identity::with_builtin_groups(
            without_duplicates(groups, "group", report),
            document.span,
        ),
        users: without_duplicates(users, "user", report),
        sources: without_duplicates(sources, "source", report),
        data,
        routes,
        mcp,
        complete,
    })
}

impl Definitions {
    fn add(&mut self, file: &mut Section) {
        if let Some(version) = file.node("version") {
            let hint = "this version of routegate reads only `version: 1`";
            parse_scalar(version, "version 1", hint, file.report, |text| {
                matches!(text, "1" | "1.0").then_some(())
            });
        }
        self.groups.extend(file.definitions("groups"));
        self.users.extend(file.definitions("users"));
        self.sources.extend(file.definitions("sources"));
        self.routes.extend(file.definitions("routes"));
    }

    fn include(
        &mut self,
        path: &Spanned<PathBuf>,
        inputs: &mut Inputs,
        report: &mut Report,
    ) -> Option<()> {
        let file = inputs.text(path, Some(path.span), report)?;
        // An empty file is more often a failed save than a wish to drop its routes.
        if report.file(file).text.trim().is_empty() {
            let hint = "delete it, or leave a comment in it";
            report
                .error("empty-file", file.span(0..0), "this included file is empty")
                .hint(hint);
            return None;
        }
        let document = yaml::parse(file, report)?;
        self.add(&mut Section::open(&document, &INCLUDED, report)?);
        Some(())
    }
}

/// Expands the patterns of `include`. Each file is listed once, and the root file is never listed.
fn included_paths(
    root: &Path,
    patterns: &[Spanned<String>],
    inputs: &mut Inputs,
    report: &mut Report,
) -> Vec<Spanned<PathBuf>> {
    let folder = root.parent().unwrap_or(Path::new(""));
    let mut paths = Vec::new();
    for pattern in patterns {
        if !pattern.contains(['*', '?', '[']) {
            paths.push(pattern.span.with_value(folder.join(&pattern.value)));
            continue;
        }
        match inputs.files.matching(folder, pattern) {
            Ok(matched) => paths.extend(
                matched
                    .into_iter()
                    .map(|path| pattern.span.with_value(path)),
            ),
            Err(error) => {
                let message = format!("cannot list `{}`: {error}", pattern.value);
                report
                    .error("unreadable-file", pattern.span, message)
                    .hint("write a pattern such as `routes.d/*.yaml`");
            }
        }
    }
    let normalize = |path: &Path| path.strip_prefix(".").unwrap_or(path).to_owned();
    let mut seen = HashSet::from([normalize(root)]);
    paths.retain(|path| seen.insert(normalize(path)));
    paths
}

fn without_duplicates<T>(
    mut definitions: Vec<Definition<T>>,
    what: &str,
    report: &mut Report,
) -> Vec<Definition<T>> {
    let mut seen = HashMap::new();
    definitions.retain(|Definition { name, .. }| {
        let first = *seen.entry(name.value.clone()).or_insert(name.span);
        if first != name.span {
            report
                .error(
                    "duplicate",
                    name.span,
                    format!("the {what} `{}` is defined twice", name.value),
                )
                .related(first, "first defined here")
                .hint("remove or rename one of them");
        }
        first == name.span
    });
    definitions
}
