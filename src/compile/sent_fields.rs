//! Finds the names that an upstream request sends, and the arguments of callers that fill them.

use crate::call::ArgumentLocation::{self, Body, Header, Query};
use crate::plan::{Encoding, Field, Param, Pattern, Style, Upstream, Variable};

/// Returns the fields of the query and the headers, and the outermost members of the body.
pub fn named_values(upstream: &Upstream) -> Vec<(ArgumentLocation, &String, &Pattern)> {
    let mut named: Vec<_> = fields(upstream)
        .map(|(location, field)| (location, &field.name, &field.value))
        .collect();
    for value in whole_values(upstream) {
        if let Pattern::Object(members) = value {
            named.extend(members.iter().map(|(name, value)| (Body, name, value)));
        }
    }
    named
}

/// Returns the values whose keys a caller may choose, and that are sent as fields of their own.
pub fn spread_values(upstream: &Upstream) -> impl Iterator<Item = (ArgumentLocation, &Pattern)> {
    let body = upstream.body.as_ref();
    let is_form = body.is_some_and(|body| body.encoding != Encoding::Json);
    fields(upstream)
        .filter(move |(location, _)| *location == Query || *location == Body && is_form)
        .filter(|(_, field)| field.explode && field.style != Style::DeepObject)
        .map(|(location, field)| (location, &field.value))
        .chain(whole_values(upstream).iter().map(|value| (Body, value)))
        .filter(|(_, value)| matches!(value, Pattern::Argument(_) | Pattern::Json(_)))
}

/// Returns the position of each argument that the value reads, and that the gateway does not fill.
pub fn callers_arguments(value: &Pattern, params: &[Param]) -> Vec<usize> {
    let leaves = value.leaves();
    let is_read = |index: &usize| {
        let is_leaf = |leaf: &&Pattern| matches!(leaf, Pattern::Argument(at) if at == index);
        let mut reads = value.templates().flat_map(|template| template.reads());
        leaves.iter().any(is_leaf)
            || reads.any(|read| match &read.variable {
                Variable::Argument(name) => *name == params[*index].name,
                Variable::Arguments => true,
                Variable::Caller(_) => false,
            })
    };
    let sent = (0..params.len()).filter(|index| !params[*index].is_filled());
    sent.filter(is_read).collect()
}

fn fields(upstream: &Upstream) -> impl Iterator<Item = (ArgumentLocation, &Field)> {
    let in_body = upstream.body.as_ref().map_or(&[][..], |body| &body.fields);
    [
        (Query, &upstream.query[..]),
        (Header, &upstream.headers),
        (Body, in_body),
    ]
    .into_iter()
    .flat_map(|(location, fields)| fields.iter().map(move |field| (location, field)))
}

/// Returns the whole body, or each of its items if it is written as a list.
fn whole_values(upstream: &Upstream) -> &[Pattern] {
    let whole = upstream.body.as_ref().and_then(|body| body.whole.as_ref());
    match whole.map(|whole| &whole.value) {
        Some(Pattern::List(items)) => items,
        Some(value) => std::slice::from_ref(value),
        None => &[],
    }
}
