//! How a route shapes its answer.

use bytes::Bytes;

use super::{Pattern, Route, Template};

pub struct Respond {
    pub status: Option<u16>,
    pub content_type: Option<String>,
    /// Without one, the handler's result stands.
    pub body: Option<Body>,
}

pub enum Body {
    Template(Template),
    Json(Pattern),
    File(Bytes),
    /// MCP content blocks, under `content` or, each with its role, under `messages`.
    Items {
        key: &'static str,
        items: Vec<Item>,
    },
}

pub struct Item {
    pub role: Option<&'static str>,
    pub source: ItemSource,
    /// Without one, it has that of the handler's result.
    pub content_type: Option<Template>,
    /// Makes it an embedded resource.
    pub uri: Option<Template>,
}

pub enum ItemSource {
    Body(Body),
    /// Renders as Base64, which is how rows and JSON answers carry bytes.
    Base64(Template),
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
        let of_source = match &self.source {
            ItemSource::Body(body) => body.templates(),
            ItemSource::Base64(template) => vec![template],
            ItemSource::Result => Vec::new(),
        };
        of_source
            .into_iter()
            .chain(&self.content_type)
            .chain(&self.uri)
    }
}

impl Route {
    /// Whether its answer's body is the handler's result.
    pub fn result_stands(&self) -> bool {
        self.respond
            .as_ref()
            .is_none_or(|respond| respond.body.is_none())
    }

    /// Whether its answer is already a list of content blocks or messages.
    pub fn answers_with_items(&self) -> bool {
        matches!(
            self.respond,
            Some(Respond {
                body: Some(Body::Items { .. }),
                ..
            })
        )
    }
}
