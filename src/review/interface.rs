//! What a caller's code depends on: routes, tools, arguments and the shape of answers.

use std::collections::HashMap;

use super::change::{Diff, Impact};
use super::fingerprints::{HANDLER, route_fingerprints};
use super::policy::Policy;
use super::schema::{narrowing, widening};
use super::{arguments, sources};
use crate::plan::{Output, Plan, Publication, Route, Uri};

pub fn compare(old: &Policy, new: &Policy, diff: &mut Diff) {
    let routes: HashMap<_, _> = new
        .plan
        .routes
        .iter()
        .map(|route| (identity(route), route))
        .collect();
    // A route that was switched off had no caller.
    let had_callers =
        |route: &&Route| route.is_served || !route.has_path && route.data_tool().is_none();
    for before in old.plan.routes.iter().filter(had_callers) {
        let after = routes.get(&identity(before)).copied();
        match after {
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
        match (
            kept,
            after
                .and_then(|after| after.publication.as_ref())
                .filter(is_same_kind),
        ) {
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
        if let Some(uri) = uri_of(before).filter(|uri| after.and_then(uri_of) != Some(uri)) {
            compare_fallback_resources(uri, before, new.plan, diff);
        }
    }
}

/// The name of a function or procedure is the same in any case.
fn identity(route: &Route) -> (bool, String) {
    (
        route.has_path,
        if route.has_path {
            route.pattern()
        } else {
            route.key.to_lowercase()
        },
    )
}

fn compare_routes(before: &Route, after: &Route, (old, new): (&Policy, &Policy), diff: &mut Diff) {
    let mut add = |impact, message: String| diff.add(impact, &after.key, message);
    arguments::compare(before, after, &mut add);
    compare_outputs(before, after, &mut add);
    if let Some((_, now)) = uri_of(before)
        .zip(uri_of(after))
        .filter(|(before, now)| before != now)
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
    let has_moved = match (old.plan.source_of(before), new.plan.source_of(after)) {
        (Some(earlier), Some(now)) => !sources::are_same((old, earlier), (new, now)),
        (earlier, now) => earlier != now,
    };
    let parts = route_fingerprints(before, old.plan)
        .into_iter()
        .zip(route_fingerprints(after, new.plan));
    let parts = parts.map(|((part, before), (_, after))| {
        (part, before != after || part == HANDLER && has_moved)
    });
    diff.add_changed(&after.key, parts);
}

fn compare_outputs(before: &Route, after: &Route, add: &mut impl FnMut(Impact, String)) {
    let output = |route: &Route| {
        // The schema's `type` decides whether it is wrapped.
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
    // The text decides the variables.
    let Uri {
        text,
        in_path: _,
        in_query: _,
    } = route.publication.as_ref()?.uri.as_ref()?;
    Some(text)
}

/// With `doc://secret` gone, a request for it falls to `doc://{name}`.
fn compare_fallback_resources(gone: &str, owner: &Route, new: &Plan, diff: &mut Diff) {
    let fixed_start = |uri: &str| uri.split('{').next().unwrap_or_default().to_owned();
    let start = fixed_start(gone);
    for (route, uri) in new
        .routes
        .iter()
        .filter_map(|route| Some((route, uri_of(route)?)))
    {
        let may_match =
            start.starts_with(&fixed_start(uri)) || gone.contains('{') && uri.starts_with(&start);
        if may_match && route.is_served && route.pattern() != owner.pattern() {
            diff.add(
                Impact::Review,
                &route.key,
                format!("it may now answer the URI `{gone}`"),
            );
        }
    }
}
