//! The checked model of a route map: plain data that cannot be invalid.
//!
//! Names are resolved to indices, schemas and templates are compiled and SQL is split around its
//! parameters, so serving a request parses none of them again.

mod approval;
mod approvers;
mod attribute;
mod caller;
mod caller_value;
mod charge;
mod choices;
pub mod coerce;
mod connection_string;
mod console;
mod cors;
mod credential;
mod data;
mod error_rule;
mod expanded;
mod expression;
mod forward;
mod groups;
mod in_list_analysis;
mod limits;
mod listings;
mod mcp_gate;
mod mcp_server;
mod method;
mod oauth;
mod optional_filters;
mod outsiders;
mod page;
mod param;
mod pattern;
mod permission;
mod pin;
mod platform;
mod publication;
mod requirement;
mod resource;
mod respond;
mod route;
mod router;
mod schema;
mod schema_view;
mod setting;
mod sign_in;
mod source;
mod sql;
mod steps;
mod template;
mod template_analysis;
mod undo_rights;
mod upstream;
mod upstream_page;
mod uri_template;
mod user;

pub use approval::{Approval, RequestTask};
pub use approvers::NOTIFICATION_ROUTE;
pub use attribute::{AttributeRule, is_empty_value};
pub use caller::{Caller, CredentialKind, GroupId, OPERATOR_NAME, Profile, Rights};
pub use caller_value::{CallerValue, Condition, ConditionTest, ValueUse};
pub use charge::{Charge, caller_key};
pub use choices::Choice;
pub use connection_string::{ConnectionOption, ConnectionString};
pub use console::{CONSOLE_ASSETS, CONSOLE_CLIENT_ID, ConsoleTarget};
pub use cors::{Cors, Origin, is_loopback};
pub use credential::{
    Digest, Password, credential_in_argument, digest, is_credential_name, is_credential_variable,
    is_public_in, may_be_credential_name, token_digest,
};
pub use data::{
    DELETION_MARK, Data, DataTool, Export, HiddenColumn, Layout, Movement, Name, Object,
    ObjectKind, POSTED, SectionLayout, TYPE_SUFFIX, VERSIONS_TABLE, folded_name, is_same_name,
    with_translated_kind,
};
pub use error_rule::ErrorRule;
pub use expanded::Expanded;
pub use expression::Expression;
pub use forward::{Forward, Target, Words};
pub use groups::{AUTHENTICATED, Groups};
pub use limits::{Deadline, LimitOverrides, Limits, Quota, Rate};
pub use listings::{List, Listings, Toolset};
pub use mcp_gate::{Gate, GateState, License};
pub use mcp_server::{Command, McpServer, McpTransport};
pub use method::Method;
pub use oauth::{ClientAuth, OAuth};
pub use outsiders::{IssuerKind, Outsiders};
pub use page::{Order, Page};
pub use param::{ArgumentSource, Param};
pub use pattern::Pattern;
pub use permission::{AccessPath, Permission};
pub use pin::{Pin, is_pinned_name, may_pass_for_pin};
pub use platform::{JournalSettings, StateSettings, parse_duration};
pub use publication::{
    Completion, Output, Publication, PublicationKind, Question, Uri, is_portable_name,
};
pub use requirement::{Requirement, Requirements};
pub use resource::resource_url;
pub use respond::{Body, Item, ItemSource, Respond};
pub use route::flow::{Destination, Flow, Input, InputSource};
pub use route::operation::{
    Builtin, ConsoleTask, DryRun, Handler, InboxTask, Operation, ResultKind, UndoMethod,
    WriteEffect,
};
pub use route::safeguards::Safeguard;
pub use route::undo::{OWN_TABLE_PREFIX, Undo, UndoTables};
pub use route::{Route, RouteType, fingerprint};
pub use router::{Match, Resolution, Router};
pub use schema::{CHECKED_FORMATS, SUBSCHEMA_KEYWORDS, Schema, TYPING_KEYWORDS, each_reference};
pub use schema_view::SchemaView;
pub use setting::{FilePath, Reference, SECRET_NAME_RULE, Setting, is_secret_name};
pub use sign_in::{
    ClaimMapping, Jwt, KeySet, OAuthEndpoint, Provider, READ_SCOPE, SignIn, WRITE_SCOPE,
    claim_parts, is_address_claim, is_secure, issuer_url,
};
pub use source::{
    DEFAULT_CONNECTIONS, Database, Redirects, Service, SourceId, proxy_url, service_url,
};
pub use sql::{
    DEFAULT_ROWS, MAX_ROWS, OptionalFilter, Scalar, Shape, Slot, SlotKind, Sql, Statement,
};
pub use steps::{Action, LATEST_RESULT, Outgoing, Step, Steps};
pub use template::{ResultForm, Template, csv_field};
pub use template_analysis::Variable;
pub use upstream::{
    Encoding, Field, PartFormat, PathPiece, Payload, Style, Upstream, is_framing_header,
    is_guarded_header, is_same_header, names_overlap,
};
pub use upstream_page::{PageToken, UpstreamPage};
pub use uri_template::UriTemplate;
pub use user::User;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;

use crate::call::{Argument, ArgumentValue, Language};

/// An index into the plan's routes.
pub type RouteId = usize;

