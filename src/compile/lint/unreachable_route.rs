//! Warns of a route that nobody can call. That is a mistake in the route's groups or in a user's.

use std::collections::HashSet;

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Gate, Outsiders, Plan, Requirement, Rights, Route, RouteType};

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    if !map.complete
        || report.has_any(&["unknown-group"])
        || map.users.iter().any(|user| user.body.is_none())
    {
        return;
    }
    let users: HashSet<_> = plan.users.iter().map(|user| &user.caller.rights).collect();
    let outsiders: Vec<_> = plan.outsiders().map(Outsiders::with_every_group).collect();
    // `mcp.read_only` and `enabled: false` close routes on purpose, so they cause no warning.
    let lacks_only = |route: &Route, rights: &Rights, is_excused: fn(&Requirement) -> bool| {
        route
            .requirements
            .unmet(rights)
            .all(|unmet| *unmet == Requirement::ReadOnlyMode || is_excused(unmet))
    };
    let is_attribute = |requirement: &Requirement| requirement.attribute().is_some();
    let is_attribute_or_secret =
        |requirement: &Requirement| requirement.attribute().or(requirement.secret()).is_some();
    let is_open_to_a_user = |route: &Route, is_excused: fn(&Requirement) -> bool| {
        users
            .iter()
            .any(|rights| lacks_only(route, rights, is_excused))
    };
    let is_open_to_an_outsider = |route: &Route| {
        outsiders
            .iter()
            .any(|outsider| lacks_only(route, &outsider.rights, is_attribute))
    };
    for (written, route) in map.routes.iter().zip(&plan.routes) {
        if written.access.is_none()
            || route.is_notification()
            || !report.is_in_user_file(written.key.span)
            || (route.is_at_endpoint() && !route.is_served)
        {
            continue;
        }
        let lacks_mcp_section =
            route.kind == RouteType::Mcp && matches!(plan.gate, Gate::NotInstalled);
        let (problem, hint) = if lacks_mcp_section {
            (
                "the map has no `mcp` section",
                "add `mcp: { enabled: true }`, or remove `type: mcp`",
            )
        } else if route.is_public()
            || is_open_to_an_outsider(route)
            || is_open_to_a_user(route, |_| false)
        {
            continue;
        } else if is_open_to_a_user(route, is_attribute) {
            (
                "no user in its groups has the attributes that it needs",
                "give one the attribute under `attrs`, or correct its name",
            )
        } else if is_open_to_a_user(route, is_attribute_or_secret) {
            (
                "no user in its groups has the secrets that its source needs",
                "give one the secret under `secrets`, or correct its name",
            )
        } else if is_open_to_a_user(route, |unmet| !unmet.is_membership()) {
            (
                "it writes, and each user in its groups is read-only",
                "say `read_only: true` on the route if it only reads",
            )
        } else {
            (
                "no user has its groups and profile",
                "put a user in one of its groups, or remove the route",
            )
        };
        report
            .warning(
                "unreachable-route",
                route.span,
                format!("nobody can call `{}`: {problem}", route.key),
            )
            .hint(hint);
    }
}
