//! Reads a route's `respond` section.

use super::scalar::{FromNode, parse_choice, parse_scalar};
use super::section::{Section, SectionKeys};
use super::variables;
use super::yaml::{Node, NodeKind};
use crate::diagnostic::{Report, Span, Spanned};

const RESPOND: SectionKeys = SectionKeys {
    label: "`respond`",
    known: &[
        "template",
        "text",
        "json",
        "file",
        "content",
        "messages",
        "status",
        "content_type",
    ],
};
const MESSAGE_KEYS: [&str; 9] = [
    "template",
    "text",
    "json",
    "file",
    "base64",
    "result",
    "content_type",
    "uri",
    "role",
];
const MESSAGE: SectionKeys = SectionKeys {
    label: "a message",
    known: &MESSAGE_KEYS,
};
const CONTENT: SectionKeys = SectionKeys {
    label: "an item of `content`",
    known: MESSAGE_KEYS.split_at(8).0,
};

/// A route's `respond` section, as it is written.
pub struct Respond {
    pub span: Span,
    pub status: Option<Spanned<u16>>,
    pub content_type: Option<String>,
    pub body: Option<Body>,
    /// Whether the section has no key that gives it something to respond with.
    pub is_empty: bool,
}

/// Where the body of a response comes from.
pub enum Body {
    Template(Spanned<String>),
    Text(Spanned<String>),
    Json(Node),
    File(Spanned<String>),
    Items {
        key: Spanned<&'static str>,
        items: Vec<Item>,
    },
}

/// One entry of `content` or `messages`.
pub struct Item {
    pub role: Option<&'static str>,
    pub source: ItemSource,
    pub content_type: Option<Spanned<String>>,
    pub uri: Option<Spanned<String>>,
}

/// Where the contents of an item come from. `Result` is the result of the route's handler.
pub enum ItemSource {
    Body(Body),
    Base64(Spanned<String>),
    Result(Span),
}

impl FromNode for Respond {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let mut section = Section::open(node, &RESPOND, report)?;
        // The first six keys each give the body, so they exclude each other.
        let body = match section.one_of(&RESPOND.known[..6]) {
            Some(key @ ("content" | "messages")) => read_items(key, &mut section),
            key => read_body(key, &mut section),
        };
        Some(Self {
            span: node.span,
            status: section
                .node("status")
                .and_then(|node| read_status(node, section.report)),
            content_type: section
                .node("content_type")
                .and_then(|node| read_content_type(node, section.report)),
            body,
            is_empty: node
                .entries()
                .iter()
                .all(|entry| &*entry.key == "content_type" || entry.key.starts_with("x-")),
        })
    }
}

fn read_body(key: Option<&str>, section: &mut Section) -> Option<Body> {
    match key? {
        "template" => section.get("template").map(Body::Template),
        "text" => section.get("text").map(Body::Text),
        "json" => section
            .get("json")
            .inspect(|json| variables::warn_of_variables(json, section.report))
            .map(Body::Json),
        _ => section.get("file").map(Body::File),
    }
}

fn read_items(key: &'static str, respond: &mut Section) -> Option<Body> {
    respond.one_of(&[key, "content_type"]);
    let span = respond.key(key)?;
    let listed = respond.node(key)?.items();
    if listed.is_empty() {
        respond
            .report
            .error("invalid-value", span, format!("`{key}` lists nothing"))
            .hint("add an item: `- text: ...`");
    }
    let items = listed
        .iter()
        .filter_map(|node| read_item(node, key == "messages", respond.report))
        .collect();
    Some(Body::Items {
        key: span.with_value(key),
        items,
    })
}

fn read_item(node: &Node, is_message: bool, report: &mut Report) -> Option<Item> {
    let default_role = is_message.then_some("user");
    if !matches!(node.kind, NodeKind::Map(_)) {
        let source = ItemSource::Body(Body::Text(Spanned::read(node, report)?));
        return Some(Item {
            role: default_role,
            source,
            content_type: None,
            uri: None,
        });
    }
    let mut section = Section::open(node, if is_message { &MESSAGE } else { &CONTENT }, report)?;
    let roles = ["user", "assistant"].map(|role| (role, role));
    let role = section
        .node("role")
        .and_then(|role| parse_choice(role, "role", &roles, section.report));
    let source = match section.one_of(&MESSAGE_KEYS[..6]) {
        Some("base64") => {
            section.require::<Node>(
                "content_type",
                "say what the bytes are, such as `image/png`",
            );
            section.get("base64").map(ItemSource::Base64)
        }
        Some("result") if section.get("result")? => section.key("result").map(ItemSource::Result),
        Some("result") | None => {
            let hint =
                "give it one of `text`, `template`, `json`, `file`, `base64` or `result: true`";
            section
                .report
                .error("missing-key", node.span, "this item has nothing to show")
                .hint(hint);
            None
        }
        key => read_body(key, &mut section).map(ItemSource::Body),
    };
    let content_type = section.get("content_type");
    let uri = section.get("uri");
    Some(Item {
        role: role.or(default_role),
        source: source?,
        content_type,
        uri,
    })
}

fn read_status(node: &Node, report: &mut Report) -> Option<Spanned<u16>> {
    let expected = "an HTTP status from 200 to 599";
    let hint = "write the number alone, such as `201`";
    let status = parse_scalar(node, expected, hint, report, |text| {
        text.parse()
            .ok()
            .filter(|status| (200..600).contains(status))
    })?;
    Some(node.span.with_value(status))
}

fn read_content_type(node: &Node, report: &mut Report) -> Option<String> {
    let hint = "write it as `text/csv; charset=utf-8`";
    parse_scalar(node, "a media type", hint, report, |text| {
        let is_header_text = text.chars().all(|c| c == ' ' || c.is_ascii_graphic());
        (is_header_text && text.parse::<mime_guess::Mime>().is_ok()).then(|| text.to_owned())
    })
}
