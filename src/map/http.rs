//! Reads a route's `http` section.

use super::error_rule::ErrorRule;
use super::scalar::{FromNode, parse_choice};
use super::section::{Section, SectionKeys, expect_mapping};
use super::upstream_page::UpstreamPage;
use super::yaml::{MapEntry, Node};
use super::{service, variables};
use crate::diagnostic::{Report, Span, Spanned};
use crate::plan::{Method, Style};

const HTTP: SectionKeys = SectionKeys {
    label: "`http`",
    known: &[
        "source",
        "method",
        "path",
        "query",
        "headers",
        "body",
        "form",
        "multipart",
        "filenames",
        "errors",
    ],
};

/// A route's `http` section, as it is written.
pub struct Http {
    pub span: Span,
    pub source: Option<Spanned<String>>,
    pub method: Option<Method>,
    pub path: Option<Spanned<String>>,
    pub query: Option<Vec<MapEntry>>,
    pub headers: Vec<MapEntry>,
    pub body: Option<Node>,
    pub form: bool,
    /// The route's `page`, which is written beside `http`.
    pub page: Option<Box<UpstreamPage>>,
    pub multipart: bool,
    pub filenames: Vec<MapEntry>,
    pub errors: Vec<ErrorRule>,
}

impl Http {
    /// A step does not take the method of its route.
    pub fn method_of_step(&self) -> Method {
        self.method.unwrap_or(Method::Get)
    }

    /// Returns the values whose strings are templates.
    pub fn templates(&self) -> impl Iterator<Item = &Node> {
        let fields = self
            .query
            .iter()
            .flatten()
            .chain(&self.headers)
            .chain(&self.filenames);
        fields.map(|entry| &entry.value).chain(&self.body)
    }
}

impl FromNode for Http {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &HTTP, report)?;
        for key in ["query", "headers", "body", "filenames"] {
            if let Some(sent) = section.node(key) {
                variables::warn_of_variables(sent, section.report);
            }
        }
        let headers = section
            .node("headers")
            .map(|headers| service::valid_headers(headers, section.report));
        Some(Self {
            span: node.span,
            source: section.get("source"),
            method: section.get("method"),
            path: section.get("path"),
            query: section
                .node("query")
                .and_then(|query| expect_mapping(query, section.report))
                .map(<[_]>::to_vec),
            headers: headers.into_iter().flatten().cloned().collect(),
            body: section.get("body"),
            errors: section.get_or_default("errors"),
            page: None,
            form: section.get_or("form", false),
            multipart: section.get_or("multipart", false),
            filenames: section
                .node("filenames")
                .and_then(|filenames| expect_mapping(filenames, section.report))
                .map_or_else(Vec::new, <[_]>::to_vec),
        })
    }
}

impl FromNode for Method {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        parse_choice(
            node,
            "method",
            &Self::ALL.map(|method| (method.name(), method)),
            report,
        )
    }
}

impl FromNode for Style {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        parse_choice(node, "style", &Self::NAMED, report)
    }
}
