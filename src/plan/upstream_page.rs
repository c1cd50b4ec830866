//! How a route finds the rows in a page of its upstream, and how it asks for the next page.

use serde_json::Value;

use super::{Pattern, Template};

/// The compiled `page` section of a route with `http`.
pub struct UpstreamPage {
    pub items: Pattern,
    pub next: Pattern,
    /// The index of the argument `cursor`.
    pub cursor_param: usize,
    /// If this is `None`, `next` is a URL.
    pub token: Option<PageToken>,
}

/// Where the request carries the value of `next`. The argument `cursor` has that value too while a
/// request is built, so that a template can send it.
pub struct PageToken {
    /// The upstream's name for it.
    pub name: String,
    /// The index of the argument whose value it replaces.
    pub param: usize,
    /// The value that the map gives this field for the first page.
    pub first: Option<Value>,
}

impl UpstreamPage {
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        self.items.templates().chain(self.next.templates())
    }
}
