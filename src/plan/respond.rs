//! How a route shapes its answer.

use bytes::Bytes;

use super::{Pattern, Template};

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
}
