//! Compiles `mcp.complete`, which names the routes that suggest values for an argument.

use super::published_section;
use crate::compile::Compiler;
use crate::map;
use crate::plan::{Completion, Publication, Route, RouteId};

impl Compiler<'_> {
    pub(super) fn completions(
        &mut self,
        section: &map::Publication,
        route: &Route,
    ) -> Vec<Completion> {
        let mut completions = Vec::new();
        for definition in &section.completions {
            let argument = &definition.name;
            if !route
                .sent_params()
                .any(|param| param.name == argument.value)
            {
                self.unknown_parameter(argument, argument.span, route.sent_params());
            }
            if let Some(written) = &definition.body
                && let Some(route) = self.suggesting_route(written)
            {
                completions.push(Completion {
                    argument: argument.value.clone(),
                    route,
                    field: written.field.clone(),
                    typed_text_argument: written.argument.as_deref().cloned(),
                });
            }
        }
        completions
    }

    pub(super) fn check_completed_variables(
        &mut self,
        section: &map::Publication,
        publication: &Publication,
    ) {
        let Some(uri) = &publication.uri else { return };
        for definition in &section.completions {
            let name = &definition.name;
            if !uri.in_path.contains(name) && !uri.in_query.contains(name) {
                self.report_invalid_param(
                    name.span,
                    "a client completes only the variables of the URI",
                    "add it to the URI, or remove this",
                );
            }
        }
    }

    /// Checks the routes that completions refer to. This runs after all routes are compiled,
    /// because a route may refer to a later one.
    pub(in crate::compile) fn check_completions(&mut self, routes: &[Route]) {
        let definitions = self
            .map
            .routes
            .iter()
            .filter_map(published_section)
            .flat_map(|section| &section.completions);
        for written in definitions.filter_map(|definition| definition.body.as_ref()) {
            let Some(route) = routes
                .iter()
                .find(|route| route.has_path && route.key == *written.route)
            else {
                continue;
            };
            if route.writes
                || route.is_infrastructure()
                || !route.questions().is_empty()
                || self.may_wait(&self.map.routes[route.id])
            {
                self.report
                    .error(
                        "invalid-value",
                        written.route.span,
                        "this route cannot be called at each keystroke",
                    )
                    .hint("name a route of the map that only reads, and has no `confirm` or `approve`");
            }
            if let Some(name) = &written.argument
                && !route.sent_params().any(|param| param.name == name.value)
            {
                self.unknown_parameter(name, name.span, route.sent_params());
            }
        }
    }

    fn suggesting_route(&mut self, written: &map::Completion) -> Option<RouteId> {
        let key = &written.route;
        let keys = self
            .map
            .routes
            .iter()
            .map(|route| route.has_path.then(|| route.key.to_string()));
        let id = keys.clone().position(|known| known.as_ref() == Some(key));
        if id.is_none() {
            let keys: Vec<_> = keys.flatten().collect();
            let unknown = self.report.error(
                "unknown-route",
                key.span,
                format!("the map has no route `{}`", key.value),
            );
            unknown.suggest(
                key,
                keys.iter().map(String::as_str),
                "write its key, such as `GET /customers`",
            );
        }
        id
    }
}
