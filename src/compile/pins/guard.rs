//! Keeps callers from sending a pinned name in another part of a request. A service may prefer such
//! a field to the pinned one.

use super::CONFLICT_HINT;
use crate::compile::Compiler;
use crate::compile::sent_fields::{callers_arguments, named_values, spread_values};
use crate::diagnostic::Spanned;
use crate::map::{self, RouteMap};
use crate::plan::{Param, Pattern, SchemaView, Upstream, may_pass_for_pin};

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
        let source = self.service_name(upstream.service);
        let fields = named_values(upstream).into_iter();
        let fields = fields.map(|(_, field, value)| (field, value));
        self.refuse_fields_past_pins(route, source.as_ref(), fields, params);

        let pins = pinned_names(self.map, route, source.as_ref());
        let written = route.params.iter().flat_map(|param| &param.body);
        let aliases = written.filter_map(|param| param.pin.and(param.alias.as_ref()));
        let names: Vec<_> = pins.chain(aliases).map(|name| name.value.clone()).collect();
        for (_, value) in spread_values(upstream) {
            for index in callers_arguments(value, params) {
                params[index].reserved_keys.extend_from_slice(&names);
            }
        }
        for param in params {
            self.check_needed_members(param, route);
        }
    }

    /// Reports each of a request's fields that a caller fills under a name that `source` pins.
    pub(in crate::compile) fn refuse_fields_past_pins<'f>(
        &mut self,
        route: &map::Route,
        source: Option<&String>,
        fields: impl Iterator<Item = (&'f String, &'f Pattern)>,
        params: &[Param],
    ) {
        let pins = pinned_names(self.map, route, source);
        // A pin that cannot fill its argument is already reported.
        let is_pinned = |index: usize| {
            let mut declared = route
                .params
                .iter()
                .filter(|param| *param.name == params[index].name);
            declared.any(|param| param.body.as_ref().is_some_and(|body| body.pin.is_some()))
        };
        for (field, value) in fields {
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

fn pinned_names<'m>(
    map: &'m RouteMap,
    route: &'m map::Route,
    source: Option<&'m String>,
) -> impl Iterator<Item = &'m Spanned<String>> + Clone {
    let pins = route.pins.iter().map(|pin| &map.pins[*pin]);
    pins.filter(move |pin| Some(&pin.source) == source)
        .map(|pin| &pin.name)
}
