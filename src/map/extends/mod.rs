//! Follows `extends`, and merges the maps that it leads to into one document.
//!
//! The merge works on YAML nodes, before any value is read. Each node keeps its position, so a
//! diagnostic points into the file that holds its cause, and a path is relative to that file.

mod chain;
mod merge;
mod place;
mod routes;
mod warnings;

use std::collections::HashMap;
use std::path::Path;

use self::merge::Merger;
use super::files::Inputs;
use super::route_key::RouteKey;
use super::templates::MapFiles;
use super::yaml::{Node, NodeKind};
use crate::diagnostic::{Report, Span};

/// A map as one YAML document, without the built-in routes.
#[derive(Clone)]
pub struct Document {
    /// A mapping of every section but `routes`.
    pub sections: Node,
    pub routes: Vec<(RouteKey, Node)>,
    /// The routes of a base that an override removes with `null`.
    removed_routes: Vec<Node>,
    /// False if an included file could not be read.
    pub complete: bool,
    pub files: MapFiles,
    /// Each `from` that an override gives without `in`. A new import can give its argument's key to
    /// another argument.
    pub unlocated_from_edits: Vec<Span>,
}

impl Document {
    /// Returns the routes that are switched off or removed.
    pub(super) fn dropped_routes(&self) -> impl Iterator<Item = &Node> {
        let all = self.routes.iter().map(|(_, route)| route);
        all.filter(|route| routes::is_switched_off(route))
            .chain(&self.removed_routes)
    }

    /// Returns `None` if the root file or one of its bases cannot be read as a mapping.
    pub fn load(path: &Path, inputs: &mut Inputs, report: &mut Report) -> Option<Self> {
        let (layers, span) = chain::read(path, inputs, report)?;
        let mut owners = HashMap::new();
        for layer in &layers {
            owners.extend(layer.files.iter().map(|file| (*file, layer.files[0])));
        }
        for base in layers.iter().rev().skip(1).flat_map(|layer| &layer.files) {
            report.mark_as_base(*base);
        }
        let complete = layers.iter().all(|layer| layer.complete);
        let mut layers = layers.into_iter();
        let lowest = layers.next()?;
        let mut sections = lowest.sections;
        let mut routes = lowest.routes;
        let mut merger = Merger::new(complete, report);
        for layer in layers {
            merger.apply(layer, &mut sections, &mut routes);
        }
        Some(Self {
            sections: Node {
                span,
                kind: NodeKind::Map(sections.into()),
            },
            routes,
            removed_routes: merger.removed_routes,
            complete,
            files: MapFiles { owners },
            unlocated_from_edits: merger.unlocated_from_edits,
        })
    }
}
