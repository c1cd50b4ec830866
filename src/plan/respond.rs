//! The compiled `respond` section, which shapes a route's response.

use bytes::Bytes;

use super::{Pattern, Template};

/// The status, content type and body that a route responds with.
pub struct Respond {
    pub status: Option<u16>,
    pub content_type: Option<String>,
    /// If this is `None`, the body is the handler's result.
    pub body: Option<Body>,
}

/// How the body of a response is produced.
pub enum Body {
    Template(Template),
    Json(Pattern),
    File(Bytes),
    /// MCP content blocks. The key is `content`, or `messages` if each block has a role.
    Items {
        key: &'static str,
        items: Vec<Item>,
    },
}

/// One MCP content block of a response.
pub struct Item {
    pub role: Option<&'static str>,
    pub source: ItemSource,
    /// If this is `None`, the item has the content type of the handler's result.
    pub content_type: Option<Template>,
    /// An item with a URI is an embedded resource.
    pub uri: Option<Template>,
}

/// Where the content of an item comes from.
pub enum ItemSource {
    Body(Body),
    /// A template that renders as Base64, which is how rows and JSON responses carry bytes.
    Base64(Template),
    /// The handler's result.
    Result,
}

impl Body {
    pub fn templates(&self) -> Vec<&Template> {
        match self {
            Self::Template(template) => vec![template],
            Self::Json(pattern) => pattern.templates().collect(),
            Self::File(_) => Vec::new(),
            Self::Items { items, .. } => items.iter().flat_map(Item::templates).collect(),
        }
    }
}

impl Item {
    fn templates(&self) -> impl Iterator<Item = &Template> {
        let source_templates = match &self.source {
            ItemSource::Body(body) => body.templates(),
            ItemSource::Base64(template) => vec![template],
            ItemSource::Result => Vec::new(),
        };
        source_templates
            .into_iter()
            .chain(&self.content_type)
            .chain(&self.uri)
    }
}
