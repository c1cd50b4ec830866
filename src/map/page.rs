//! Reads the `page` section of a route with `sql`.

use super::scalar::FromNode;
use super::section::{Section, SectionKeys};
use super::yaml::Node;
use crate::diagnostic::{Report, Span, Spanned};

const PAGE: SectionKeys = SectionKeys {
    label: "the `page` of a route with `sql`",
    known: &["key", "sort"],
};

/// The `page` section of a route with `sql`, as it is written.
pub struct Page {
    pub span: Span,
    pub key: Vec<Spanned<String>>,
    pub sort: Vec<Spanned<String>>,
}

impl Page {
    /// Returns `None` for a route with `http`, whose `page` has other keys.
    pub fn of_route(route: &mut Section) -> Option<Self> {
        let span = route.key("page").filter(|_| !route.has("http"))?;
        if !route.has("sql") {
            let message = "only a route with `sql` or `http` has pages";
            route
                .report
                .error("invalid-page", span, message)
                .hint("remove `page`");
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
