//! Keeps callers from sending a pinned name in another part of a request. A service may prefer such
//! a field to the pinned one.

use super::CONFLICT_HINT;
use crate::compile::Compiler;
use crate::map;
use crate::plan::{
    Encoding, Field, Param, Pattern, SchemaView, Style, Upstream, Variable, may_pass_for_pin,
};

impl Compiler<'_> {
    /// Reports a field under a pinned name that a caller fills, and keeps the pinned names out of
    /// the objects whose keys become fields.
    pub(in crate::compile) fn guard_pinned_names(
        &mut self,
        route: &map::Route,
        upstream: &Upstream,
        params: &mut [Param],
    ) {
        if route.pins.is_empty() {
            return;
        }
        let map = self.map;
        let pins = route.pins.iter().map(|pin| &map.pins[*pin].name);
        // A pin that cannot fill its argument is already reported.
        let is_pinned = |index: usize| {
            let mut declared = route
                .params
                .iter()
                .filter(|param| *param.name == params[index].name);
            declared.any(|param| param.body.as_ref().is_some_and(|body| body.pin.is_some()))
        };
        for (field, value) in named_values(upstream) {
            if let Some(pin) = pins.clone().find(|pin| may_pass_for_pin(pin, field))
                && let Some(&index) = callers_arguments(value, params).first()
                && !is_pinned(index)
            {
                let argument = &params[index].name;
                let message = format!(
                    "`{argument}` fills the field `{field}`, so callers get past the pin `{}`",
                    pin.value
                );
                self.report
                    .error("invalid-pin", route.span_of(argument), message)
                    .related(pin.span, "pinned here")
                    .hint(CONFLICT_HINT);
            }
        }

        let written = route.params.iter().flat_map(|param| &param.body);
        let aliases = written.filter_map(|param| param.pin.and(param.alias.as_ref()));
        let names: Vec<_> = pins.chain(aliases).map(|name| name.value.clone()).collect();
        for value in spread_values(upstream) {
            for index in callers_arguments(value, params) {
                params[index].reserved_keys.clone_from(&names);
            }
        }
        for param in params {
            self.check_needed_members(param, route);
        }
    }

    /// Reports an object or a batch that no caller can send, because it both needs a pinned name and
    /// may not have it.
    fn check_needed_members(&mut self, param: &Param, route: &map::Route) {
        if param.reserved_keys.is_empty() {
            return;
        }
        let is_reserved = |member: &str| {
            let mut reserved = param.reserved_keys.iter();
            reserved.any(|name| may_pass_for_pin(name, member))
        };
        if let Some(member) = SchemaView::of(&param.schema.json).needed_member(&is_reserved) {
            let message = format!(
                "`{}` needs the pinned `{member}` in a place that no pin fills",
                param.name
            );
            self.report
                .error("invalid-pin", route.span_of(&param.name), message)
                .hint(CONFLICT_HINT);
        }
    }
}

/// Returns the fields of the query and the headers, and the outermost members of the body.
fn named_values(upstream: &Upstream) -> Vec<(&String, &Pattern)> {
    let body = upstream.body.as_ref();
    let in_body = body.into_iter().flat_map(|body| &body.fields);
    let fields = upstream
        .query
        .iter()
        .chain(&upstream.headers)
        .chain(in_body);
    let mut named: Vec<_> = fields.map(|field| (&field.name, &field.value)).collect();
    for value in whole_values(upstream) {
        if let Pattern::Object(members) = value {
            named.extend(members.iter().map(|(name, value)| (name, value)));
        }
    }
    named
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

/// Returns the values whose keys a caller may choose, and that are sent as fields of their own.
fn spread_values(upstream: &Upstream) -> impl Iterator<Item = &Pattern> {
    let body = upstream.body.as_ref();
    let form = body.filter(|body| body.encoding != Encoding::Json);
    let in_form = form.into_iter().flat_map(|form| &form.fields);
    let is_spread = |field: &&Field| field.explode && field.style != Style::DeepObject;
    let as_pairs = upstream.query.iter().chain(in_form).filter(is_spread);
    as_pairs
        .map(|field| &field.value)
        .chain(whole_values(upstream))
        .filter(|value| matches!(value, Pattern::Argument(_) | Pattern::Json(_)))
}

/// Returns the position of each argument that the value reads, and that the gateway does not fill.
fn callers_arguments(value: &Pattern, params: &[Param]) -> Vec<usize> {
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
