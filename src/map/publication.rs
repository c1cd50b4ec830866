//! Reads a route's `mcp` section, which publishes it as a tool, resource or prompt.

use super::scalar::{FromNode, parse_boolean, parse_choice};
use super::schema::WrittenSchema;
use super::section::{Definition, Section, SectionKeys};
use super::yaml::{Node, NodeKind};
use crate::diagnostic::{Report, Span, Spanned};
use crate::plan::PublicationKind;

const PUBLICATION: SectionKeys = SectionKeys {
    label: "a route's `mcp` section",
    known: &[
        "code",
        "description",
        "title",
        "destructive",
        "idempotent",
        "output",
        "kind",
        "uri",
        "confirm",
        "complete",
    ],
};
const QUESTION: SectionKeys = SectionKeys {
    label: "a question",
    known: &["message", "ask", "key"],
};
const COMPLETION: SectionKeys = SectionKeys {
    label: "a completion",
    known: &["route", "field", "argument"],
};
const QUESTION_HINT: &str =
    "write what to ask, such as `confirm: Cancel order {{ args.id }}?`, or remove the key";

/// The keys that only some kinds of publication allow.
const KIND_SPECIFIC_KEYS: [(&str, &[PublicationKind]); 5] = [
    ("destructive", &[PublicationKind::Tool]),
    ("idempotent", &[PublicationKind::Tool]),
    ("output", &[PublicationKind::Tool]),
    ("uri", &[PublicationKind::Resource]),
    (
        "complete",
        &[PublicationKind::Resource, PublicationKind::Prompt],
    ),
];

/// A route's `mcp` section, as it is written.
pub struct Publication {
    pub span: Span,
    pub kind: PublicationKind,
    pub code: Spanned<String>,
    pub description: Option<Spanned<String>>,
    pub title: Option<String>,
    pub destructive: Option<bool>,
    pub idempotent: Option<bool>,
    pub output: Option<WrittenSchema>,
    pub uri: Option<Spanned<String>>,
    pub questions: Vec<Question>,
    pub completions: Vec<Definition<Completion>>,
}

/// One confirmation question of `confirm`.
pub struct Question {
    pub message: Spanned<String>,
    pub asks: Vec<Spanned<String>>,
    pub key: Option<Spanned<String>>,
}

/// Where the suggestions for one argument come from.
pub struct Completion {
    /// The key of the route that gives the suggestions, such as `GET /customers`.
    pub route: Spanned<String>,
    pub field: Option<String>,
    pub argument: Option<Spanned<String>>,
}

impl FromNode for Publication {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &PUBLICATION, report)?;
        let kind = if section.has("kind") {
            section.get("kind")
        } else {
            Some(PublicationKind::Tool)
        };
        if let Some(kind) = kind {
            check_keys(kind, &mut section);
        }
        let code = section.require("code", "name the tool: `code: find_orders`");
        let description = section.require(
            "description",
            "say in a sentence what the tool does; agents choose by it",
        );
        let title = section.get("title");
        let output = section.get("output");
        let uri = section.get("uri");
        let destructive = section.get("destructive");
        let idempotent = section.get("idempotent");
        let questions = read_questions(&mut section);
        let completions = section.definitions("complete");
        Some(Self {
            span: node.span,
            kind: kind?,
            code: code?,
            description,
            title,
            destructive,
            idempotent,
            output,
            uri,
            questions,
            completions,
        })
    }
}

fn check_keys(kind: PublicationKind, section: &mut Section) {
    for (key, kinds) in KIND_SPECIFIC_KEYS {
        if !kinds.contains(&kind)
            && let Some(span) = section.key(key)
        {
            let hint = format!("remove it, or write `kind: {}`", kinds[0].name());
            section
                .report
                .error(
                    "conflicting-keys",
                    span,
                    format!("a {} has no `{key}`", kind.name()),
                )
                .hint(hint);
        }
    }
    if kind == PublicationKind::Resource {
        section.require::<Node>("uri", "give its address, such as `uri: shop://terms`");
    }
}

fn read_questions(section: &mut Section) -> Vec<Question> {
    // A `confirm` that is left empty by mistake would guard nothing.
    if let Some(empty) = section.key("confirm")
        && let Some(node) = section.node("confirm")
        && node.items().is_empty()
    {
        section
            .report
            .error("invalid-value", empty, "`confirm` has no question")
            .hint(QUESTION_HINT);
    }
    section.get_or_default("confirm")
}

impl FromNode for PublicationKind {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        parse_choice(node, "kind", &Self::NAMED, report)
    }
}

impl FromNode for Question {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let question = if matches!(node.kind, NodeKind::Map(_)) {
            let mut section = Section::open(node, &QUESTION, report)?;
            let asks = section.get_or_default("ask");
            let key = section.get("key");
            Self {
                message: section.require("message", "write what the person reads")?,
                asks,
                key,
            }
        } else {
            Self {
                message: Spanned::read(node, report)?,
                asks: Vec::new(),
                key: None,
            }
        };
        let message = &question.message;
        if message.trim().is_empty() || parse_boolean(message).is_some() {
            report
                .error(
                    "invalid-value",
                    message.span,
                    "this is no question for a person to read",
                )
                .hint(QUESTION_HINT);
        }
        Some(question)
    }
}

impl FromNode for Completion {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &COMPLETION, report)?;
        let field = section.get("field");
        let argument = section.get("argument");
        Some(Self {
            route: section.require("route", "name a reading route: `route: GET /customers`")?,
            field,
            argument,
        })
    }
}
