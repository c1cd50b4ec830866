//! The path at which the gateway serves an operation: the API's own wherever a route can have it.

use crate::import::names::RESERVED_SEGMENTS;
use crate::plan::{Method, Router};

#[derive(Default)]
pub struct RoutePaths(Router);

impl RoutePaths {
    pub fn claim(&mut self, method: Method, upstream_path: &str, code: &str) -> String {
        let path = upstream_path.split('?').next().unwrap_or_default();
        let segments: Vec<_> = path
            .split('/')
            .filter(|segment| !segment.is_empty())
            .collect();
        let normalized = format!("/{}", segments.join("/"));
        let mut placeholders: Vec<_> = Vec::new();
        let mut numbered = String::new();
        for (index, part) in normalized.split(['{', '}']).enumerate() {
            numbered += &if index % 2 == 0 {
                part.to_owned()
            } else {
                format!("{{{index}}}")
            };
            placeholders
                .extend(Some(part).filter(|name| index % 2 == 1 && !placeholders.contains(name)));
        }
        let is_legal = |segment: &&str| {
            !segment.starts_with([':', '<'])
                && !segment.contains(['*', '$', ' '])
                && segment.matches('{').count() < 2
        };
        let is_unreserved = segments
            .first()
            .is_none_or(|first| !RESERVED_SEGMENTS.contains(first));
        let has_unique_placeholders = placeholders.len() == normalized.matches('{').count();
        if is_unreserved
            && has_unique_placeholders
            && segments.iter().all(is_legal)
            && self.0.insert(method, &numbered, 0).is_ok()
        {
            return normalized;
        }
        placeholders
            .iter()
            .fold(format!("/-/{code}"), |path, name| {
                format!("{path}/{{{name}}}")
            })
    }
}
