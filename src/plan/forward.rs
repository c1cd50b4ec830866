//! The request that a route sends to another MCP server.

use super::{Pattern, Template, UriTemplate};
use crate::diagnostic::Span;

/// The compiled `forward` section of a route or a step.
pub struct Forward {
    /// An index into the plan's servers.
    pub server: usize,
    /// Where the map names the target.
    pub span: Span,
    pub target: Target,
    /// Each value under the name that the server knows. For a resource, they fill its URI.
    pub arguments: Vec<(String, Pattern)>,
    /// The digest of the server's definition that a reviewer has accepted.
    pub reviewed: Option<String>,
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
    /// Returns the key that names this kind of target in a map.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Tool(_) => "tool",
            Self::Prompt(_) => "prompt",
            Self::Resource(_) => "resource",
        }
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
