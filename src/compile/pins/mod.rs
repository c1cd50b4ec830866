//! Compiles the sources' `pins`, and checks them against the compiled routes.

mod guard;
mod rewrite;
mod schemas;

pub use rewrite::apply;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Map;

use self::rewrite::{conflict, fill};
use super::Compiler;
use crate::map::{self, PinValue, RouteMap};
use crate::plan::{ArgumentSource, Param, Pin, Route, Setting, is_pinned_name};

const CONFLICT_HINT: &str = "change the route, or give it a source of its own without this pin";

/// Returns the compiled form of each pin of the map, or `None` for a pin to an attribute.
pub fn compile(map: &RouteMap) -> Vec<Option<Arc<Pin>>> {
    let mut count = 0;
    let compile = |pin: &map::Pin| {
        let setting = match &pin.value.value {
            PinValue::Text(text) | PinValue::StandIn(text) => Setting::text(text),
            PinValue::Variable(setting) => setting.clone(),
            PinValue::Attribute(_) => return None,
        };
        count += 1;
        Some(Arc::new(Pin {
            index: count - 1,
            source: pin.source.clone(),
            name: pin.name.value.clone(),
            value: pin.value.span.with_value(setting),
            has_variable: matches!(pin.value.value, PinValue::Variable(_)),
        }))
    };
    map.pins.iter().map(compile).collect()
}

impl Compiler<'_> {
    /// Adds an argument for each of a statement's `:names` that is pinned and not declared.
    pub(super) fn declare_pinned<'n>(
        &mut self,
        names: impl Iterator<Item = &'n str>,
        route: &map::Route,
        params: &mut Vec<Param>,
    ) {
        let map = self.map;
        for name in names {
            let is_named = |pin: &&usize| is_pinned_name(&map.pins[**pin].name, name);
            if let Some(&index) = route.pins.iter().find(is_named)
                && !params.iter().any(|param| param.name == name)
            {
                let pin = &map.pins[index];
                let span = pin.name.span;
                let mut written =
                    map::Param::of_schema(map::WrittenSchema::implied(Map::new(), span));
                if let Some(problem) = conflict(route, &written, pin) {
                    self.report
                        .error("invalid-pin", route.key.span, problem)
                        .related(span, "pinned here")
                        .hint("give the route `groups: [AUTHENTICATED]` in place of `public`");
                }
                fill(&mut written, index, pin, &route.access);
                params.push(self.param(&span.with_value(name.into()), &written, route));
            }
        }
    }

    /// Reports a text that the type of its argument does not allow.
    pub(super) fn check_pinned_text(&mut self, param: &Param, route: &map::Route) {
        if let ArgumentSource::Pin(pin) = &param.source
            && !pin.has_variable
            && let Some(problem) = param.misfit(&pin.value.written_with("").into())
        {
            self.report
                .error("invalid-pin", pin.value.span, problem)
                .related(route.span_of(&param.name), "declared here")
                .hint("correct the value, or the argument's `type`");
        }
    }

    /// Reports a pin that fills nothing. It is misspelt, or the service has renamed the argument,
    /// and then callers can send what the pin was meant to fix.
    pub(super) fn check_pins_are_used(&mut self, routes: &[Route]) {
        let map = self.map;
        if map.pins.is_empty() || self.report.has_errors() {
            return;
        }
        for (index, pin) in map.pins.iter().enumerate() {
            let pairs = map.routes.iter().zip(routes);
            let own: Vec<_> = pairs
                .filter(|(written, _)| written.pins.contains(&index))
                .collect();
            let names: BTreeSet<_> = own
                .iter()
                .flat_map(|(_, route)| &route.params)
                .map(|param| param.name.as_str())
                .collect();
            let mut declared = own.iter().flat_map(|(written, _)| &written.params);
            let is_used = names.iter().any(|name| is_pinned_name(&pin.name, name))
                || declared.any(|param| param.body.iter().any(|body| body.pin == Some(index)));
            if own.is_empty() && is_odata(map, &pin.source) {
                let message = format!(
                    "a pin fills only the arguments of routes, and no `http` names `{}`",
                    pin.source
                );
                self.report
                    .error("invalid-pin", pin.name.span, message)
                    .hint("restrict the business-data tools with an object's `scope`");
            } else if !is_used && !own.is_empty() {
                let message = format!(
                    "no route of `{}` has a placeholder or parameter `{}`",
                    pin.source, *pin.name
                );
                self.report
                    .error("invalid-pin", pin.name.span, message)
                    .suggest(&pin.name, names, "correct the name, or remove the pin");
            }
        }
    }
}

/// The business-data tools may use such a source, so `unused-source` would not report its pins.
fn is_odata(map: &RouteMap, name: &str) -> bool {
    map.sources.iter().any(|source| {
        *source.name == name
            && matches!(&source.body, Some(map::Source::Service(service)) if service.is_odata)
    })
}
