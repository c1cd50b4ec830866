//! Parses a route's key, such as `GET /orders/{id}`.

use std::collections::HashMap;
use std::fmt;

use super::section::Definition;
use super::yaml::Node;
use crate::diagnostic::{Report, Span, Spanned};
use crate::plan::Method;

/// The method and path of a route.
#[derive(Clone)]
pub struct RouteKey {
    pub method: Method,
    /// The path, with a leading slash and no trailing one.
    pub path: String,
    pub placeholders: Vec<String>,
    /// The path with numbers for its placeholders. Routes with the same method and pattern are
    /// duplicates.
    pub pattern: String,
    pub span: Span,
}

impl fmt::Display for RouteKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.method.name(), self.path)
    }
}

/// Returns the routes whose keys are valid. It reports the others, and any duplicates.
pub fn read_all(routes: Vec<Definition<Node>>, report: &mut Report) -> Vec<(RouteKey, Node)> {
    let mut seen = HashMap::with_capacity(routes.len());
    let read = |route: Definition<Node>| {
        let key = RouteKey::read(&route.name, report)?;
        let first = *seen
            .entry((key.method, key.pattern.clone()))
            .or_insert(key.span);
        if first != key.span {
            report
                .error(
                    "duplicate",
                    key.span,
                    format!("the route `{key}` is defined twice"),
                )
                .related(first, "first defined here")
                .hint("remove one: the names of placeholders do not tell routes apart");
            return None;
        }
        Some((key, route.body?))
    };
    routes.into_iter().filter_map(read).collect()
}

impl RouteKey {
    pub fn read(written: &Spanned<String>, report: &mut Report) -> Option<Self> {
        match Self::parse(written) {
            Ok(key) => Some(key),
            Err((message, hint)) => {
                report.error("route-key", written.span, message).hint(hint);
                None
            }
        }
    }

    /// Returns a text that is equal for two keys exactly when they name the same route.
    pub fn identity(&self) -> String {
        format!("{} {}", self.method.name(), self.pattern)
    }

    /// Returns the key without the segment that holds this placeholder.
    pub fn without(&self, placeholder: &str) -> Self {
        let marker = format!("{{{placeholder}}}");
        let kept: Vec<_> = self
            .path
            .split('/')
            .filter(|segment| !segment.contains(&marker))
            .collect();
        let written = format!("{} /{}", self.method.name(), kept.join("/"));
        Self::parse(&self.span.with_value(written)).unwrap_or_else(|_| self.clone())
    }

    /// The error is a message and a hint.
    fn parse(written: &Spanned<String>) -> Result<Self, (String, &'static str)> {
        let [method, path] = written.split_whitespace().collect::<Vec<_>>()[..] else {
            let message = format!("`{}` is not a method and a path", written.value);
            return Err((
                message,
                "a route's key reads `GET /orders/{id}`; its own keys are indented below it",
            ));
        };
        let method = Method::named(&method.to_ascii_uppercase()).ok_or_else(|| {
            (
                format!("unknown method `{method}`"),
                "write one of GET, POST, PUT, PATCH, DELETE",
            )
        })?;
        let mut key = Self {
            method,
            path: String::new(),
            placeholders: Vec::new(),
            pattern: String::new(),
            span: written.span,
        };
        for segment in path.split('/').filter(|segment| !segment.is_empty()) {
            key.push_segment(segment).map_err(|hint| {
                (
                    format!("`{segment}` cannot be part of a route's path"),
                    hint,
                )
            })?;
        }
        if key.path.is_empty() {
            key.push_segment("").map_err(|hint| (String::new(), hint))?;
        }
        Ok(key)
    }

    fn push_segment(&mut self, segment: &str) -> Result<(), &'static str> {
        if segment.contains(['?', '#']) {
            return Err("declare query arguments under `params`");
        }
        if segment.starts_with([':', '<'])
            || segment.contains(['*', '$'])
            || matches!(segment, "." | "..")
        {
            return Err("write a placeholder as `{name}`; it matches one segment");
        }
        let pattern = match segment.split(['{', '}']).collect::<Vec<_>>()[..] {
            [fixed] => fixed.to_owned(),
            [before, name, after]
                if !name.is_empty() && segment == format!("{before}{{{name}}}{after}") =>
            {
                if self.placeholders.iter().any(|earlier| earlier == name) {
                    return Err("give each placeholder its own name");
                }
                self.placeholders.push(name.to_owned());
                format!("{before}{{{}}}{after}", self.placeholders.len())
            }
            _ => return Err("a segment holds at most one `{name}`"),
        };
        self.path.extend(["/", segment]);
        self.pattern.extend(["/", &pattern]);
        Ok(())
    }
}
