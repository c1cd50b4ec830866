//! Turns a route map's text into a `Plan` and diagnostics.
//!
//! Compiling is pure: it uses no disk, environment, network or clock. `lint`, `serve` and every
//! reload call [`compile`], so they agree about what a map means. An error never stops the
//! compiler. Each part reports its own problems, and the rest is still checked.

mod approval;
mod callers;
mod condition;
mod data;
mod earlier_steps;
mod error_rules;
mod forward;
#[cfg(any(fuzzing, test))]
pub mod fuzz;
mod http;
mod lint;
mod memory;
mod oauth;
mod page;
mod params;
mod pattern;
mod pins;
mod publication;
mod quoting;
mod requirements;
mod respond;
mod route;
mod routing;
mod schemas;
mod sent_attribute;
mod sent_fields;
mod service;
mod sources;
mod sql;
mod steps;
mod templates;
mod undo;

pub use lint::license_expiry::check as check_license;
pub use lint::unguarded_write::check as check_safeguards;
pub use publication::input_schema;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::Report;
use crate::map::{self, Document, Files, Inputs, RouteMap};
use crate::plan::{
    AttributeRule, Builtin, Caller, ErrorRule, Groups, JournalSettings, Limits, Pin, Plan,
    PublicationKind, Schema, StateSettings, Template,
};

/// Compiles the map at `path`. There is a plan only if the report has no error.
pub fn compile(path: &Path, files: &mut dyn Files) -> (Option<Plan>, Report) {
    let (plan, report) = compile_edited(path, files, |_| {});
    (plan.filter(|_| !report.has_errors()), report)
}

/// Like [`compile`], but lets `edit` change the map first. It returns a plan even if there are
/// errors, and that plan lacks the parts that did not compile.
pub fn compile_edited(
    path: &Path,
    files: &mut dyn Files,
    edit: impl FnOnce(&mut RouteMap),
) -> (Option<Plan>, Report) {
    compile_with(path, files, |document, report| {
        let mut map = RouteMap::read(document, report)?;
        edit(&mut map);
        Some(map)
    })
}

/// Like [`compile`], but also returns the merged document that the plan is compiled from.
pub fn compile_document(path: &Path, files: &mut dyn Files) -> (Option<(Document, Plan)>, Report) {
    let mut merged = None;
    let (plan, report) = compile_with(path, files, |document, report| {
        merged = Some(document.clone());
        RouteMap::read(document, report)
    });
    (merged.zip(plan).filter(|_| !report.has_errors()), report)
}

fn compile_with(
    path: &Path,
    files: &mut dyn Files,
    read: impl FnOnce(Document, &mut Report) -> Option<RouteMap>,
) -> (Option<Plan>, Report) {
    let mut report = Report::default();
    let mut inputs = Inputs::new(files);
    let document = Document::load(path, &mut inputs, &mut report);
    let Some(mut map) = document.and_then(|document| read(document, &mut report)) else {
        return (None, report);
    };
    pins::apply(&mut map, &mut report);
    let mut plan = Compiler::new(&map, inputs, &mut report).plan();
    lint::check(&map, &plan, &mut report);
    report.read_allowances();
    for index in 0..plan.servers.len() {
        let reviews = plan
            .forwards_to(index)
            .filter_map(|it| it.reviewed.as_ref());
        let spans = reviews.map(|reviewed| reviewed.span);
        let allowed = spans
            .filter(|it| report.allows("server-drift", *it))
            .collect();
        let server = &mut plan.servers[index];
        server.allowed_reviews = allowed;
        server.allows_other_tools = report.allows("server-drift", server.span);
    }
    (Some(plan), report)
}

/// Reads the map's `state` and `journal`, even if other parts have errors. A broken edit must not
/// prevent the operator from revoking a token.
pub fn state_settings(
    path: &Path,
    files: &mut dyn Files,
) -> (Option<(StateSettings, JournalSettings)>, Report) {
    let mut report = Report::default();
    let map = map::load(path, &mut Inputs::new(files), &mut report);
    (map.map(|map| (map.state, map.journal)), report)
}

