//! One written route into one served route.

use std::sync::Arc;

use super::Compiler;
use super::routing::is_served;
use crate::map;
use crate::plan::{Builtin, Handler, Method, Route, RouteId};

impl Compiler<'_> {
    pub(super) fn route(&mut self, id: RouteId, written: &map::Route) -> Route {
        let writes = self.writes(written);
        let (mut params, placeholders) = self.params(written);
        let handler = match (&written.sql, &written.http) {
            (Some(sql), _) => self
                .sql(sql, &mut params, writes)
                .map(|sql| Handler::Sql(Arc::new(sql))),
            (None, Some(http)) => self
                .upstream(http, written, &params)
                .map(|http| Handler::Http(Box::new(http))),
            (None, None) => written.builtin.map(Handler::Builtin),
        };
        let commits = writes && handler.is_some();
        let handler = handler.unwrap_or(Handler::Nothing);
        let mut route = Route {
            id,
            key: written.key.to_string(),
            span: written.key.span,
            method: written.key.method,
            path: if written.key.placeholders.is_empty() {
                &written.served_at
            } else {
                &written.key.path
            }
            .clone(),
            kind: written.kind,
            has_path: written.has_path,
            is_served: is_served(self.map, written),
            requirements: self.route_requirements(written, &params, &handler, writes),
            writes,
            limits: written.limits,
            cache: written.cache.as_deref().copied(),
            params,
            placeholders,
            handler,
            respond: written
                .respond
                .as_ref()
                .and_then(|respond| self.respond(respond, commits, written.has_result())),
            publication: None,
        };
        if let Some(cache) = written
            .cache
            .as_ref()
            .filter(|_| writes || route.is_at_endpoint())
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
        if route.is_at_endpoint() {
            self.check_endpoint(written);
        } else {
            route.publication = self.publication(written, &mut route);
        }
        route
    }

    fn writes(&mut self, written: &map::Route) -> bool {
        let sent_as = written
            .http
            .as_ref()
            .and_then(|http| http.method)
            .unwrap_or(written.key.method);
        let always_reads = [written.key.method, sent_as] == [Method::Get; 2]
            || written.builtin == Some(Builtin::Endpoint);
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