/// The compiled form of a map, which the gateway serves.
pub struct Plan {
    /// A digest of every text that the plan was compiled from.
    pub revision: String,
    pub project: Project,
    pub api_enabled: bool,
    pub base_path: String,
    pub cors: Cors,
    pub gate: Gate,
    pub mcp: McpSettings,
    pub limits: Limits,
    pub quota: Quota,
    /// The size of the memory budget, in bytes.
    pub memory: usize,
    pub trusted_proxies: Vec<IpNet>,
    pub jwt: Option<Jwt>,
    pub sign_in: Option<SignIn>,
    pub journal: JournalSettings,
    pub state: StateSettings,
    pub groups: Groups,
    pub users: Vec<User>,
    pub attribute_rules: Vec<AttributeRule>,
    /// The caller who sends no credentials.
    pub anonymous: Arc<Caller>,
    /// The operator at the command line, who is in every group.
    pub operator: Arc<Caller>,
    pub databases: Vec<Database>,
    pub services: Vec<Service>,
    pub servers: Vec<McpServer>,
    pub pins: Vec<Arc<Pin>>,
    pub data: Option<Data>,
    /// The built-in routes come first, followed by the map's routes in their written order.
    pub routes: Vec<Route>,
    /// Matches a request to one of the routes that are switched on.
    pub router: Router,
    /// Each published route, by its code.
    pub codes: HashMap<String, RouteId>,
    /// Matches a URI to a resource. Each resource is stored as a GET of its URI.
    pub resources: Router,
    pub toolsets: Vec<Toolset>,
    /// The kinds that at least one route is published as.
    pub published_kinds: Vec<PublicationKind>,
    /// The route of the MCP endpoint.
    pub endpoint: Option<RouteId>,
    pub console: Option<RouteId>,
    /// The route that runs `undo`. It has no path of its own.
    pub undo: Option<RouteId>,
    /// The largest `max_body` that any published route sets.
    pub largest_tool_body: usize,
}

/// The map's `project` section.
#[derive(Clone)]
pub struct Project {
    pub name: String,
    pub language: Language,
}

/// The settings in the map's `mcp` section, apart from the gate and the toolsets.
#[derive(Clone)]
pub struct McpSettings {
    pub read_only: bool,
    pub server_name: String,
    pub instructions: Option<String>,
    pub ignore_arguments: Vec<String>,
    pub ignore_empty: bool,
    /// Whether search mode is the default for a client that does not choose a mode.
    pub search: bool,
    pub confirm_timeout: Duration,
    /// Whether clients of 2025 get a session id and a stream of list changes over HTTP.
    pub sessions: bool,
    /// The most bytes of text in a tool's result.
    pub max_result: Option<usize>,
}

impl McpSettings {
    /// Resources and prompts are never cut, because a person chooses them.
    pub fn max_result_of(&self, publication: &Publication) -> Option<usize> {
        self.max_result
            .filter(|_| publication.kind == PublicationKind::Tool)
    }

    /// Whether a call of the route's tool goes on as if this argument had not been sent.
    pub fn ignores(&self, route: &Route, argument: &Argument) -> bool {
        let is_unused_filter = || {
            matches!(&argument.value, ArgumentValue::Json(value) if value == "")
                && route.tool().is_some()
                && !route.writes
                && route
                    .sent_params()
                    .any(|param| param.name == argument.name && !param.is_needed())
        };
        self.ignore_arguments.contains(&argument.name) || self.ignore_empty && is_unused_filter()
    }
}

impl Plan {
    pub fn route(&self, id: RouteId) -> &Route {
        &self.routes[id]
    }

    /// Returns the time and size limits for this caller on this route.
    pub fn limits_for(&self, route: &Route, caller: &Caller) -> Limits {
        let overrides = route.limits.stricter(caller.limits);
        let mut limits = self.limits.overridden_by(overrides);
        // The arguments of every tool arrive through the endpoint, so it must accept the largest
        // body. They are checked against the tool's own limit later.
        if route.is(Builtin::Endpoint) && overrides.max_body.is_none() {
            limits.max_body = limits.max_body.max(self.largest_tool_body);
        }
        limits
    }

    pub fn source_name(&self, source: SourceId) -> &str {
        match source {
            SourceId::Database(index) => &self.databases[index].name,
            SourceId::Service(index) => &self.services[index].name,
            SourceId::Server(index) => &self.servers[index].name,
        }
    }

    /// Returns the MCP endpoint, if it is switched on.
    pub fn served_endpoint(&self) -> Option<&Route> {
        self.endpoint
            .map(|id| self.route(id))
            .filter(|endpoint| endpoint.is_served)
    }

    /// Whether a GET of the endpoint opens a stream. A map may switch that route off, or replace it.
    pub fn streams_list_changes(&self) -> bool {
        let is_stream = |route: &Route| route.is(Builtin::EndpointRefusal) && route.is_served;
        self.mcp.sessions && self.routes.iter().any(is_stream)
    }

    pub fn user(&self, name: &str) -> Option<&User> {
        self.users.iter().find(|user| *user.name == name)
    }

    /// Returns the route that is published under `code`, whatever its kind.
    pub fn published(&self, code: &str) -> Option<(&Route, &Publication)> {
        let route = self.route(*self.codes.get(code)?);
        Some((route, route.publication.as_ref()?))
    }

    pub fn publications(&self) -> impl Iterator<Item = (&Route, &Publication)> {
        self.routes
            .iter()
            .filter_map(|route| Some((route, route.publication.as_ref()?)))
    }
}
