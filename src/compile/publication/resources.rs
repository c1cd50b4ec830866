//! Compiles `mcp.uri`, which is a resource's URI or an RFC 6570 template of URIs.

use super::published_section;
use crate::compile::Compiler;
use crate::diagnostic::Spanned;
use crate::plan::{Method, Route, Router, Uri};

const URI_HINT: &str =
    "write it as `shop://orders/{id}`; it may end with `{+rest}`, and then with `{?a,b}`";

impl Compiler<'_> {
    pub(super) fn uri(&mut self, written: &Spanned<String>, route: &Route) -> Option<Uri> {
        let Some(uri) = parse(written) else {
            self.report
                .error(
                    "invalid-value",
                    written.span,
                    "this is no URI or template that can be matched",
                )
                .hint(URI_HINT);
            return None;
        };
        let variables = || uri.in_path.iter().chain(&uri.in_query);
        let unknown: Vec<_> = variables()
            .filter(|name| !route.sent_params().any(|param| param.name == **name))
            .collect();
        if !unknown.is_empty() {
            for name in unknown {
                self.unknown_parameter(name, written.span, route.sent_params());
            }
            return Some(uri);
        }
        for param in route.sent_params() {
            let (problem, hint) = match variables().filter(|name| **name == param.name).count() {
                0 if param.is_needed() => (
                    "is required, and the URI does not give it",
                    "add it to the URI, or give it a default",
                ),
                1 if param.secret => (
                    "is secret, and clients show and store a URI",
                    "publish the route as a tool",
                ),
                2.. => ("stands twice in the URI", "keep one"),
                _ => continue,
            };
            self.report_invalid_param(written.span, &format!("`{}` {problem}", param.name), hint);
        }
        Some(uri)
    }

    /// Builds the router that matches a URI to a resource, and reports URIs that conflict.
    pub(in crate::compile) fn resources(&mut self, routes: &[Route]) -> Router {
        let mut router = Router::default();
        for (written, route) in self.map.routes.iter().zip(routes) {
            let written_uri = published_section(written).and_then(|section| section.uri.as_ref());
            let uri = route
                .publication
                .as_ref()
                .and_then(|publication| publication.uri.as_ref());
            let (Some(uri), Some(written_uri)) = (uri, written_uri) else {
                continue;
            };
            let pattern = uri
                .text
                .split("{?")
                .next()
                .unwrap_or_default()
                .replace("{+", "{*");
            match router.insert(Method::Get, &pattern, route.id) {
                Ok(()) => {}
                Err(matchit::InsertError::Conflict { .. }) => {
                    let message = "this would answer the same URIs as another resource";
                    self.report
                        .error("route-conflict", written_uri.span, message)
                        .hint("give one of them another URI");
                }
                Err(_) => {
                    let message =
                        "two variables stand in one segment, or something follows `{+rest}`";
                    self.report
                        .error("invalid-value", written_uri.span, message)
                        .hint(URI_HINT);
                }
            }
        }
        router
    }
}

fn parse(text: &str) -> Option<Uri> {
    let (path, query) = match text.split_once("{?") {
        Some((path, query)) => (
            path,
            query
                .strip_suffix('}')?
                .split(',')
                .map(str::to_owned)
                .collect(),
        ),
        None => (text, Vec::new()),
    };
    let mut pieces = path.split('{');
    let start = pieces.next()?;
    let mut in_path = Vec::new();
    let mut fixed = start.to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}')?;
        in_path.push(name.strip_prefix('+').unwrap_or(name).to_owned());
        fixed += rest;
    }
    let is_name = |name: &String| {
        name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
            && !name.contains([',', '*', ':', '{', '}'])
    };
    let scheme = start.split_once(':')?.0;
    let is_scheme = scheme.starts_with(|c: char| c.is_ascii_lowercase())
        && scheme
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "+.-".contains(c));
    let is_plain = !fixed.contains(|c: char| c.is_whitespace() || "?#}".contains(c));
    (is_scheme && is_plain && in_path.iter().chain(&query).all(is_name)).then(|| Uri {
        text: text.into(),
        in_path,
        in_query: query,
    })
}
