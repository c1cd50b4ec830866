//! Reads the route map as it is written. Every value gets a type and keeps its position.
//!
//! This module finds mistakes of form. `compile` checks whether the parts fit together.

mod api;
mod approval;
mod approvals;
mod auth;
mod builtin;
mod data;
mod error_rule;
mod extends;
mod files;
mod forward;
mod http;
mod identity;
mod layer;
mod limits;
mod mcp;
mod mcp_server;
mod oauth;
mod page;
mod param;
mod pins;
mod platform;
mod project;
mod publication;
mod ready;
mod requests;
mod respond;
mod route;
mod route_key;
mod scalar;
mod schema;
mod secret;
mod section;
mod service;
mod source;
mod sql;
mod steps;
pub mod suite;
mod templates;
mod undo;
mod upstream_page;
mod variables;
mod yaml;

pub use api::{Api, is_header_name};
pub use data::{Data, Object};
pub use error_rule::ErrorRule;
pub use extends::Document;
pub use files::{Files, Inputs};
pub use forward::{DroppedTool, Forward};
pub use http::Http;
pub use identity::{Group, User, is_builtin_group};
pub use mcp::Mcp;
pub use mcp_server::{McpServer, McpTransport};
pub use page::Page;
pub use param::Param;
pub use pins::{Pin, PinValue};
pub use publication::{Completion, Publication};
pub use respond::{Body, Item, ItemSource, Respond};
pub use route::{Access, Handler, Route};
pub use scalar::parse_boolean;
pub use schema::{KEYWORDS as SCHEMA_KEYWORDS, WrittenSchema};
pub use section::Definition;
pub use service::Service;
pub use source::Source;
pub use sql::{Query, QueryText, ResultShape, Sql};
pub use steps::{Action, Step, Steps};
pub use templates::MapFiles;
pub use undo::UndoForm;
pub use upstream_page::UpstreamPage;
pub use variables::contains_variable;
pub use yaml::{MapEntry, Node, NodeKind, parse as parse_yaml};

use std::path::Path;

use self::auth::Auth;
use self::section::Section;
use crate::diagnostic::{Report, Span};
use crate::plan::{JournalSettings, Jwt, Project, SignIn, StateSettings};

/// A whole map, with its bases, its included files and the built-in routes.
pub struct RouteMap {
    pub files: MapFiles,
    pub project: Project,
    pub api: Api,
    pub mcp: Mcp,
    pub limits: limits::MapLimits,
    pub jwt: Option<Jwt>,
    pub sign_in: Option<SignIn>,
    pub journal: JournalSettings,
    pub state: StateSettings,
    pub groups: Vec<Definition<Group>>,
    pub users: Vec<Definition<User>>,
    pub sources: Vec<Definition<Source>>,
    /// The pins of all sources.
    pub pins: Vec<Pin>,
    pub data: Option<Data>,
    /// The built-in routes with their overrides, then the map's own routes, then the functions and
    /// procedures, then the routes under `/requests`, and last `approvals.notify`.
    pub routes: Vec<Route>,
    pub dropped_tools: Vec<DroppedTool>,
    /// Each `from` that an override gives without `in`.
    pub unlocated_from_edits: Vec<Span>,
    /// False if an included file could not be read. An unknown name may then be defined in that
    /// file.
    pub complete: bool,
}

/// Reads the map at `path`. Returns `None` only if the root file or one of its bases cannot be read
/// as a mapping.
pub fn load(path: &Path, inputs: &mut Inputs, report: &mut Report) -> Option<RouteMap> {
    RouteMap::read(Document::load(path, inputs, report)?, report)
}

impl RouteMap {
    pub fn read(mut document: Document, report: &mut Report) -> Option<Self> {
        let mut root = Section::open(&document.sections, &layer::ROOT, report)?;
        let mcp: Mcp = root.get_or_default("mcp");
        let Auth { jwt, sign_in } = root.get_or_default("auth");
        let sources = root.node("sources").map_or(&[][..], Node::entries);
        let data = root.node("data");
        let mut data = data.and_then(|node| Data::read(node, sources, root.report));
        let dropped_tools = document
            .dropped_routes()
            .filter_map(DroppedTool::of)
            .collect();
        let exports = data.as_ref().map_or(&[][..], |data| &data.routes);
        let overrides = requests::Overrides::take(&mut document.routes, exports);
        let ready = ready::Ready::take(&mut document.routes);
        let mut routes = builtin::merge(document.routes, &mcp, root.has("data"), root.report);
        if let Some(data) = &mut data {
            data.append_routes(&mut routes);
        }
        overrides.append_routes(&mut routes, root.report);
        routes.extend(ready.route(&routes, root.report));
        let approvals = root.node("approvals");
        routes.extend(approvals.and_then(|node| approvals::notification(node, root.report)));
        let pins_of = |source: &MapEntry| pins::read(&source.key, &source.value, root.report);
        Some(Self {
            pins: sources.iter().flat_map(pins_of).collect(),
            dropped_tools,
            files: document.files,
            project: root.get_or_default("project"),
            api: root.get_or_default("api"),
            limits: root.get_or_default("limits"),
            jwt,
            sign_in,
            journal: root.get_or_default("journal"),
            state: root.get_or_default("state"),
            groups: identity::with_builtin_groups(root.definitions("groups"), root.span),
            users: root.definitions("users"),
            sources: root.definitions("sources"),
            data,
            routes,
            mcp,
            unlocated_from_edits: document.unlocated_from_edits,
            complete: document.complete,
        })
    }
}
