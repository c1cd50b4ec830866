//! Compiles a `forward` section: what to ask another MCP server for, and with which arguments.

use super::Compiler;
use super::http::has_template_with;
use super::sources::SERVER;
use crate::map;
use crate::plan::{Forward, Operation, Param, Pattern, RouteType, Target, Words, names_overlap};

impl Compiler<'_> {
    pub(super) fn forward(
        &mut self,
        written: &map::Forward,
        route: &map::Route,
        params: &[Param],
    ) -> Option<Forward> {
        let source = self.source_of(written.source.as_ref(), written.span, &SERVER);
        let source_name = source.and_then(|(index, _)| self.server_name(index));
        let mut arguments: Vec<_> = match &written.arguments {
            Some(entries) => {
                let compile = |entry: &map::MapEntry| {
                    let value = self.pattern(&entry.value, &entry.key, params);
                    (entry.key.to_string(), value)
                };
                entries.iter().map(compile).collect()
            }
            None => self.own_arguments(route, params, source_name.as_deref()),
        };
        if let Target::Resource(uri) = &written.target.value {
            for name in uri.variables() {
                match arguments.iter().find(|(given, _)| given == name) {
                    None => self.unknown_parameter(name, written.target.span, params),
                    Some((_, Pattern::Argument(index))) if uri.needs(name) => {
                        self.check_placeholder_argument(name, &params[*index], written.target.span);
                    }
                    Some(_) => {}
                }
            }
            let is_in_uri = |name: &str| uri.variables().any(|variable| variable == name);
            for entry in written.arguments.iter().flatten() {
                if !is_in_uri(&entry.key) {
                    let message = format!("the resource's URI has no `{{{}}}`", entry.key);
                    self.report_invalid_param(entry.span, &message, "add it, or remove this");
                }
            }
            arguments.retain(|(name, _)| is_in_uri(name));
        }
        let values = arguments.iter().map(|(name, value)| (name, value));
        self.refuse_fields_past_pins(route, source_name.as_ref(), values, params);
        Some(Forward {
            server: source?.0,
            span: written.target.span,
            target: written.target.value.clone(),
            arguments,
            imported: written.imported.clone(),
            reviewed: written.reviewed.clone(),
            words: words(written, route, params).map(Box::new),
        })
    }

    /// Returns the route's arguments under the names that they are sent with.
    fn own_arguments(
        &mut self,
        route: &map::Route,
        params: &[Param],
        source: Option<&str>,
    ) -> Vec<(String, Pattern)> {
        let mut sent: Vec<(usize, &String)> = Vec::new();
        for (index, param) in params.iter().enumerate() {
            let declared = route.params.iter().find(|it| *it.name == param.name);
            // An earlier step may have added this, or it may be another source's secret.
            if declared.is_none() && !route.key.placeholders.contains(&param.name)
                || param.pin().is_some_and(|pin| Some(&*pin.source) != source)
            {
                continue;
            }
            let alias = declared.and_then(|it| it.body.as_ref()?.alias.as_deref());
            let name = alias.unwrap_or(&param.name);
            let clashes = |(other, other_name): &&(usize, &String)| {
                let guards = param.is_filled() || params[*other].is_filled();
                name == *other_name || guards && names_overlap(name, other_name)
            };
            if let Some((other, _)) = sent.iter().find(clashes) {
                let message = format!("the server would take this for `{}`", params[*other].name);
                let hint = "give one of them another name in `as`";
                self.report_invalid_param(route.span_of(&param.name), &message, hint);
            }
            sent.push((index, name));
        }
        let named = |(index, name): (usize, &String)| (name.clone(), Pattern::Argument(index));
        sent.into_iter().map(named).collect()
    }

    /// Warns of a placeholder or a `from` argument that the route's own `forward` leaves out.
    pub(super) fn check_forwarded_arguments(
        &mut self,
        forward: &Forward,
        written: &map::Forward,
        route: &map::Route,
        params: &[Param],
    ) {
        for (index, param) in params.iter().enumerate() {
            let restricts = param.is_filled() || route.key.placeholders.contains(&param.name);
            let mut names = [Some(&*param.name), param.attribute()]
                .into_iter()
                .flatten();
            let is_mentioned = names.any(|name| {
                let mut nodes = written.templates();
                nodes.any(|node| has_template_with(node, name))
            });
            if restricts && !forward.uses_argument(index) && !is_mentioned {
                let message = format!("nothing sends `{}` to the server", param.name);
                self.report
                    .warning("unsent-argument", route.span_of(&param.name), message)
                    .hint("use it in `forward.arguments`, or in the resource's URI");
            }
        }
    }
}

/// A step has no words, and neither has a route that changes what is sent or answered.
fn words(written: &map::Forward, route: &map::Route, params: &[Param]) -> Option<Words> {
    let section = route.publication.as_ref()?;
    let passes_through = route
        .forward()
        .is_some_and(|own| std::ptr::eq(own, written))
        && written.arguments.is_none()
        && route.respond.as_ref().is_none_or(|it| it.body.is_none());
    let description = section.description.as_ref();
    (passes_through && route.kind == RouteType::Mcp && section.kind == written.target.kind()).then(
        || Words {
            span: section.code.span,
            description: description.map_or(section.code.span.with_value(String::new()), |it| {
                it.span.with_value(it.trim().into())
            }),
            title: section.title.clone(),
            destructive: section.destructive,
            idempotent: section.idempotent,
            output_span: section
                .output
                .as_ref()
                .map_or(section.code.span, |it| it.node.span),
            param_spans: params.iter().map(|it| route.span_of(&it.name)).collect(),
        },
    )
}
