//! How a route shapes its answer.

use bytes::Bytes;

use super::Template;

pub struct Respond {
    pub status: Option<u16>,
    pub content_type: Option<String>,
    /// Without one, the handler's result stands.
    pub body: Option<Body>,
}

pub enum Body {
    Template(Template),
    Json(Vec<JsonPiece>),
    File(Bytes),
}

/// A stretch of a `json` answer. The pieces in order are one JSON value.
pub enum JsonPiece {
    Literal(String),
    /// One `{{ expression }}`, which renders as JSON of its own type.
    Value(Template),
    /// Renders as text, to be written as a JSON string.
    Text(Template),
}
