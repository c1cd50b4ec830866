//! Merges the routes of one layer into those of the layers below it.

use std::collections::HashMap;

use super::merge::{Merger, sets};
use super::place::Place;
use super::warnings;
use crate::diagnostic::Span;
use crate::map::builtin;
use crate::map::layer::Layer;
use crate::map::ready;
use crate::map::requests;
use crate::map::route::{HANDLER_KEYS, is_complete};
use crate::map::route_key::RouteKey;
use crate::map::scalar::parse_boolean;
use crate::map::yaml::{MapEntry, Node, NodeKind};

type WrittenRoute = (RouteKey, Node);

impl Merger<'_> {
    /// Lays `layer` over the sections and routes that the layers below it have made.
    pub fn apply(
        &mut self,
        layer: Layer,
        sections: &mut Vec<MapEntry>,
        routes: &mut Vec<WrittenRoute>,
    ) {
        let (cleared_routes, cleared): (Vec<_>, Vec<_>) = layer
            .cleared
            .into_iter()
            .partition(|section| &*section.key == "routes");
        if !cleared_routes.is_empty() {
            // An override of a built-in route stays, because the route would otherwise come back
            // without its restrictions.
            routes.retain(|(key, _)| builtin::has_route(key));
            self.removed.insert(vec!["routes".into()]);
        }
        self.section(Place::Root, sections, &cleared);
        self.section(Place::Root, sections, &layer.sections);
        let sources = sections.iter().find(|section| &*section.key == "sources");
        let sources = sources.map_or(&[][..], |section| section.value.entries());
        self.routes(routes, layer.routes, sources);
    }

    fn routes(
        &mut self,
        routes: &mut Vec<WrittenRoute>,
        top: Vec<WrittenRoute>,
        sources: &[MapEntry],
    ) {
        let positions: HashMap<_, _> = routes
            .iter()
            .enumerate()
            .map(|(position, (key, _))| (key.identity(), position))
            .collect();
        let mut slots: Vec<_> = routes.drain(..).map(Some).collect();
        let mut added = Vec::new();
        for (key, node) in top {
            self.path = vec!["routes".into(), key.identity().into()];
            let is_null = node.is_written_null(key.span);
            let position = positions.get(&key.identity()).copied();
            let base = position.and_then(|position| slots[position].take());
            let route = match base {
                _ if is_null && builtin::has_route(&key) => Some(switched_off(key)),
                Some((_, removed)) if is_null => {
                    self.removed_routes.push(removed);
                    self.removed.insert(self.path.clone());
                    None
                }
                Some(base) => Some(self.overridden_route(base, (key, node), sources)),
                None if is_new_route(&node) || builtin::has_route(&key) => Some((key, node)),
                None if ready::has_key(&key) && !self.was_removed() => Some(if is_null {
                    switched_off(key)
                } else {
                    (key, node)
                }),
                None if requests::is_override(&key, &node) && !is_null && !self.was_removed() => {
                    Some((key, node))
                }
                None => {
                    let is_removal = is_null || is_switched_off(&node);
                    if !(is_removal && self.was_removed()) {
                        self.report_missing_route(&key, &node, &slots);
                    }
                    None
                }
            };
            match position {
                Some(position) => slots[position] = route,
                None => added.extend(route),
            }
        }
        self.path.clear();
        routes.extend(slots.into_iter().flatten().chain(added));
    }

    /// A `forward` that has only `reviewed` is no new handler, so it moves into the base's.
    fn apply_review(&mut self, base: &mut Node, top: &mut Node) -> Option<()> {
        let is_forward = |entry: &MapEntry| &*entry.key == "forward";
        let position = top.entries().iter().position(is_forward)?;
        let mut top_entries = top.entries().to_vec();
        let review = top_entries.remove(position);
        if !matches!(review.value.entries(), [only] if &*only.key == "reviewed") {
            return None;
        }
        let mut entries = base.entries().to_vec();
        let forward = entries.iter_mut().find(|entry| is_forward(entry))?;
        *forward = self.merged(Place::Flat, forward, &review);
        base.kind = NodeKind::Map(entries.into());
        top.kind = NodeKind::Map(top_entries.into());
        Some(())
    }

    fn overridden_route(
        &mut self,
        mut base: WrittenRoute,
        mut top: WrittenRoute,
        sources: &[MapEntry],
    ) -> WrittenRoute {
        if matches!(top.1.kind, NodeKind::Null) {
            warnings::report_empty_override(&top.0.to_string(), top.0.span, self.report);
            return base;
        }
        self.apply_review(&mut base.1, &mut top.1);
        // A handler refers to the placeholders by name, so the names of its file stay.
        let has_handler = HANDLER_KEYS.iter().any(|key| sets(&top.1, key));
        let span = top.0.span;
        if has_handler {
            warnings::of_unpinned_placeholders(&base.0, &top.0, sources, self.report);
            self.rename_placeholders(&mut base, &top.0, span);
        } else {
            self.rename_placeholders(&mut top, &base.0, span);
        }
        // New SQL or a new response says for itself which arguments it takes.
        let keeps_arguments = !has_handler
            || ["http", "forward"]
                .iter()
                .any(|key| top.1.get(key).is_some());
        if keeps_arguments && !builtin::has_route(&base.0) {
            self.check_edited_arguments(&base, &top.1);
        }
        let entry = |(key, node): &WrittenRoute| MapEntry {
            key: "".into(),
            span: key.span,
            value: node.clone(),
        };
        let MapEntry { span, value, .. } = self.merged(Place::Route, &entry(&base), &entry(&top));
        (RouteKey { span, ..base.0 }, value)
    }

    /// Gives the route's placeholders the names that they have in `key`, by their position. Their
    /// entries in `params` follow them.
    fn rename_placeholders(&mut self, route: &mut WrittenRoute, key: &RouteKey, overriding: Span) {
        let (old, node) = route;
        if old.placeholders == key.placeholders {
            return;
        }
        let mut rename = |param: &MapEntry| {
            let position = old.placeholders.iter().position(|name| *name == *param.key);
            if position.is_none() && key.placeholders.iter().any(|name| *name == *param.key) {
                let message = format!(
                    "`{}` is a placeholder in one map and another argument in the other",
                    param.key
                );
                self.report
                    .error("invalid-override", overriding, message)
                    .related(param.span, "the other argument")
                    .hint("name the placeholders as the base does");
            }
            MapEntry {
                key: position.map_or(param.key.clone(), |at| key.placeholders[at].as_str().into()),
                ..param.clone()
            }
        };
        let with_renamed_params = |entry: &MapEntry| match &entry.value.kind {
            NodeKind::Map(params) if &*entry.key == "params" => {
                let renamed = params.iter().map(&mut rename).collect();
                MapEntry::new("params", entry.span, NodeKind::Map(renamed))
            }
            _ => entry.clone(),
        };
        if let NodeKind::Map(entries) = &node.kind {
            node.kind = NodeKind::Map(entries.iter().map(with_renamed_params).collect());
        }
        *old = RouteKey {
            span: old.span,
            ..key.clone()
        };
    }

    /// Reports each edit of an argument that the base lacks, and notes each `from` that names its
    /// argument only by its key.
    fn check_edited_arguments(&mut self, (key, base): &WrittenRoute, top: &Node) {
        let declared = base.get("params").map_or(&[][..], Node::entries);
        let mut names: Vec<_> = declared.iter().map(|param| &*param.key).collect();
        names.extend(key.placeholders.iter().map(String::as_str));
        for param in top.get("params").map_or(&[][..], Node::entries) {
            let has = |keyword: &&str| sets(&param.value, keyword);
            if let Some(from) = param.value.get("from")
                && !has(&"in")
            {
                self.unlocated_from_edits.push(from.span);
            }
            let is_anchor = param.key.starts_with("x-") && !["in", "from"].iter().any(has);
            if !is_anchor && !names.contains(&&*param.key) {
                self.path.extend(["params".into(), param.key.clone()]);
                let message = format!("no base gives `{key}` the argument `{}`", param.key);
                self.check_new_schema(param, message, &names);
                self.path.truncate(2);
            }
        }
    }

    fn report_missing_route(&mut self, key: &RouteKey, node: &Node, base: &[Option<WrittenRoute>]) {
        if !self.complete || matches!(node.kind, NodeKind::Invalid) {
            return;
        }
        let known: Vec<_> = base
            .iter()
            .flatten()
            .filter(|(known, _)| known.method == key.method)
            .map(|(known, _)| known.to_string())
            .collect();
        let message = format!("no base has the route `{key}`, so this overrides nothing");
        let hint = "correct the key or remove this; a new route needs its own access and handler";
        self.report
            .error("invalid-override", key.span, message)
            .suggest(&key.to_string(), known.iter().map(String::as_str), hint);
    }
}

/// A route that removes a key was written as an override, even if it could stand alone.
fn is_new_route(route: &Node) -> bool {
    is_complete(route) && !route.entries().iter().any(MapEntry::is_written_null)
}

pub fn is_switched_off(route: &Node) -> bool {
    let enabled = route.get("enabled").and_then(Node::text);
    enabled.and_then(parse_boolean) == Some(false)
}

/// Returns the override that removes a built-in route.
fn switched_off(key: RouteKey) -> WrittenRoute {
    let enabled = MapEntry::new("enabled", key.span, NodeKind::Bool(false, "false".into()));
    let node = Node {
        span: key.span,
        kind: NodeKind::Map([enabled].into()),
    };
    (key, node)
}
