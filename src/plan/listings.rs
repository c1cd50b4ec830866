//! The lists that a caller is shown, and the toolsets that shorten them.

use std::collections::BTreeSet;

use bytes::Bytes;

use super::{Digest, Plan, Publication, PublicationKind, Route, RouteId, digest};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum List {
    Tools,
    Resources,
    ResourceTemplates,
    Prompts,
}

pub struct Listings {
    /// Each list as a JSON array, with its digest.
    lists: [(Bytes, Digest); 4],
    pub has_writing_tool: bool,
}

/// A part of the catalogue that a client may choose. It gives no right.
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
    /// Of the published routes that `is_shown` accepts.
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
            let members = shown
                .iter()
                .filter(|(_, publication)| publication.list() == list);
            let json = format!(
                "[{}]",
                members
                    .map(|(_, member)| &*member.descriptor)
                    .collect::<Vec<_>>()
                    .join(",")
            );
            let digest = digest(&json);
            (json.into(), digest)
        });
        Listings {
            lists,
            has_writing_tool: shown.iter().any(|(route, _)| route.writes),
        }
    }

    /// With no toolset chosen, every route is.
    pub fn is_in_toolset(&self, route: &Route, toolset: Option<usize>) -> bool {
        toolset.is_none_or(|index| self.toolsets[index].members.contains(&route.id))
    }
}
