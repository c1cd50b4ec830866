//! Reads a route's `page` section.

use super::scalar::FromNode;
use super::section::{Section, SectionKeys};
use super::yaml::Node;
use crate::diagnostic::{Report, Span, Spanned};

const PAGE: SectionKeys = SectionKeys {
    label: "`page`",
    known: &["key", "sort"],
};

/// A route's `page` section, as it is written.
pub struct Page {
    pub span: Span,
    pub key: Vec<Spanned<String>>,
    pub sort: Vec<Spanned<String>>,
}

impl Page {
    /// Reads the `page` of a route. Only a route with `sql` can have one.
    pub fn of_route(route: &mut Section) -> Option<Self> {
        let span = route.key("page")?;
        if !route.has("sql") {
            route
                .report
                .error("invalid-page", span, "only a route with `sql` has pages")
                .hint("remove `page`; an upstream's own page token can be an ordinary argument");
            return None;
        }
        route.get("page")
    }
}

impl FromNode for Page {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &PAGE, report)?;
        let sort = section.get_or_default("sort");
        let hint = "name the column or columns that tell one row from another";
        Some(Self {
            span: node.span,
            key: section.require("key", hint)?,
            sort,
        })
    }
}
