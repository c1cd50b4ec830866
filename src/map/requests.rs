//! Adds the built-in routes under `/requests` to a map that has `approve`.

use super::builtin::read_builtin;
use super::route::{HANDLER_KEYS, Route, has_any_key};
use super::route_key::RouteKey;
use super::yaml::{self, MapEntry, Node, NodeKind};
use crate::diagnostic::{BUILT_IN, Report};
use crate::plan::RouteType;

const STATUS: &str = "GET /requests/{}";
const OVERRIDABLE: [&str; 4] = [
    "GET /requests",
    STATUS,
    "POST /requests/{}/approve",
    "POST /requests/{}/reject",
];
/// Any other key could let an agent or a reader decide, or show one caller's request to another.
const OVERRIDABLE_KEYS: [&str; 4] = ["enabled", "groups", "profile", "limits"];

/// The map's overrides of these routes.
pub struct Overrides(Vec<(RouteKey, Node)>);

/// Whether this entry of `routes` can only be an override of one of these routes.
pub fn is_override(key: &RouteKey, route: &Node) -> bool {
    OVERRIDABLE.contains(&unnamed(key).as_str()) && !has_any_key(route, &HANDLER_KEYS)
}

impl Overrides {
    /// Takes the overrides out of the map's routes. Without `approve`, they are ordinary routes.
    pub fn take(written: &mut Vec<(RouteKey, Node)>, exports: &[Route]) -> Self {
        let has_approve = exports.iter().any(|route| route.approval.is_some())
            || written
                .iter()
                .any(|(_, node)| node.get("approve").is_some());
        let taken = written.extract_if(.., |(key, node)| has_approve && is_override(key, node));
        Self(taken.collect())
    }

    /// Appends the built-in routes. One whose path a route of the map matches loses that path, and
    /// still serves the commands and the console.
    pub fn append_routes(mut self, routes: &mut Vec<Route>, report: &mut Report) {
        if routes.iter().all(|route| route.approval.is_none()) {
            return;
        }
        for (key, node) in &mut self.0 {
            remove_fixed_keys(key, node, report);
        }
        let file = report.add_file(BUILT_IN.into(), include_str!("requests.yaml"));
        let document = yaml::parse(file, report);
        let entries = document.iter().flat_map(Node::entries);
        let builtins: Vec<_> = entries
            .filter(|entry| !entry.key.starts_with("x-"))
            .filter_map(|entry| self.read(entry, routes, report))
            .collect();
        routes.extend(builtins);
    }

    fn read(&self, entry: &MapEntry, own: &[Route], report: &mut Report) -> Option<Route> {
        let key = RouteKey::read(&entry.span.with_value(entry.key.to_string()), report)?;
        let is_tool = entry.value.get("mcp").is_some();
        let overridden = if is_tool {
            STATUS.into()
        } else {
            unnamed(&key)
        };
        let found = self.0.iter().find(|(key, _)| unnamed(key) == overridden);
        let user_route = found.map(|(_, node)| without(node, |key| key == "mcp" && !is_tool));
        let mut route = read_builtin(key, &entry.value, user_route.as_ref(), report)?;
        if is_tool && own.iter().any(|own| code(own) == code(&route)) {
            return None;
        }
        route.has_path = !is_tool && !own.iter().any(|own| covers(own, &route.key));
        Some(route)
    }
}

/// Reports and removes the keys that an override may not have.
fn remove_fixed_keys(key: &RouteKey, route: &mut Node, report: &mut Report) {
    let is_fixed = |name: &str| {
        let names_the_tool = name == "mcp" && unnamed(key) == STATUS;
        !(OVERRIDABLE_KEYS.contains(&name) || name.starts_with("x-") || names_the_tool)
    };
    for entry in route.entries().iter().filter(|entry| is_fixed(&entry.key)) {
        let message = match &*entry.key {
            "mcp" => format!("`{key}` is for people, and can never be a tool"),
            name => format!("`{name}` of `{key}` cannot change"),
        };
        report
            .error("invalid-override", entry.span, message)
            .hint("override only its `groups`, `profile` or `limits`");
    }
    *route = without(route, is_fixed);
}

fn without(route: &Node, is_removed: impl Fn(&str) -> bool) -> Node {
    let NodeKind::Map(entries) = &route.kind else {
        return route.clone();
    };
    let kept = entries.iter().filter(|entry| !is_removed(&entry.key));
    Node {
        span: route.span,
        kind: NodeKind::Map(kept.cloned().collect()),
    }
}

fn code(route: &Route) -> Option<&str> {
    let publication = route.publication.as_ref()?;
    (route.kind == RouteType::Mcp).then_some(publication.code.as_str())
}

/// Whether the map's own route matches every request that `builtin` would get.
pub fn covers(own: &Route, builtin: &RouteKey) -> bool {
    let own_parts = own.served_at.split('/');
    let parts = builtin.pattern.split('/');
    own.has_path
        && own.key.method == builtin.method
        && own_parts.clone().count() == parts.clone().count()
        && own_parts
            .zip(parts)
            .all(|(own, part)| own == part || own.starts_with('{') && own.ends_with('}'))
}

/// Returns the key without the names of its placeholders.
fn unnamed(key: &RouteKey) -> String {
    let text = key.to_string();
    text.split(['{', '}'])
        .step_by(2)
        .collect::<Vec<_>>()
        .join("{}")
}
