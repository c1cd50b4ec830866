//! Converts a reply's body to the kinds of content that MCP has.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::media_type;

pub struct Content<'a> {
    pub bytes: &'a [u8],
    pub content_type: &'a str,
}

impl Content<'_> {
    /// Returns `None` for images, audio and anything that is not UTF-8. SVG counts as text, because
    /// a model can read it.
    pub fn as_text(&self) -> Option<&str> {
        if self.media_kind().is_some() && !self.content_type.contains("+xml") {
            return None;
        }
        str::from_utf8(self.bytes).ok()
    }

    /// Returns a content block. Bytes that are not text, an image or audio become a resource that
    /// is named after `code`.
    pub fn block(&self, code: &str) -> Value {
        match (self.as_text(), self.media_kind()) {
            (Some(text), _) => json!({ "type": "text", "text": text }),
            (None, Some(media_kind)) => {
                json!({
                    "type": media_kind,
                    "data": BASE64_STANDARD.encode(self.bytes),
                    "mimeType": media_type(self.content_type),
                })
            }
            (None, None) => self.embedded(&format!("routegate://results/{code}")),
        }
    }

    pub fn embedded(&self, uri: &str) -> Value {
        json!({ "type": "resource", "resource": self.resource(uri) })
    }

    pub fn resource(&self, uri: &str) -> Value {
        let mut resource = json!({ "uri": uri });
        if !self.content_type.is_empty() {
            resource["mimeType"] = media_type(self.content_type).into();
        }
        match self.as_text() {
            Some(text) => resource["text"] = text.into(),
            None => resource["blob"] = BASE64_STANDARD.encode(self.bytes).into(),
        }
        resource
    }

    fn media_kind(&self) -> Option<&'static str> {
        let (kind, _) = self.content_type.split_once('/')?;
        ["image", "audio"]
            .into_iter()
            .find(|media_kind| kind.eq_ignore_ascii_case(media_kind))
    }
}
