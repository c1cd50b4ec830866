//! The arguments that a caller sends to a route.

use super::change::Impact;
use super::schema::{narrowing, widening};
use crate::plan::{Param, Route};

pub fn compare(before: &Route, after: &Route, add: &mut impl FnMut(Impact, String)) {
    for param in before.sent_params() {
        match counterpart(param, before, after) {
            None => add(Impact::Breaking, format!("the argument `{}` is no longer taken", param.name)),
            Some(now) => compare_params(param, now, add),
        }
    }
    for param in added(before, after) {
        let (impact, kind) =
            if param.is_needed() { (Impact::Breaking, "required") } else { (Impact::Review, "optional") };
        add(impact, format!("a new {kind} argument, `{}`", param.name));
    }
}

/// Those that `after` takes and `before` did not.
pub fn added<'r>(before: &'r Route, after: &'r Route) -> impl Iterator<Item = &'r Param> {
    after.sent_params().filter(|param| counterpart(param, after, before).is_none())
}

fn compare_params(before: &Param, after: &Param, add: &mut impl FnMut(Impact, String)) {
    // `is_needed` reads `required`.
    let Param { name, supplier, schema, required: _, default, secret, not_before, also_in_body } = after;
    if before.supplier != *supplier {
        add(Impact::Breaking, format!("the argument `{name}` has moved to another part of the request"));
    }
    if after.is_needed() && !before.is_needed() {
        add(Impact::Breaking, format!("the argument `{name}` is now required"));
    }
    if let Some(keyword) = narrowing(&before.schema.json, &schema.json) {
        add(Impact::Breaking, format!("the argument `{name}` takes less, by its `{keyword}`"));
    }
    if let Some(keyword) = widening(&before.schema.json, &schema.json) {
        add(Impact::Review, format!("the argument `{name}` takes more, by its `{keyword}`"));
    }
    if before.is_needed() && !after.is_needed() || before.default != *default {
        add(Impact::Review, format!("leaving out the argument `{name}` now means something else"));
    }
    if before.secret != *secret {
        // A secret value is masked in the journal, and in the question that a person confirms.
        add(Impact::Review, format!("the argument `{name}` is {} secret", if *secret { "now" } else { "no longer" }));
    }
    if before.not_before.is_some() != not_before.is_some() || before.also_in_body != *also_in_body {
        add(Impact::Review, format!("the argument `{name}` is checked in another way"));
    }
}

/// Over plain HTTP a placeholder has only a position. A tool's has a name.
fn counterpart<'r>(param: &Param, own: &Route, other: &'r Route) -> Option<&'r Param> {
    match own.placeholders.iter().position(|index| own.params[*index].name == param.name) {
        Some(position) if own.publication.is_none() || other.publication.is_none() => {
            Some(&other.params[*other.placeholders.get(position)?])
        }
        _ => other.sent_params().find(|other| other.name == param.name),
    }
}
