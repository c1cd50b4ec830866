//! The result of another MCP server. An MCP client gets its items as they came. REST, templates and
//! later steps get the plainest body that stands for them.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use super::server_item::Item;
use super::{JSON, Reply};

/// The content type under which an idempotency key stores a tool's whole result. No header can have
/// it, and its number is the version of the format.
const STORED_TOOL_RESULT: &str = "\0tool-result/1";

pub struct Forwarded {
    pub kind: ForwardedKind,
    /// Each content block, message or resource, as JSON.
    pub items: Vec<Box<RawValue>>,
    /// Whether the reply's body is the tool's structured content.
    pub is_structured: bool,
}

#[derive(PartialEq)]
pub enum ForwardedKind {
    Tool,
    Prompt,
    /// The URI is the one that the server was asked for.
    Resource(String),
}

/// A result of `tools/call`, `prompts/get` or `resources/read`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerResult {
    pub content: Option<Vec<Box<RawValue>>>,
    pub structured_content: Option<Box<RawValue>>,
    pub is_error: Option<bool>,
    pub messages: Option<Vec<Box<RawValue>>>,
    pub contents: Option<Vec<Box<RawValue>>>,
}

impl ServerResult {
    pub fn parse(json: &[u8]) -> Option<Self> {
        // Serde would also read a list as a struct.
        let is_object = json.trim_ascii_start().starts_with(b"{");
        serde_json::from_slice(json).ok().filter(|_| is_object)
    }

    /// Returns the texts of a tool's result.
    pub fn text(&self) -> String {
        let blocks = self.content.iter().flatten();
        Vec::from_iter(blocks.filter_map(|block| Item::of(block)?.text())).join("\n")
    }

    /// Returns `None` if this is not a result of that kind.
    pub fn into_reply(self, kind: ForwardedKind) -> Option<Reply> {
        let structured = self.structured_content;
        let structured = structured.filter(|_| kind == ForwardedKind::Tool);
        let items = match (&kind, &structured) {
            (ForwardedKind::Tool, Some(json)) => match self.content {
                Some(blocks) if !blocks.is_empty() => blocks,
                // Many clients show a model only the text.
                _ => vec![to_raw_value(&json!({ "type": "text", "text": json.get() })).ok()?],
            },
            (ForwardedKind::Tool, None) => self.content?,
            (ForwardedKind::Prompt, _) => self.messages?,
            (ForwardedKind::Resource(_), _) => self.contents?,
        };
        let is_valid = |item: Item| match kind {
            ForwardedKind::Tool => item.is_block(),
            ForwardedKind::Prompt => item.is_message(),
            ForwardedKind::Resource(_) => item.is_resource(),
        };
        if !items
            .iter()
            .all(|item| Item::of(item).is_some_and(is_valid))
        {
            return None;
        }
        let forwarded = Forwarded {
            kind,
            items,
            is_structured: structured.is_some(),
        };
        let (content_type, body) = match structured {
            Some(json) => (JSON.into(), String::from(Box::<str>::from(json)).into()),
            None => forwarded.plainest_body(),
        };
        Some(Reply {
            content_type,
            forwarded: Some(Arc::new(forwarded)),
            ..Reply::json(body)
        })
    }
}

impl Forwarded {
    /// Returns the items with commas between them.
    pub fn joined(&self) -> String {
        Vec::from_iter(self.items.iter().map(|item| item.get())).join(",")
    }

    pub fn size(&self) -> usize {
        let with_overhead = |item: &RawValue| item.get().len() + size_of::<Box<RawValue>>();
        self.items.iter().map(|item| with_overhead(item)).sum()
    }

    fn plainest_body(&self) -> (Cow<'static, str>, Bytes) {
        let only = match &self.items[..] {
            [only] if self.kind != ForwardedKind::Prompt => Item::of(only),
            _ => None,
        };
        let key = match self.kind {
            ForwardedKind::Tool => "content",
            ForwardedKind::Prompt => "messages",
            ForwardedKind::Resource(_) => "contents",
        };
        let list = || format!("{{\"{key}\":[{}]}}", self.joined());
        only.and_then(|item| item.body())
            .unwrap_or_else(|| (JSON.into(), list().into()))
    }
}

impl Reply {
    /// Returns the server's own items, if this is its unchanged result of that kind.
    pub fn forwarded_as(&self, kind: &ForwardedKind) -> Option<&Forwarded> {
        self.forwarded.as_deref().filter(|it| it.kind == *kind)
    }

    /// Returns the content type and the body to store, from which `from_stored` makes it again.
    pub fn to_stored(&self) -> (&str, Bytes) {
        let Some(forwarded) = self.forwarded_as(&ForwardedKind::Tool) else {
            return (&self.content_type, self.body.clone());
        };
        let mut json = format!("{{\"content\":[{}]", forwarded.joined()).into_bytes();
        if forwarded.is_structured {
            json.extend_from_slice(b",\"structuredContent\":");
            json.extend_from_slice(&self.body);
        }
        json.push(b'}');
        (STORED_TOOL_RESULT, json.into())
    }

    pub fn from_stored(status: u16, content_type: &str, body: &[u8]) -> Option<Self> {
        let reply = match content_type {
            STORED_TOOL_RESULT => ServerResult::parse(body)?.into_reply(ForwardedKind::Tool)?,
            _ => Self {
                content_type: content_type.to_owned().into(),
                ..Self::json(body.to_vec())
            },
        };
        Some(Self { status, ..reply })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_that_is_stored_in_format_1_is_read_whole() {
        let stored = br#"{"content":[{"type":"text","text":"a"}],"structuredContent":{"n":1}}"#;
        let reply = Reply::from_stored(201, "\0tool-result/1", stored).unwrap();
        let forwarded = reply.forwarded.unwrap();
        assert_eq!((reply.status, &*reply.body), (201, &br#"{"n":1}"#[..]));
        assert_eq!(forwarded.joined(), r#"{"type":"text","text":"a"}"#);
        assert!(forwarded.is_structured);
    }
}
