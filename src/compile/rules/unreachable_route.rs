//! A route that is open to nobody is a mistake in its groups, or in a user's.

use std::collections::HashSet;

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Access, Gate, Plan, Rights, Route, RouteType};

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    if !map.complete || report.has_any(&["unknown-group"]) || map.users.iter().any(|user| user.body.is_none()) {
        return;
    }
    let users: HashSet<_> = plan.users.iter().map(|user| &user.caller.rights).collect();
    let best_token = plan.jwt.as_ref().map(|jwt| Rights {
        read_only: jwt.read_only,
        ..plan.groups.caller("", plan.groups.ids().collect(), Default::default()).rights
    });
    // `mcp.read_only` and `enabled: false` are switches, thrown on purpose.
    let is_open_to =
        |route: &Route, rights: &Rights| route.access.admits(rights) && !(route.writes && rights.read_only);
    let has_attributes = |route: &Route, rights: &Rights| {
        rights.require_attributes(route.params.iter().filter_map(|param| param.attribute())).is_ok()
    };
    for (written, route) in map.routes.iter().zip(&plan.routes).filter(|(written, _)| written.access.is_some()) {
        let (problem, hint) = if !report.is_written(written.key.span) || route.is_at_endpoint() && !route.is_served {
            continue;
        } else if route.kind == RouteType::Mcp && matches!(plan.gate, Gate::NotInstalled) {
            ("the map has no `mcp` section", "add `mcp: { enabled: true }`, or remove `type: mcp`")
        } else if matches!(route.access, Access::Public)
            || best_token.as_ref().is_some_and(|rights| is_open_to(route, rights))
            || users.iter().any(|rights| is_open_to(route, rights) && has_attributes(route, rights))
        {
            continue;
        } else if users.iter().any(|rights| is_open_to(route, rights)) {
            (
                "no user in its groups has what its `from` needs",
                "give one the attribute under `attrs`, or correct its name",
            )
        } else if users.iter().any(|rights| route.access.admits(rights)) {
            (
                "it writes, and each user in its groups is read-only",
                "say `read_only: true` on the route if it only reads",
            )
        } else {
            ("no user has its groups and profile", "put a user in one of its groups, or remove the route")
        };
        report
            .warning("unreachable-route", route.span, format!("nobody can call `{}`: {problem}", route.key))
            .hint(hint);
    }
}
