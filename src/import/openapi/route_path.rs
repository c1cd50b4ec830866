//! Chooses the path at which the gateway serves an operation.

use crate::import::names::RESERVED_SEGMENTS;
use crate::plan::{Method, Router};

/// The paths that the imported routes have taken so far.
#[derive(Default)]
pub struct RoutePaths(Router);

impl RoutePaths {
    /// Returns the API's own path if a route can have it, and otherwise a path under `/-/CODE`.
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
            if index % 2 == 0 {
                numbered += part;
                continue;
            }
            numbered += &format!("{{{index}}}");
            if !placeholders.contains(&part) {
                placeholders.push(part);
            }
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
        let mut fallback = format!("/-/{code}");
        for name in placeholders {
            fallback += &format!("/{{{name}}}");
        }
        fallback
    }
}
