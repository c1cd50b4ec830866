//! Describes what a call of a route would do, so that an approval holds only while that is the same.

use serde_json::{Value, json};

use super::fingerprints::route_fingerprints;
use crate::dialect::Engine;
use crate::dialect::lex::words_of;
use crate::plan::{
    Data, Layout, McpServer, McpTransport, Name, Object, Operation, Param, Plan, Route, Service,
    Setting, SourceId, Undo, fingerprint,
};

/// These parts of a route change how it is offered, and not what an accepted call does.
const IGNORED_PARTS: [&str; 5] = [
    "`limits` section",
    "`cache`",
    "`confirm`",
    "`complete`",
    "`destructive` or `idempotent` hint",
];

/// Returns a value that changes when a call of the route would do something else, or would need
/// another approval. `object` is the business object that the call names.
pub fn meaning(plan: &Plan, route: &Route, object: Option<&Object>) -> Value {
    let parts: Value = route_fingerprints(route, plan)
        .into_iter()
        .filter(|(name, part)| !IGNORED_PARTS.contains(name) && !part.is_null())
        .collect();
    let approvals = plan.approvals(route).map(|(owner, approval)| {
        let when = approval.when.as_ref();
        let when = when.map(|when| fingerprint::template(&when.0, owner));
        json!([owner.key, plan.approver_groups(approval), when])
    });
    let data = route.data_tool().and(plan.data.as_ref());
    let objects = data.into_iter().flat_map(|data| {
        let all = data.objects.iter().map(|each| &**each);
        all.filter(|each| object.is_none_or(|named| named.name == each.name))
            .map(|object| object_meaning(object, data))
    });
    let sources = route.operation().sources(plan).into_iter();
    let mut meaning = json!({
        "parts": parts,
        "writes": route.writes,
        "arguments": fingerprint::unordered(route.params.iter().map(|param| argument(param, route))),
        "questions": route.questions().len(),
        "approve": approvals.collect::<Value>(),
        "undo": route.undo.as_deref().map(|undo| undo_meaning(undo, route, plan)),
        "sources": sources.map(|source| source_meaning(source, plan)).collect::<Value>(),
        "objects": fingerprint::unordered(objects),
    });
    meaning.sort_all_objects();
    meaning
}

fn argument(param: &Param, route: &Route) -> Value {
    json!([
        param.name,
        fingerprint::argument(param, route),
        fingerprint::schema(&param.schema.json),
        param.required,
        param.default,
        param.secret,
    ])
}

fn undo_meaning(undo: &Undo, route: &Route, plan: &Plan) -> Value {
    match undo {
        Undo::Tables(undo) => fingerprint::unordered(undo.tables.iter().map(|it| json!(it.value))),
        Undo::Handler(steps) => steps.fingerprint(route, plan),
    }
}

/// Returns a value that changes when the name of a source comes to stand for another system.
pub fn source_meaning(source: SourceId, plan: &Plan) -> Value {
    match source {
        SourceId::Database(index) => {
            let database = &plan.databases[index];
            json!([database.engine.dialect().key(), written(&database.address)])
        }
        SourceId::Service(index) => service_meaning(&plan.services[index]),
        SourceId::Server(index) => server_meaning(&plan.servers[index]),
    }
}

/// A setting counts as it is written, because replicas may reach one source by different addresses,
/// and a rotated password changes nothing.
fn written(setting: &Setting) -> Value {
    json!([
        setting.written_with(""),
        setting.with_names_for_values().written_with(""),
        setting.secrets().collect::<Vec<_>>(),
    ])
}

fn service_meaning(service: &Service) -> Value {
    let headers = service.headers.iter();
    let headers = headers.map(|(name, value)| json!([name.to_lowercase(), written(value)]));
    json!([
        written(&service.url),
        fingerprint::unordered(headers),
        service.user.as_deref().map(written),
        service
            .oauth
            .as_ref()
            .map(|oauth| written(&oauth.client_id)),
    ])
}

/// A command's folder is left out, because replicas may keep the map in different places.
fn server_meaning(server: &McpServer) -> Value {
    let transport = match &server.transport {
        McpTransport::Http(service) => service_meaning(service),
        McpTransport::Command(command) => {
            let env = command.env.iter();
            let env = env.map(|(name, value)| json!([name, written(value)]));
            let words: Value = command.words.iter().map(written).collect();
            json!([words, fingerprint::unordered(env)])
        }
    };
    json!([transport, server.per_caller])
}

fn object_meaning(object: &Object, data: &Data) -> Value {
    let words = |piece: &String| words_of(piece, Engine::EMBEDDED.dialect());
    let movements = object.movements.iter().map(|movement| {
        let query: Vec<_> = movement.query.iter().map(words).collect();
        json!([
            layout_meaning(&data.objects[movement.register].layout),
            query
        ])
    });
    let bases = object.based_on.iter().map(|base| &data.objects[*base]);
    json!([
        object.name.value,
        layout_meaning(&object.layout),
        fingerprint::unordered(movements),
        fingerprint::unordered(bases.map(|base| layout_meaning(&base.layout))),
    ])
}

fn layout_meaning(layout: &Layout) -> Value {
    let Layout {
        table,
        key,
        hide,
        scope,
        deletion_mark,
        posted,
        sections,
        recorder,
        recorder_type,
        dimensions,
        period,
        resources,
        column,
    } = layout;
    let texts = |names: &[Name]| -> Value { names.iter().map(|name| name.as_str()).collect() };
    let hide = hide
        .iter()
        .map(|it| json!([it.name.value, texts(&it.except)]));
    let scope = scope
        .iter()
        .map(|(column, attribute)| json!([column.value, attribute]));
    let sections = sections.iter();
    let sections = sections.map(|it| json!([it.name.value, it.table.value, texts(&it.owner)]));
    let lists = [key, dimensions, resources].map(|names| texts(names));
    let columns = [
        deletion_mark,
        posted,
        recorder,
        recorder_type,
        period,
        column,
    ];
    let columns = columns.map(|name| texts(name.as_slice()));
    json!([
        table.value,
        lists,
        columns,
        fingerprint::unordered(hide),
        fingerprint::unordered(scope),
        fingerprint::unordered(sections),
    ])
}
