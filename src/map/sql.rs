//! Reads a route's `sql` section.

use super::scalar::{FromNode, parse_choice};
use super::section::{Section, SectionKeys};
use super::variables;
use super::yaml::{Node, NodeKind};
use crate::diagnostic::{Report, Span, Spanned};

const SQL: SectionKeys = SectionKeys {
    label: "`sql`",
    known: &[
        "source",
        "query",
        "file",
        "result",
        "must_affect",
        "max_affected",
    ],
};
const QUERY: SectionKeys = SectionKeys {
    label: "an entry of `query`",
    known: &["query", "file", "must_affect", "max_affected"],
};

/// A route's `sql` section, as it is written.
pub struct Sql {
    pub span: Span,
    pub source: Option<Spanned<String>>,
    pub queries: Vec<Query>,
    pub result: Option<Spanned<ResultShape>>,
    pub max_affected: Option<Spanned<u64>>,
}

/// One statement of a route, with its checks on the number of affected rows.
pub struct Query {
    pub text: QueryText,
    /// The span of the key, if `must_affect` is true.
    pub must_affect: Option<Span>,
    pub max_affected: Option<Spanned<u64>>,
}

pub enum QueryText {
    Inline(Spanned<String>),
    File(Spanned<String>),
}

/// Whether a route returns a list of rows or a single row.
#[derive(Clone, Copy)]
pub enum ResultShape {
    Rows,
    Row,
}

impl FromNode for Sql {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &SQL, report)?;
        let source = section.get("source");
        let result = section.get("result");
        let max_affected = section.get("max_affected");
        if let Some(query) = section.node("query") {
            variables::warn_of_variables(query, section.report);
        }
        let queries = match section.node("query") {
            Some(list) if matches!(list.kind, NodeKind::List(_) | NodeKind::Map(_)) => {
                read_query_list(list, &mut section)?
            }
            _ => vec![Query {
                must_affect: must_affect(&mut section),
                text: read_query_text(&mut section)?,
                max_affected: None,
            }],
        };
        Some(Self {
            span: node.span,
            source,
            queries,
            result,
            max_affected,
        })
    }
}

fn read_query_list(list: &Node, sql: &mut Section) -> Option<Vec<Query>> {
    sql.one_of(&["query", "file"]);
    if let Some(span) = sql.key("must_affect") {
        let hint = "move it to the entry that it guards: `- { query: ..., must_affect: true }`";
        sql.report
            .error(
                "conflicting-keys",
                span,
                "`must_affect` is about one statement, not a list",
            )
            .hint(hint);
    }
    // All items are read before the first invalid one fails the list, so each is reported.
    let queries: Vec<_> = list
        .items()
        .iter()
        .map(|item| Query::read(item, sql.report))
        .collect();
    queries.into_iter().collect()
}

impl FromNode for Query {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        if !matches!(node.kind, NodeKind::Map(_)) {
            let text = QueryText::Inline(Spanned::read(node, report)?);
            return Some(Self {
                text,
                must_affect: None,
                max_affected: None,
            });
        }
        let mut section = Section::open(node, &QUERY, report)?;
        Some(Self {
            must_affect: must_affect(&mut section),
            max_affected: section.get("max_affected"),
            text: read_query_text(&mut section)?,
        })
    }
}

fn read_query_text(section: &mut Section) -> Option<QueryText> {
    match section.one_of(&["query", "file"]) {
        Some("file") => section.get("file").map(QueryText::File),
        _ => section
            .require(
                "query",
                "write the statement in `query`, or name its `file`",
            )
            .map(QueryText::Inline),
    }
}

fn must_affect(section: &mut Section) -> Option<Span> {
    if section.get::<bool>("must_affect")? {
        section.key("must_affect")
    } else {
        None
    }
}

impl FromNode for ResultShape {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        parse_choice(
            node,
            "result",
            &[("rows", Self::Rows), ("row", Self::Row)],
            report,
        )
    }
}