/// The state of one compilation. Each file of this module adds the methods for one part of a map.
struct Compiler<'a> {
    map: &'a RouteMap,
    inputs: Inputs<'a>,
    report: &'a mut Report,
    known_groups: Groups,
    attribute_rules: Vec<AttributeRule>,
    /// In the order of the map's pins.
    pins: Vec<Option<Arc<Pin>>>,
    /// The `errors` of each service, which all its routes share.
    source_errors: Vec<Arc<[ErrorRule]>>,
    /// Schemas and templates are cached, because routes often repeat them and they are slow to
    /// compile.
    schemas: HashMap<String, Arc<Schema>>,
    templates: HashMap<PathBuf, Template>,
}

impl<'a> Compiler<'a> {
    fn new(map: &'a RouteMap, inputs: Inputs<'a>, report: &'a mut Report) -> Self {
        let profiles = |group: &Option<map::Group>| {
            group
                .iter()
                .flat_map(|group| group.profiles.clone())
                .collect()
        };
        let known_groups = Groups::new(
            map.groups
                .iter()
                .map(|group| (group.name.value.clone(), profiles(&group.body)))
                .collect(),
        );
        Self {
            map,
            inputs,
            report,
            known_groups,
            attribute_rules: Vec::new(),
            pins: pins::compile(map),
            source_errors: Vec::new(),
            schemas: HashMap::new(),
            templates: HashMap::new(),
        }
    }

    fn plan(mut self) -> Plan {
        let map = self.map;
        let (databases, services, servers) = self.sources();
        let routes: Vec<_> = map
            .routes
            .iter()
            .enumerate()
            .map(|(id, route)| self.route(id, route))
            .collect();
        self.check_pins_are_used(&routes);
        // Routes are compiled before users, because their attribute rules affect each user's
        // rights.
        let users = self.users();
        self.check_mapped_groups();
        self.check_completions(&routes);
        let codes = self.codes();
        let published = || {
            routes
                .iter()
                .filter_map(|route| Some((route, route.publication.as_ref()?)))
        };
        let kinds = PublicationKind::NAMED.map(|(_, kind)| kind).into_iter();
        let limits = Limits::DEFAULT.overridden_by(map.limits.calls);
        let default_memory = memory::default_budget(limits, &routes, &users);
        let mut plan = Plan {
            project: map.project.clone(),
            api_enabled: map.api.enabled,
            base_path: map.api.base_path.clone(),
            cors: map.api.cors.clone(),
            gate: map.mcp.gate.clone(),
            mcp: map.mcp.settings.clone(),
            limits,
            quota: map.limits.calls.quota,
            memory: map.limits.memory.unwrap_or(default_memory),
            trusted_proxies: map.api.trusted_proxies.clone(),
            jwt: map.jwt.clone(),
            sign_in: map.sign_in.clone(),
            journal: map.journal,
            state: map.state.clone(),
            users,
            anonymous: Arc::new(Caller::anonymous()),
            operator: Arc::new(self.operator_caller()),
            databases,
            services,
            servers,
            data: map.data.as_ref().and_then(|data| self.data(data, &routes)),
            router: self.router(),
            resources: self.resources(&routes),
            toolsets: self.toolsets(&codes),
            codes,
            published_kinds: kinds
                .filter(|kind| published().any(|(_, publication)| publication.kind == *kind))
                .collect(),
            endpoint: routes.iter().position(|route| route.is(Builtin::Endpoint)),
            console: routes.iter().position(|route| route.is(Builtin::Console)),
            undo: routes.iter().position(|route| route.is(Builtin::Undo)),
            largest_tool_body: published()
                .filter_map(|(route, _)| route.limits.max_body)
                .max()
                .unwrap_or(0),
            routes,
            groups: self.known_groups,
            attribute_rules: self.attribute_rules,
            pins: self.pins.into_iter().flatten().collect(),
            revision: self.inputs.revision(),
        };
        routing::add_console_paths(&mut plan);
        plan
    }
}
