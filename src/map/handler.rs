//! A route's `sql` and `respond` sections.

use super::scalar::{FromNode, choice, parsed};
use super::section::{Keys, Section};
use super::yaml::{Kind, Node};
use crate::diagnostic::{Report, Span, Spanned};

const SQL: Keys =
    Keys { of: "`sql`", known: &["source", "query", "file", "result", "must_affect", "max_affected"], reserved: &[] };
const QUERY: Keys =
    Keys { of: "an entry of `query`", known: &["query", "file", "must_affect", "max_affected"], reserved: &[] };
const RESPOND: Keys =
    Keys { of: "`respond`", known: &["template", "text", "json", "file", "status", "content_type"], reserved: &[] };

pub struct Sql {
    pub span: Span,
    pub source: Option<Spanned<String>>,
    pub queries: Vec<Query>,
    pub result: Option<Spanned<ResultShape>>,
    pub max_affected: Option<Spanned<u64>>,
}

pub struct Query {
    pub text: QueryText,
    pub must_affect: Option<Span>,
    pub max_affected: Option<Spanned<u64>>,
}

pub enum QueryText {
    Inline(Spanned<String>),
    File(Spanned<String>),
}

#[derive(Clone, Copy)]
pub enum ResultShape {
    Rows,
    Row,
}

impl FromNode for Sql {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &SQL, report)?;
        let (source, result) = (section.get("source"), section.get("result"));
        let max_affected = section.get("max_affected");
        let queries = match section.node("query") {
            Some(list) if matches!(list.kind, Kind::List(_) | Kind::Map(_)) => listed_queries(list, &mut section)?,
            _ => vec![Query { must_affect: must_affect(&mut section), text: text(&mut section)?, max_affected: None }],
        };
        Some(Self { span: node.span, source, queries, result, max_affected })
    }
}

fn listed_queries(list: &Node, sql: &mut Section) -> Option<Vec<Query>> {
    sql.one_of(&["query", "file"]);
    if let Some(span) = sql.key("must_affect") {
        let hint = "move it to the entry that it guards: `- { query: ..., must_affect: true }`";
        sql.report.error("conflicting-keys", span, "`must_affect` is about one statement, not a list").hint(hint);
    }
    let queries: Vec<_> = list.items().iter().map(|item| Query::read(item, sql.report)).collect();
    queries.into_iter().collect()
}

impl FromNode for Query {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        if !matches!(node.kind, Kind::Map(_)) {
            let text = QueryText::Inline(Spanned::read(node, report)?);
            return Some(Self { text, must_affect: None, max_affected: None });
        }
        let mut section = Section::open(node, &QUERY, report)?;
        Some(Self {
            must_affect: must_affect(&mut section),
            max_affected: section.get("max_affected"),
            text: text(&mut section)?,
        })
    }
}

fn text(section: &mut Section) -> Option<QueryText> {
    match section.one_of(&["query", "file"]) {
        Some("file") => section.get("file").map(QueryText::File),
        _ => section.require("query", "write the statement in `query`, or name its `file`").map(QueryText::Inline),
    }
}

fn must_affect(section: &mut Section) -> Option<Span> {
    section.get::<bool>("must_affect")?.then(|| section.key("must_affect"))?
}

impl FromNode for ResultShape {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        choice(node, "result", &[("rows", Self::Rows), ("row", Self::Row)], report)
    }
}

pub struct Respond {
    pub span: Span,
    pub status: Option<Spanned<u16>>,
    pub content_type: Option<String>,
    pub body: Option<Body>,
    pub says_nothing: bool,
}

pub enum Body {
    Template(Spanned<String>),
    Text(Spanned<String>),
    Json(Node),
    File(Spanned<String>),
}

impl FromNode for Respond {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &RESPOND, report)?;
        let body = match section.one_of(&["template", "text", "json", "file"]) {
            Some("template") => section.get("template").map(Body::Template),
            Some("text") => section.get("text").map(Body::Text),
            Some("json") => section.get("json").map(Body::Json),
            _ => section.get("file").map(Body::File),
        };
        Some(Self {
            span: node.span,
            status: section.node("status").and_then(|node| status(node, section.report)),
            content_type: section.node("content_type").and_then(|node| content_type(node, section.report)),
            body,
            says_nothing: node
                .entries()
                .iter()
                .all(|entry| &*entry.key == "content_type" || entry.key.starts_with("x-")),
        })
    }
}

fn status(node: &Node, report: &mut Report) -> Option<Spanned<u16>> {
    parsed(node, "an HTTP status from 200 to 599", "write the number alone, such as `201`", report, |text| {
        Some(node.span.holding(text.parse().ok().filter(|status| (200..600).contains(status))?))
    })
}

fn content_type(node: &Node, report: &mut Report) -> Option<String> {
    parsed(node, "a media type", "write it as `text/csv; charset=utf-8`", report, |text| {
        let is_header_text = text.chars().all(|c| c == ' ' || c.is_ascii_graphic());
        (is_header_text && text.parse::<mime_guess::Mime>().is_ok()).then(|| text.to_owned())
    })
}
