//! Compares what a client's code depends on: routes, tools, arguments and the shape of responses.

use std::collections::HashMap;

use super::change::{Diff, Impact};
use super::fingerprints::{HANDLER, route_fingerprints};
use super::policy::Policy;
use super::schema::{narrowing, widening};
use super::{approval, arguments, servers, sources, steps, undo};
use crate::plan::{Builtin, Method, Output, Plan, Publication, Route, Uri};

pub fn compare(old: &Policy, new: &Policy, diff: &mut Diff) {
    let routes: HashMap<_, _> = new
        .plan
        .routes
        .iter()
        .map(|route| (identity(route), route))
        .collect();
    let change = match (old.plan.notification(), new.plan.notification()) {
        (None, Some(_)) => Some("each request is now sent to a service"),
        (Some(_), None) => Some("approvers are no longer told of requests"),
        _ => None,
    };
    if let Some(change) = change {
        diff.add(Impact::Review, "approvals.notify", change.to_owned());
    }
    if let (Some(before), Some(after)) = (route_at_ready(old.plan), route_at_ready(new.plan))
        && after.is(Builtin::Ready)
        && has_own_route_like(before, new.plan)
        && !before.is(Builtin::Ready)
    {
        diff.add(
            Impact::Breaking,
            &before.key,
            "the built-in route now answers `GET /ready`",
        );
    }
    // A route that was switched off had no callers.
    let had_callers = |route: &&Route| {
        route.is_served
            || (!route.has_path && route.data_tool().is_none() && !route.is(Builtin::Undo))
    };
    for before in old.plan.routes.iter().filter(had_callers) {
        let is_same_kind = |after: &&Route| after.is(Builtin::Ready) == before.is(Builtin::Ready);
        let after = routes.get(&identity(before)).copied().filter(is_same_kind);
        match after {
            None if before.is_notification() || has_yielded(before, old.plan, new.plan) => {}
            None => diff.add(Impact::Breaking, &before.key, "removed"),
            Some(after) if before.is_served && !after.is_served => {
                diff.add(Impact::Breaking, &before.key, "switched off")
            }
            Some(after) => compare_routes(before, after, (old, new), diff),
        }
        let Some(tool) = &before.publication else {
            continue;
        };
        let subject = tool.label();
        let is_same_kind = |other: &&Publication| other.kind == tool.kind;
        let kept = new
            .plan
            .published(&tool.code)
            .filter(|(_, kept)| is_same_kind(kept));
        let on_same_route = after
            .and_then(|after| after.publication.as_ref())
            .filter(is_same_kind);
        match (kept, on_same_route) {
            (None, Some(renamed)) => diff.add(
                Impact::Breaking,
                &subject,
                format!("renamed to `{}`", renamed.code),
            ),
            (None, None) => diff.add(Impact::Breaking, &subject, "removed"),
            (Some((moved, _)), _) if moved.pattern() != before.pattern() => {
                compare_routes(before, moved, (old, new), diff)
            }
            (Some(_), _) => {}
        }
        if let Some(uri) = uri_of(before)
            && after.and_then(uri_of) != Some(uri)
        {
            compare_fallback_resources(uri, before, new.plan, diff);
        }
    }
}

/// Whether this is the built-in `GET /ready`, and a route that the new map adds has taken its path.
fn has_yielded(route: &Route, old: &Plan, new: &Plan) -> bool {
    route.is(Builtin::Ready) && route_at_ready(new).is_some_and(|it| !has_own_route_like(it, old))
}

fn route_at_ready(plan: &Plan) -> Option<&Route> {
    let path = format!("{}/ready", plan.base_path);
    Some(plan.route(plan.router.find(Method::Get, &path)?.route))
}

fn has_own_route_like(route: &Route, plan: &Plan) -> bool {
    let mut own = plan
        .routes
        .iter()
        .filter(|it| it.is_served && !it.is(Builtin::Ready));
    own.any(|it| identity(it) == identity(route))
}

/// Returns the key that matches a route to the same route of the other map. The name of a function
/// or procedure ignores case.
fn identity(route: &Route) -> (bool, String) {
    let name = if route.has_path {
        route.pattern()
    } else {
        route.key.to_lowercase()
    };
    (route.has_path, name)
}

fn compare_routes(before: &Route, after: &Route, (old, new): (&Policy, &Policy), diff: &mut Diff) {
    let mut add = |impact, message: String| diff.add(impact, &after.key, message);
    arguments::compare(before, after, &mut add);
    compare_outputs(before, after, &mut add);
    if let (Some(earlier), Some(now)) = (uri_of(before), uri_of(after))
        && earlier != now
    {
        add(Impact::Breaking, format!("its URI is now `{now}`"));
        add(Impact::Review, format!("it now answers the URI `{now}`"));
    }
    if before.questions().is_empty() && !after.questions().is_empty() {
        add(
            Impact::Breaking,
            "plain HTTP and older clients cannot confirm it, and are refused".into(),
        );
    }
    let source_differs =
        !sources::use_the_same((old, before.operation()), (new, after.operation()));
    let parts = route_fingerprints(before, old.plan)
        .into_iter()
        .zip(route_fingerprints(after, new.plan));
    let parts = parts.map(|((part, before), (_, after))| {
        (part, before != after || (part == HANDLER && source_differs))
    });
    diff.add_changed(&after.key, parts);
    approval::compare((old.plan, before), (new.plan, after), diff);
    undo::compare((before, old), (after, new), diff);
    steps::compare(before, after, diff);
    servers::compare_forwards(before, after, diff);
}

fn compare_outputs(before: &Route, after: &Route, add: &mut impl FnMut(Impact, String)) {
    let output = |route: &Route| {
        // `wrapped` follows from the schema's `type`.
        let Output { schema, wrapped: _ } = route.publication.as_ref()?.output.as_ref()?;
        Some(schema.clone())
    };
    let Some(promised) = output(before) else {
        return;
    };
    let now = output(after);
    match &now {
        None if after.tool().is_some() => {
            add(Impact::Breaking, "it no longer promises an `output`".into())
        }
        Some(now) if let Some(keyword) = narrowing(&now.json, &promised.json) => {
            add(
                Impact::Breaking,
                format!("its `output` no longer promises `{keyword}`"),
            );
        }
        _ => {}
    }
    if now.is_none_or(|now| widening(&promised.json, &now.json).is_some()) {
        add(
            Impact::Review,
            "it may give answers that its `output` held back".into(),
        );
    }
}

fn uri_of(route: &Route) -> Option<&str> {
    // The variables follow from the text.
    let Uri {
        text,
        in_path: _,
        in_query: _,
    } = route.publication.as_ref()?.uri.as_ref()?;
    Some(text)
}

/// Reports each resource that may now get the requests for a removed URI. For example, without
/// `doc://secret`, a request for it goes to `doc://{name}`.
fn compare_fallback_resources(removed_uri: &str, owner: &Route, new: &Plan, diff: &mut Diff) {
    let fixed_prefix = |uri: &str| uri.split('{').next().unwrap_or_default().to_owned();
    let prefix = fixed_prefix(removed_uri);
    for route in &new.routes {
        let Some(uri) = uri_of(route) else {
            continue;
        };
        let may_match = prefix.starts_with(&fixed_prefix(uri))
            || (removed_uri.contains('{') && uri.starts_with(&prefix));
        if may_match && route.is_served && route.pattern() != owner.pattern() {
            diff.add(
                Impact::Review,
                &route.key,
                format!("it may now answer the URI `{removed_uri}`"),
            );
        }
    }
}
