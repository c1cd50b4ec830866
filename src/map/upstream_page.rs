//! Reads the `page` section of a route with `http`.

use super::scalar::FromNode;
use super::section::{Section, SectionKeys};
use super::yaml::Node;
use crate::diagnostic::{Report, Span, Spanned};

const PAGE: SectionKeys = SectionKeys {
    label: "the `page` of a route with `http`",
    known: &["items", "next", "as"],
};

/// The `page` section of a route with `http`, as it is written.
pub struct UpstreamPage {
    pub span: Span,
    pub items: Spanned<String>,
    pub next: Spanned<String>,
    pub sent_as: Option<Spanned<String>>,
}

impl FromNode for UpstreamPage {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &PAGE, report)?;
        let items = section.require("items", "name the rows, as in \"{{ result.items }}\"");
        let next = section.require("next", "name the next page, as in \"{{ result.next }}\"");
        Some(Self {
            span: node.span,
            sent_as: section.get("as"),
            items: items?,
            next: next?,
        })
    }
}
