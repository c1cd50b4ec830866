//! Makes the canned answers of MCP servers in a test.

use serde_json::{Map, Value, json};
use url::form_urlencoded;

use crate::call::rpc_code::INTERNAL_ERROR;
use crate::map::suite::MockResponse;
use crate::plan::PublicationKind;
use crate::sources::mcp::Response;

/// What a call asks a server for.
pub struct ServerCall {
    pub kind: PublicationKind,
    /// A name, or a resource's URI.
    pub target: String,
    pub arguments: Map<String, Value>,
}

impl ServerCall {
    /// Reads a key such as `tool read_file?path=a.md`. A resource's URI is taken whole.
    pub fn from_key(key: &str) -> Option<Self> {
        let (kind, target) = key.trim().split_once(' ')?;
        let (_, kind) = PublicationKind::NAMED
            .into_iter()
            .find(|(name, _)| *name == kind)?;
        let (target, query) = match target.split_once('?') {
            Some(parts) if kind != PublicationKind::Resource => parts,
            _ => (target, ""),
        };
        let arguments = form_urlencoded::parse(query.as_bytes());
        Some(Self {
            kind,
            target: target.trim_start().into(),
            arguments: arguments
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        })
    }

    pub fn from_request(method: &str, params: &Map<String, Value>) -> Option<Self> {
        let (kind, key) = match method {
            "tools/call" => (PublicationKind::Tool, "name"),
            "prompts/get" => (PublicationKind::Prompt, "name"),
            "resources/read" => (PublicationKind::Resource, "uri"),
            _ => return None,
        };
        let arguments = params.get("arguments").and_then(Value::as_object);
        Some(Self {
            kind,
            target: params.get(key)?.as_str()?.into(),
            arguments: arguments.cloned().unwrap_or_default(),
        })
    }

    /// Whether `sent` has this target, and at least these arguments. They are compared as text.
    pub fn matches(&self, sent: &Self) -> bool {
        let has = |(name, wanted): (&String, &Value)| {
            let value = sent.arguments.get(name);
            value
                .is_some_and(|value| value == wanted || wanted.as_str() == Some(&value.to_string()))
        };
        self.kind == sent.kind && self.target == sent.target && self.arguments.iter().all(has)
    }

    /// Builds the value that a step's `sent` is compared with.
    pub fn to_json(&self, source: &str) -> Value {
        json!({ "source": source, self.kind.name(): self.target, "arguments": self.arguments })
    }

    /// Returns the answer that a server would give with this body.
    pub fn answer(&self, written: &MockResponse) -> Response {
        let text = &written.body;
        let block = json!({ "type": "text", "text": text });
        let content_type = written.headers.get(http::header::CONTENT_TYPE);
        let content_type = content_type.and_then(|value| value.to_str().ok());
        let result = match (self.kind, &written.result) {
            (_, Some(result)) => result.clone(),
            (PublicationKind::Tool, None) => {
                let mut result = json!({ "content": [block], "isError": written.is_error });
                if let Some(object) = written
                    .json
                    .as_ref()
                    .filter(|it| it.is_object() && !written.is_error)
                {
                    result["structuredContent"] = object.clone();
                }
                result
            }
            _ if written.is_error => {
                return Response::Error {
                    code: INTERNAL_ERROR,
                    message: text.clone(),
                };
            }
            (PublicationKind::Prompt, None) => {
                json!({ "messages": [{ "role": "user", "content": block }] })
            }
            (PublicationKind::Resource, None) => {
                json!({ "contents": [{ "uri": self.target, "mimeType": content_type, "text": text }] })
            }
        };
        Response::Result(result.to_string().into())
    }
}
