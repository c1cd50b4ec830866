//! One content block, message or resource in another MCP server's result.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use bytes::Bytes;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{JSON, TEXT, media_type, without_lone_surrogates};

/// The members that the gateway looks at. They stay JSON, because any may have the wrong type.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Item<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<&'a RawValue>,
    text: Option<&'a RawValue>,
    data: Option<&'a RawValue>,
    blob: Option<&'a RawValue>,
    mime_type: Option<&'a RawValue>,
    uri: Option<&'a RawValue>,
    name: Option<&'a RawValue>,
    resource: Option<&'a RawValue>,
    role: Option<&'a RawValue>,
    content: Option<&'a RawValue>,
}

impl<'a> Item<'a> {
    pub fn of(json: &'a RawValue) -> Option<Self> {
        let object = Some(json.get()).filter(|json| json.starts_with('{'))?;
        serde_json::from_str(object).ok()
    }

    /// A client throws a whole result away for one bad block, and the agent may then repeat a write.
    pub fn is_block(&self) -> bool {
        match string(self.kind).as_deref() {
            Some("text") => is_string(self.text),
            Some("image" | "audio") => is_base64(self.data) && is_string(self.mime_type),
            Some("resource_link") => is_string(self.uri) && is_string(self.name),
            Some("resource") => (self.resource.and_then(Self::of))
                .is_some_and(|resource| is_string(resource.uri) && resource.is_resource()),
            _ => false,
        }
    }

    pub fn is_message(&self) -> bool {
        let content = self.content.and_then(Self::of);
        is_string(self.role) && content.is_some_and(|block| block.is_block())
    }

    pub fn is_resource(&self) -> bool {
        is_string(self.text) || is_base64(self.blob)
    }

    pub fn text(&self) -> Option<String> {
        string(self.text)
    }

    /// Returns the content type and the bytes, if the item is a text or a file.
    pub fn body(&self) -> Option<(Cow<'static, str>, Bytes)> {
        let declared = string(self.mime_type);
        // This becomes a header.
        let declared = declared.as_deref().map(media_type);
        let declared = declared.filter(|it| it.parse::<mime_guess::Mime>().is_ok());
        let Some(text) = self.text() else {
            let bytes = bytes(self.data.or(self.blob))?;
            let content_type = declared.unwrap_or("application/octet-stream");
            return Some((content_type.to_owned().into(), bytes.into()));
        };
        let content_type = match declared {
            Some(media_type) => format!("{media_type}; charset=utf-8").into(),
            None if is_json_container(&text) => JSON.into(),
            None => TEXT.into(),
        };
        Some((content_type, text.into()))
    }
}

fn is_string(member: Option<&RawValue>) -> bool {
    member.is_some_and(|json| json.get().starts_with('"'))
}

fn string(member: Option<&RawValue>) -> Option<String> {
    let json = member?.get();
    let mended = |_| serde_json::from_str(&without_lone_surrogates(json));
    serde_json::from_str(json).or_else(mended).ok()
}

fn is_base64(member: Option<&RawValue>) -> bool {
    bytes(member).is_some()
}

/// Clients accept line breaks and missing padding too.
fn bytes(member: Option<&RawValue>) -> Option<Vec<u8>> {
    let mut encoded = string(member)?.into_bytes();
    encoded.retain(|byte| !byte.is_ascii_whitespace());
    STANDARD_PAD_INDIFFERENT.decode(encoded).ok()
}

fn is_json_container(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(text).is_ok()
}
