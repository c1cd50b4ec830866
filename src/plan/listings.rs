//! The MCP lists that a caller is shown, and the toolsets that shorten them.

use std::collections::BTreeSet;

use bytes::Bytes;

use super::{Digest, Plan, Publication, PublicationKind, Route, RouteId, digest};

/// One of the lists that an MCP client can request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum List {
    Tools,
    Resources,
    ResourceTemplates,
    Prompts,
}

/// All the MCP lists for one caller, ready to send.
pub struct Listings {
    /// Each list as a JSON array, with its digest.
    lists: [(Bytes, Digest); 4],
    pub has_writing_tool: bool,
}

/// A named subset of the publications that a client may choose. A toolset gives no rights.
pub struct Toolset {
    pub name: String,
    pub members: BTreeSet<RouteId>,
}

impl Listings {
    pub fn list(&self, list: List) -> Bytes {
        self.lists[list as usize].0.clone()
    }

    pub fn digest(&self, list: List) -> Digest {
        self.lists[list as usize].1
    }
}

impl Publication {
    fn list(&self) -> List {
        match (self.kind, &self.uri) {
            (PublicationKind::Tool, _) => List::Tools,
            (PublicationKind::Prompt, _) => List::Prompts,
            (PublicationKind::Resource, Some(uri)) if uri.is_template() => List::ResourceTemplates,
            (PublicationKind::Resource, _) => List::Resources,
        }
    }
}

impl Plan {
    /// Builds the lists of the published routes that `is_shown` accepts.
    pub fn listings(&self, is_shown: impl Fn(&Route) -> bool) -> Listings {
        let shown: Vec<_> = self
            .publications()
            .filter(|(route, _)| is_shown(route))
            .collect();
        let lists = [
            List::Tools,
            List::Resources,
            List::ResourceTemplates,
            List::Prompts,
        ]
        .map(|list| {
            let descriptors: Vec<_> = shown
                .iter()
                .filter(|(_, publication)| publication.list() == list)
                .map(|(_, publication)| publication.descriptor.as_str())
                .collect();
            let json = format!("[{}]", descriptors.join(","));
            let digest = digest(&json);
            (json.into(), digest)
        });
        Listings {
            lists,
            has_writing_tool: shown.iter().any(|(route, _)| route.writes),
        }
    }

    /// Whether the route is in the chosen toolset. If no toolset is chosen, this is always true.
    pub fn is_in_toolset(&self, route: &Route, toolset: Option<usize>) -> bool {
        toolset.is_none_or(|index| self.toolsets[index].members.contains(&route.id))
    }
}
