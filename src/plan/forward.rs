//! The request that a route sends to another MCP server.

use super::{Pattern, PublicationKind, Template, UriTemplate};
use crate::diagnostic::{Span, Spanned};

/// The compiled `forward` section of a route or a step.
pub struct Forward {
    /// An index into the plan's servers.
    pub server: usize,
    /// Where the map names the target.
    pub span: Span,
    pub target: Target,
    /// Each value under the name that the server knows. For a resource, they fill its URI.
    pub arguments: Vec<(String, Pattern)>,
    /// The digest of the server's definition that the route was imported from.
    pub imported: Option<String>,
    /// The digest of the server's definition that a reviewer has accepted.
    pub reviewed: Option<Spanned<String>>,
    /// This is set if the route publishes its target as it is, with no `arguments` or `respond`.
    pub words: Option<Box<Words>>,
}

/// What a route says of its target in the server's place, and where. `server-drift` compares it.
pub struct Words {
    /// The code in the route's `mcp` section.
    pub span: Span,
    /// This lacks what the gateway adds about approval.
    pub description: Spanned<String>,
    pub title: Option<String>,
    pub destructive: Option<bool>,
    pub idempotent: Option<bool>,
    pub output_span: Span,
    /// In the order of the route's arguments.
    pub param_spans: Vec<Span>,
}

/// What a `forward` asks its server for.
#[derive(Clone)]
pub enum Target {
    Tool(String),
    Prompt(String),
    Resource(UriTemplate),
}

impl Forward {
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let values = self.arguments.iter();
        values.flat_map(|(_, value)| value.templates())
    }
}

impl Target {
    pub fn kind(&self) -> PublicationKind {
        match self {
            Self::Tool(_) => PublicationKind::Tool,
            Self::Prompt(_) => PublicationKind::Prompt,
            Self::Resource(_) => PublicationKind::Resource,
        }
    }

    /// Returns the key that names this kind of target in a map.
    pub fn key(&self) -> &'static str {
        self.kind().name()
    }

    /// Returns the name, or the URI as it is written.
    pub fn name(&self) -> &str {
        match self {
            Self::Tool(name) | Self::Prompt(name) => name,
            Self::Resource(uri) => &uri.text,
        }
    }

    /// A tool may change anything, whatever its server says of it.
    pub fn may_write(&self) -> bool {
        matches!(self, Self::Tool(_))
    }
}
