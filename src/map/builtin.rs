//! Merges the built-in routes, which are a map like any other, with the user's overrides.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::mcp::Mcp;
use super::route::{ACCESS_KEYS, HANDLER_KEYS, Route, has_any_key, is_complete, is_displaced};
use super::route_key::RouteKey;
use super::scalar::{FromNode, parse_boolean, parse_choice};
use super::section::expect_mapping;
use super::yaml::{self, MapEntry, Node, NodeKind};
use crate::diagnostic::{BUILT_IN, Report};
use crate::plan::{Builtin, ConsoleTask, DataTool, Method, RequestTask, RouteType};

const ENDPOINT: &str = "/mcp";
const CONSOLE: &str = "/console";
const HANDLERS: [(&str, Builtin); 11] = [
    ("endpoint", Builtin::Endpoint),
    ("endpoint_refusal", Builtin::EndpointRefusal),
    ("health", Builtin::Health),
    ("ready", Builtin::Ready),
    ("gate_state", Builtin::GateState),
    ("openapi", Builtin::OpenApi),
    ("metrics", Builtin::Metrics),
    ("console", Builtin::Console),
    ("build", Builtin::Build),
    ("demo_orders", Builtin::DemoOrders),
    ("undo", Builtin::Undo),
];

/// Returns the built-in routes with the map's overrides applied, followed by the map's other
/// routes.
pub fn merge(
    mut written: Vec<(RouteKey, Node)>,
    mcp: &Mcp,
    has_data: bool,
    report: &mut Report,
) -> Vec<Route> {
    let document = parse(has_data, report);
    let builtins = document.as_ref().map(Node::entries).unwrap_or_default();
    let mut routes: Vec<Route> = Vec::with_capacity(written.len() + builtins.len());
    for entry in builtins.iter().filter(|entry| !entry.key.starts_with("x-")) {
        let Some(key) = RouteKey::read(&entry.span.with_value(entry.key.to_string()), report)
        else {
            continue;
        };
        if entry.value.get("x-no-path").is_some() {
            if let Some(mut route) = read_builtin(key, &entry.value, None, report) {
                route.has_path = false;
                routes.push(route);
            }
            continue;
        }
        let position = written.iter().position(|(user_key, _)| {
            user_key.method == key.method && user_key.pattern == key.pattern
        });
        // A map that defines a complete `/console` route keeps it, with the type that the map gives
        // it.
        if key.pattern == CONSOLE
            && position.is_some_and(|position| is_complete(&written[position].1))
        {
            continue;
        }
        if !mcp.builtin_tools
            && key.pattern.starts_with(ENDPOINT)
            && entry.value.get("mcp").is_some()
        {
            if let Some(position) = position
                && is_partial_override(&written[position].1)
            {
                let (key, _) = written.remove(position);
                let message = format!(
                    "`{key}` is not served: it overrides a tool that `mcp.builtin_tools` removes"
                );
                let hint = "remove it, or give it its own access and handler";
                report
                    .warning("ignored-override", key.span, message)
                    .hint(hint);
            }
            continue;
        }
        let (key, user_route) = match position {
            Some(position) => {
                let (user_key, user_route) = written.remove(position);
                (user_key, Some(user_route))
            }
            None => (key, None),
        };
        let Some(mut route) = read_builtin(key, &entry.value, user_route.as_ref(), report) else {
            continue;
        };
        if route.key.pattern == ENDPOINT {
            configure_endpoint(&mut route, user_route.as_ref(), routes.first(), mcp);
        }
        routes.push(route);
    }
    for (key, node) in written.iter().filter(|(_, node)| has_only_enabled(node)) {
        let known = builtins.iter().map(|entry| &*entry.key);
        if node
            .get("enabled")
            .and_then(Node::text)
            .and_then(parse_boolean)
            == Some(false)
            && !known.clone().any(|known| known == key.to_string())
        {
            let message = format!("`{key}` switches off no built-in route");
            report
                .warning("ignored-override", key.span, message)
                .suggest(&key.to_string(), known, "remove it, or correct the key");
        }
    }
    routes.extend(
        written
            .into_iter()
            .filter_map(|(key, node)| Route::read(key, &node, None, report)),
    );
    routes
}

fn parse(has_data: bool, report: &mut Report) -> Option<Node> {
    let data_routes = if has_data {
        include_str!("data.yaml")
    } else {
        ""
    };
    let text = [
        include_str!("builtin.yaml"),
        include_str!("console.yaml"),
        data_routes,
        include_str!("undo.yaml"),
    ]
    .concat();
    let file = report.add_file(BUILT_IN.into(), &text);
    yaml::parse(file, report)
}

/// Whether a map can override a built-in route under this key.
pub fn has_route(key: &RouteKey) -> bool {
    static IDENTITIES: LazyLock<HashSet<String>> = LazyLock::new(|| {
        let report = &mut Report::default();
        let document = parse(true, report);
        let entries = document.iter().flat_map(Node::entries);
        entries
            .filter(|entry| entry.value.get("x-no-path").is_none())
            .filter_map(|entry| {
                RouteKey::read(&entry.span.with_value(entry.key.to_string()), report)
            })
            .map(|key| key.identity())
            .collect()
    });
    IDENTITIES.contains(&key.identity())
}

