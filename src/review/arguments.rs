//! Compares the arguments that a caller sends to a route under two maps.

use serde_json::Value;

use super::change::Impact;
use super::schema::{narrowing, widening};
use crate::plan::{Param, Route, SchemaView, coerce};

pub fn compare(before: &Route, after: &Route, add: &mut impl FnMut(Impact, String)) {
    for param in before.sent_params() {
        let name = &param.name;
        let kept = counterpart(param, before, after);
        match kept {
            None => add(
                Impact::Breaking,
                format!("the argument `{name}` is no longer taken"),
            ),
            Some(now) => compare_params(param, now, add),
        }
        // A tool's placeholder is also a segment of the path, and the handler identifies it by that
        // segment.
        match (kept, in_same_segment(param, before, after)) {
            (Some(now), Some(other)) if now.name != other.name => {
                add(
                    Impact::Review,
                    format!(
                        "the segment of the path that was `{name}` is now `{}`",
                        other.name
                    ),
                );
            }
            (None, Some(renamed)) => compare_params(param, renamed, add),
            // Even an argument that the handler never used kept out the callers who did not know a
            // valid value for it.
            (None, None) if param.is_needed() => {
                add(Impact::Review, format!("a call no longer needs `{name}`"))
            }
            _ => {}
        }
    }
    for param in added(before, after) {
        let (impact, kind) = if param.is_needed() {
            (Impact::Breaking, "required")
        } else {
            (Impact::Review, "optional")
        };
        add(impact, format!("a new {kind} argument, `{}`", param.name));
    }
}

/// Returns the arguments that `after` accepts and `before` did not.
pub fn added<'r>(before: &'r Route, after: &'r Route) -> impl Iterator<Item = &'r Param> {
    after
        .sent_params()
        .filter(|param| counterpart(param, after, before).is_none())
}

fn compare_params(before: &Param, after: &Param, add: &mut impl FnMut(Impact, String)) {
    // `required` is compared through `is_needed`.
    let Param {
        name,
        source: _,
        schema,
        required: _,
        default,
        secret,
        not_before,
        also_in_body,
        // These follow from the pins, which are compared separately.
        reserved_keys: _,
    } = after;
    if before.location() != after.location() {
        add(
            Impact::Breaking,
            format!("the argument `{name}` has moved to another part of the request"),
        );
        // A body keeps JSON types, but the other parts of a request contain only text.
        add(
            Impact::Review,
            format!("the argument `{name}` may now arrive with another type"),
        );
    }
    if after.is_needed() && !before.is_needed() {
        add(
            Impact::Breaking,
            format!("the argument `{name}` is now required"),
        );
    }
    if before.schema.json != schema.json {
        compare_schemas(name, &before.schema.json, &schema.json, add);
    }
    if (before.is_needed() && !after.is_needed()) || before.default != *default {
        add(
            Impact::Review,
            format!("leaving out the argument `{name}` now means something else"),
        );
    }
    if before.secret != *secret {
        // A secret value is masked in the journal, and in the question that a person confirms.
        add(
            Impact::Review,
            format!(
                "the argument `{name}` is {} secret",
                if *secret { "now" } else { "no longer" }
            ),
        );
    }
    if before.not_before.is_some() != not_before.is_some() || before.also_in_body != *also_in_body {
        add(
            Impact::Review,
            format!("the argument `{name}` is checked in another way"),
        );
    }
}

fn compare_schemas(
    name: &str,
    before: &Value,
    after: &Value,
    add: &mut impl FnMut(Impact, String),
) {
    if let Some(keyword) = narrowing(before, after) {
        add(
            Impact::Breaking,
            format!("the argument `{name}` takes less, by its `{keyword}`"),
        );
    }
    if let Some(keyword) = widening(before, after) {
        add(
            Impact::Review,
            format!("the argument `{name}` takes more, by its `{keyword}`"),
        );
    } else if !coerce::converts_alike(SchemaView::of(before), SchemaView::of(after)) {
        add(
            Impact::Review,
            format!("the argument `{name}` is converted in another way"),
        );
    }
}

/// Finds the argument of `other` that corresponds to `param` of `route`. Over plain HTTP a
/// placeholder is identified only by its position. In a tool it is identified by its name.
fn counterpart<'r>(param: &Param, route: &Route, other: &'r Route) -> Option<&'r Param> {
    if route.placeholder_position(param).is_some()
        && (route.publication.is_none() || other.publication.is_none())
    {
        return in_same_segment(param, route, other);
    }
    other.sent_params().find(|other| other.name == param.name)
}

/// Finds the placeholder of `other` that has the position that `param` has in `route`.
fn in_same_segment<'r>(param: &Param, route: &Route, other: &'r Route) -> Option<&'r Param> {
    let position = route.placeholder_position(param)?;
    let index = *other.placeholders.get(position)?;
    Some(&other.params[index])
}
