//! Chooses the path at which the gateway serves an operation.
//!
//! A map that extends an imported one finds a route by its key. So a key should not pass from one
//! operation to another when the description changes.

use std::collections::{HashMap, HashSet};

use super::operation::Operation;
use crate::import::names::RESERVED_SEGMENTS;
use crate::plan::{Method, Router};

/// The paths that the description's operations have, and those that routes have taken so far.
pub struct RoutePaths {
    /// The method of each operation, and its path as `numbered` writes it.
    described: HashSet<(String, String)>,
    /// The paths that a pin makes the same for several operations. None of them gets such a path,
    /// because any of them may have had it before the others were added.
    contested: HashSet<(String, String)>,
    taken: Router,
}

impl RoutePaths {
    pub fn new(all: &[Operation], is_pinned: impl Fn(&str) -> bool) -> Self {
        let mut rivals = HashMap::<_, Vec<_>>::new();
        for operation in all {
            if let Some(path) = without_pinned(operation.path, &is_pinned) {
                let key = (operation.method.clone(), numbered(&path));
                rivals.entry(key).or_default().push(operation.path);
            }
        }
        let has_pin = |path: &&str| placeholders(path).any(&is_pinned);
        rivals.retain(|_, paths| paths.len() > 1 && paths.iter().any(has_pin));
        let key = |operation: &Operation| (operation.method.clone(), numbered(operation.path));
        Self {
            described: all.iter().map(key).collect(),
            contested: rivals.into_keys().collect(),
            taken: Router::default(),
        }
    }

    /// Returns the API's own path if a route can have it, and otherwise a path under `/-/CODE`.
    /// Neither has the placeholders that are pinned.
    pub fn claim(
        &mut self,
        method: Method,
        operation: &Operation,
        upstream_path: &str,
        code: &str,
        is_pinned: impl Fn(&str) -> bool,
    ) -> String {
        let path = upstream_path.split('?').next().unwrap_or_default();
        let is_legal = |segment: &str| {
            !segment.starts_with([':', '<'])
                && !segment.contains(['*', '$', ' '])
                && segment.matches('{').count() < 2
        };
        let mut seen = HashSet::new();
        let names: Vec<_> = placeholders(path)
            .filter(|name| !is_pinned(name) && seen.insert(*name))
            .collect();

        // A query or a fragment is how a description tells apart the operations at one path.
        if !operation.path.contains(['?', '#'])
            && let Some(own_path) = without_pinned(path, &is_pinned)
            && self.may_have(operation, &own_path)
            && names.len() == own_path.matches('{').count()
            && path.split('/').all(is_legal)
            && self.taken.insert(method, &numbered(&own_path), 0).is_ok()
        {
            return own_path;
        }
        let names: String = names.iter().map(|name| format!("/{{{name}}}")).collect();
        format!("/-/{code}{names}")
    }

    /// Whether the path is neither the gateway's own nor one that another operation has a claim to.
    fn may_have(&self, operation: &Operation, path: &str) -> bool {
        let first = path.split('/').nth(1).unwrap_or_default();
        let key = (operation.method.clone(), numbered(path));
        let belongs_to_another = key.1 != numbered(operation.path) && self.described.contains(&key);
        !RESERVED_SEGMENTS.contains(&first) && !belongs_to_another && !self.contested.contains(&key)
    }
}

/// Returns the path without its empty and its pinned segments. Returns `None` if the last one is
/// pinned, because `/accounts` is the place of the list, and not of `/accounts/{account}`.
fn without_pinned(path: &str, is_pinned: impl Fn(&str) -> bool) -> Option<String> {
    let segments = path.split('/').filter(|segment| !segment.is_empty());
    let is_shown = |segment: &&str| !placeholders(segment).any(&is_pinned);
    let ends_shown = segments.clone().next_back().as_ref().is_none_or(is_shown);
    let shown: Vec<_> = segments.filter(is_shown).collect();
    ends_shown.then(|| format!("/{}", shown.join("/")))
}

fn placeholders(path: &str) -> impl Iterator<Item = &str> {
    path.split(['{', '}']).skip(1).step_by(2)
}

/// Replaces each placeholder's name with a number, because names do not tell routes apart.
fn numbered(path: &str) -> String {
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => part.to_owned(),
        _ => format!("{{{index}}}"),
    };
    path.split(['{', '}']).enumerate().map(part).collect()
}