/// Reads one built-in route, with the map's override of it if there is one.
pub(super) fn read_builtin(
    key: RouteKey,
    builtin: &Node,
    user_route: Option<&Node>,
    report: &mut Report,
) -> Option<Route> {
    let data_handlers = DataTool::NAMED.map(|(name, tool)| (name, Builtin::Data(tool)));
    let console_handlers =
        ConsoleTask::NAMED.map(|(name, task)| (name, Builtin::ConsoleTask(task)));
    let request_handlers = RequestTask::NAMED.map(|(name, task)| (name, Builtin::Request(task)));
    let handlers = [
        &HANDLERS[..],
        &data_handlers,
        &console_handlers,
        &request_handlers,
    ]
    .concat();
    let handler = builtin
        .get("x-handler")
        .and_then(|name| parse_choice(name, "handler", &handlers, report));
    let replaces_handler = user_route.is_some_and(|route| has_any_key(route, &HANDLER_KEYS));
    let kept_handler = if replaces_handler { None } else { handler };
    let node = match user_route {
        Some(user_route) => apply_override(builtin, user_route, report)?,
        None => builtin.clone(),
    };
    if let (Some(user_route), Some(Builtin::Data(_))) = (user_route, kept_handler) {
        refuse_changes_of_meaning(user_route, report);
    }
    let mut route = Route::read(key, &node, kept_handler, report)?;
    let kind = RouteType::read(builtin.get("type")?, report)?;
    if let Some(changed) = node.get("type")
        && route.kind != kind
    {
        let message = format!(
            "`{}` is a built-in route, and its type cannot change",
            route.key
        );
        report
            .error("invalid-override", changed.span, message)
            .hint("remove `type`, or choose another path");
        route.kind = kind;
    }
    // The period is still checked when the map replaces the demo orders with real ones.
    route.period = (handler == Some(Builtin::DemoOrders)).then_some(["date_from", "date_to"]);
    Some(route)
}

/// Reports the keys that an override of a business-data tool may not change.
fn refuse_changes_of_meaning(user_route: &Node, report: &mut Report) {
    for entry in user_route
        .entries()
        .iter()
        .filter(|entry| matches!(&*entry.key, "params" | "read_only" | "public"))
    {
        let message = format!("`{}` of a business-data tool cannot change", entry.key);
        report
            .error("invalid-override", entry.span, message)
            .hint("override its groups, description or limits");
    }
}

/// Overlays a built-in route with the map's keys. The access keys are replaced as a group, and so
/// are the handler keys. The `mcp` section is merged key by key.
fn apply_override(builtin: &Node, user_route: &Node, report: &mut Report) -> Option<Node> {
    let user_entries = expect_mapping(user_route, report)?;
    let kept = builtin
        .entries()
        .iter()
        .filter(|entry| !is_displaced(&entry.key, |key| user_route.get(key).is_some()));
    let overriding =
        user_entries
            .iter()
            .map(|entry| match (builtin.get(&entry.key), &entry.value.kind) {
                (Some(publication), NodeKind::Map(_) | NodeKind::Null) if &*entry.key == "mcp" => {
                    MapEntry {
                        value: overlay(publication.entries(), &entry.value),
                        ..entry.clone()
                    }
                }
                _ => entry.clone(),
            });
    let top = Node {
        span: user_route.span,
        kind: NodeKind::Map(overriding.collect()),
    };
    Some(overlay(kept, &top))
}

/// Returns the entries of `top`, and those entries of `base` that `top` lacks.
fn overlay<'a>(base: impl IntoIterator<Item = &'a MapEntry>, top: &'a Node) -> Node {
    let entries = base
        .into_iter()
        .filter(|entry| top.get(&entry.key).is_none())
        .chain(top.entries());
    Node {
        span: top.span,
        kind: NodeKind::Map(entries.cloned().collect()),
    }
}

/// Moves a route of the MCP endpoint to `mcp.path`, and gives it the access of the endpoint's POST
/// route unless the map overrides that.
fn configure_endpoint(
    route: &mut Route,
    user_route: Option<&Node>,
    earlier: Option<&Route>,
    mcp: &Mcp,
) {
    if let Some(path) = &mcp.path {
        route.served_at = if path.0.is_empty() {
            "/".into()
        } else {
            path.0.clone()
        };
        if user_route.is_none() {
            route.key.span = path.span;
        }
    }
    // A caller who may POST must get 405 for a GET. Any other response sends clients into a loop.
    if let Some(post) = earlier.filter(|earlier| earlier.key.method == Method::Post)
        && !user_route.is_some_and(|user_route| has_any_key(user_route, &ACCESS_KEYS))
    {
        route.access.clone_from(&post.access);
    }
}

/// Returns whether the route makes sense only as an override of a built-in one.
fn is_partial_override(route: &Node) -> bool {
    !has_only_enabled(route) && !is_complete(route)
}

fn has_only_enabled(route: &Node) -> bool {
    route.get("enabled").is_some() && route.entries().len() == 1
}
