//! Compiles one route of the map.

use std::sync::Arc;

use super::Compiler;
use super::earlier_steps::Earlier;
use super::routing::is_served;
use super::sql::SqlUse;
use crate::map;
use crate::plan::{Builtin, Handler, Method, Route, RouteId};

impl Compiler<'_> {
    pub(super) fn route(&mut self, id: RouteId, written: &map::Route) -> Route {
        let writes = self.writes(written);
        let (mut params, placeholders) = self.params(written);
        let mut page = None;
        let mut earlier = Earlier::default();
        let handler = written.handlers.first().and_then(|handler| match handler {
            map::Handler::Sql(sql) => {
                let usage = SqlUse {
                    writes,
                    is_result: true,
                    earlier: None,
                };
                let sql = self.sql(sql, written, &mut params, usage)?;
                page = self.page(written, &sql, &mut params, writes).map(Box::new);
                Some(Handler::Sql(Arc::new(sql)))
            }
            map::Handler::Http(http) => {
                let upstream = match &http.page {
                    Some(page) => self.paged_upstream(http, page, written, &mut params, writes)?,
                    None => self.upstream(http, written, &params, params.len())?,
                };
                self.guard_pinned_names(written, &upstream, &mut params);
                Some(Handler::Http(Box::new(upstream)))
            }
            map::Handler::Forward(section) => {
                let forward = self.forward(section, written, &params)?;
                self.check_forwarded_arguments(&forward, section, written, &params);
                Some(Handler::Forward(Box::new(forward)))
            }
            map::Handler::Steps(steps) => {
                let steps = self.steps(steps, written, &mut params, writes, &mut earlier)?;
                Some(Handler::Steps(Box::new(steps)))
            }
            map::Handler::Builtin(builtin) => Some(Handler::Builtin(*builtin)),
        });
        let undo_handler = self.undo_handler(written, &mut params, earlier.clone());
        let commits = writes && handler.is_some();
        let handler = handler.unwrap_or(Handler::RespondOnly);
        let path = if written.key.placeholders.is_empty() {
            &written.served_at
        } else {
            &written.key.path
        };
        let mut route = Route {
            id,
            key: written.key.to_string(),
            span: written.key.span,
            method: written.key.method,
            path: path.clone(),
            kind: written.kind,
            has_path: written.has_path,
            is_served: is_served(self.map, written),
            requirements: self.route_requirements(written, &params, &handler, writes),
            approval: self.approval(written),
            writes,
            limits: written.limits,
            cache: written.cache.as_deref().copied(),
            params,
            placeholders,
            handler,
            page,
            undo: None,
            respond: written
                .respond
                .as_ref()
                .and_then(|respond| self.respond(respond, commits, written.has_handler())),
            publication: None,
        };
        if !route.operation().steps().is_empty() {
            for template in route.respond_templates() {
                earlier.check_steps_in(template, self.report);
            }
        }
        if let Some(cache) = &written.cache
            && (writes || route.is_at_endpoint())
        {
            let hint = "remove it, or say `read_only: true` if the route only reads";
            self.report
                .error(
                    "invalid-value",
                    cache.span,
                    "only a reading route can be cached",
                )
                .hint(hint);
        }
        route.undo = self.undo(written, &route, undo_handler).map(Box::new);
        if route.is_at_endpoint() {
            self.check_endpoint(written);
        } else {
            route.publication = self.publication(written, &mut route);
        }
        route
    }

    /// Decides whether this is a writing route.
    fn writes(&mut self, written: &map::Route) -> bool {
        let always_reads = always_reads(written);
        match &written.read_only {
            Some(read_only) if !read_only.value && always_reads => {
                self.report
                    .error(
                        "invalid-value",
                        read_only.span,
                        format!("`{}` cannot be made a writing route", written.key),
                    )
                    .hint("a route writes when its method is POST, PUT, PATCH or DELETE");
                false
            }
            Some(read_only) => !read_only.value,
            None => !always_reads,
        }
    }

    fn check_endpoint(&mut self, written: &map::Route) {
        let publication = written
            .publication
            .iter()
            .map(|publication| publication.span);
        for span in publication.chain(written.params.iter().map(|param| param.name.span)) {
            self.report
                .error(
                    "invalid-override",
                    span,
                    "the MCP endpoint takes no arguments and is not itself a tool",
                )
                .hint("override only its access or `limits`");
        }
    }
}

/// Whether the route only reads, whatever the value of its `read_only`.
fn always_reads(route: &map::Route) -> bool {
    let is_get = route.key.method == Method::Get;
    let only_reads = |handler: &map::Handler| match handler {
        map::Handler::Sql(_) => is_get,
        map::Handler::Http(http) => is_get && http.method.is_none_or(|sent| sent == Method::Get),
        map::Handler::Forward(forward) => is_get && !forward.target.may_write(),
        map::Handler::Steps(steps) => is_get && !steps.all.iter().any(map::Step::sends_write),
        map::Handler::Builtin(builtin) => is_get || *builtin == Builtin::Endpoint,
    };
    if route.has_handler() {
        route.handlers.iter().all(only_reads)
    } else {
        is_get
    }
}
