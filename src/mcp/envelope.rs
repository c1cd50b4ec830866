//! The JSON-RPC envelope. Values stay slices of the body until a method needs them.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::error::RpcError;
use crate::trace::Carrier;

/// Each notification of progress repeats the token.
const MAX_TOKEN_BYTES: usize = 1 << 10;

#[expect(
    clippy::large_enum_variant,
    reason = "the large one is the usual one, and stays on the stack"
)]
pub enum Body<'a> {
    Single(Message<'a>),
    Batch(Vec<&'a RawValue>),
}

#[expect(
    clippy::large_enum_variant,
    reason = "the large one is the usual one, and stays on the stack"
)]
pub enum Message<'a> {
    Request(Request<'a>),
    Notification {
        method: Cow<'a, str>,
        cancels: Option<&'a RawValue>,
    },
    /// A client's response to a request of the gateway's. An error has no result.
    Response {
        id: Option<&'a RawValue>,
        result: Option<&'a RawValue>,
    },
}

pub struct Request<'a> {
    pub id: &'a RawValue,
    pub method: Cow<'a, str>,
    pub params: Params<'a>,
    pub meta: Meta<'a>,
}

pub struct InvalidMessage<'a> {
    pub id: Option<&'a RawValue>,
    pub error: RpcError,
}

/// The fields of `params` that some method reads. A null field counts as absent.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Params<'a> {
    pub name: Option<&'a RawValue>,
    pub arguments: Option<&'a RawValue>,
    pub uri: Option<&'a RawValue>,
    pub cursor: Option<&'a RawValue>,
    pub protocol_version: Option<&'a RawValue>,
    pub capabilities: Option<&'a RawValue>,
    pub request_state: Option<&'a RawValue>,
    pub input_responses: Option<&'a RawValue>,
    pub notifications: Option<&'a RawValue>,
    #[serde(rename = "ref")]
    pub reference: Option<&'a RawValue>,
    pub argument: Option<&'a RawValue>,
    pub context: Option<&'a RawValue>,
    request_id: Option<&'a RawValue>,
    #[serde(rename = "_meta")]
    meta: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Meta<'a> {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    pub version: Option<&'a RawValue>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    pub capabilities: Option<&'a RawValue>,
    #[serde(rename = "routegate/idempotencyKey")]
    pub idempotency_key: Option<&'a RawValue>,
    #[serde(rename = "progressToken")]
    progress_token: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct TraceMeta<'a> {
    traceparent: Option<&'a RawValue>,
    tracestate: Option<&'a RawValue>,
}

impl Request<'_> {
    /// Whether this is the `initialize` of a client of 2025.
    pub fn is_handshake(&self) -> bool {
        self.method == "initialize" && self.meta.version.is_none()
    }

    /// This reads `_meta` again, so that a request pays for it only while traces are on.
    pub fn trace_context(&self) -> Carrier {
        let meta = self.params.meta.and_then(|meta| object(meta.get()));
        let meta: TraceMeta = meta.unwrap_or_default();
        Carrier {
            traceparent: meta.traceparent.and_then(text).map(String::from),
            tracestate: meta.tracestate.and_then(text).map(String::from),
        }
    }

    /// A token is a string or a number. Any other value, or a very long one, is ignored.
    pub fn progress_token(&self) -> Option<&RawValue> {
        self.meta.progress_token.filter(|token| {
            let token = token.get();
            token.len() <= MAX_TOKEN_BYTES
                && token.starts_with(|first| matches!(first, '"' | '-' | '0'..='9'))
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Envelope<'a> {
    jsonrpc: Option<&'a RawValue>,
    #[serde(deserialize_with = "even_if_null")]
    id: Option<&'a RawValue>,
    #[serde(deserialize_with = "even_if_null")]
    method: Option<&'a RawValue>,
    params: Option<&'a RawValue>,
    #[serde(deserialize_with = "even_if_null")]
    result: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

fn even_if_null<'de: 'a, 'a, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<&'a RawValue>, D::Error> {
    <&RawValue>::deserialize(deserializer).map(Some)
}

pub fn read(body: &[u8]) -> Result<Body<'_>, InvalidMessage<'_>> {
    let not_json = |cause: String| InvalidMessage {
        id: None,
        error: RpcError::NotJson(cause),
    };
    let text = str::from_utf8(body).map_err(|error| not_json(error.to_string()))?;
    let text = text.trim_start_matches('\u{feff}').trim_ascii_start();
    if text.starts_with('[') {
        return serde_json::from_str(text)
            .map(Body::Batch)
            .map_err(|error| not_json(error.to_string()));
    }
    message(text).map(Body::Single).map_err(|invalid| {
        match serde_json::from_str::<IgnoredAny>(text) {
            Ok(_) => invalid,
            Err(error) => not_json(error.to_string()),
        }
    })
}

pub fn message(json: &str) -> Result<Message<'_>, InvalidMessage<'_>> {
    let envelope: Envelope = object(json).ok_or(InvalidMessage {
        id: None,
        error: RpcError::BadEnvelope(""),
    })?;
    let id = envelope.id.filter(|id| is_id(id.get()));
    let bad = |field| InvalidMessage {
        id,
        error: RpcError::BadEnvelope(field),
    };
    if envelope
        .jsonrpc
        .and_then(text)
        .is_none_or(|version| version != "2.0")
    {
        return Err(bad("jsonrpc"));
    }
    if envelope.method.is_none() && (envelope.result.is_some() || envelope.error.is_some()) {
        return Ok(Message::Response {
            id,
            result: envelope.result.filter(|_| envelope.error.is_none()),
        });
    }
    let method = envelope.method.and_then(text).ok_or(bad("method"))?;
    let params: Params = envelope
        .params
        .map_or(Some(Params::default()), |params| object(params.get()))
        .ok_or(bad("params"))?;
    if envelope.id.is_none() {
        let cancels = params
            .request_id
            .filter(|_| method == "notifications/cancelled");
        return Ok(Message::Notification { method, cancels });
    }
    let meta = params
        .meta
        .and_then(|meta| object(meta.get()))
        .unwrap_or_default();
    Ok(Message::Request(Request {
        id: id.ok_or(bad("id"))?,
        method,
        params,
        meta,
    }))
}

/// Returns the message `notifications/NAME`. `params` is the text of the members of its `params`.
pub fn notification(name: &str, params: &str) -> Vec<u8> {
    format!("{{\"jsonrpc\":\"2.0\",\"method\":\"notifications/{name}\",\"params\":{{{params}}}}}")
        .into()
}

/// A line break would end a message in a stream. In JSON it can occur only between tokens, so it is
/// safe to remove.
pub fn on_one_line(mut message: Vec<u8>) -> Vec<u8> {
    message.retain(|byte| !matches!(byte, b'\n' | b'\r'));
    message
}

/// Returns the text of a JSON string, or `None` for any other value.
pub fn text(json: &RawValue) -> Option<Cow<'_, str>> {
    let inside = json.get().strip_prefix('"')?.strip_suffix('"')?;
    if inside.contains('\\') {
        serde_json::from_str::<String>(json.get())
            .ok()
            .map(Cow::Owned)
    } else {
        Some(inside.into())
    }
}

pub fn is_object(json: &RawValue) -> bool {
    json.get().starts_with('{')
}

/// Parses the object in a field of `params`. An absent field counts as an empty object.
pub fn field<'a, T: Deserialize<'a>>(
    json: Option<&'a RawValue>,
    name: &'static str,
) -> Result<T, RpcError> {
    object(json.map_or("{}", RawValue::get)).ok_or(RpcError::BadParam(name))
}

/// This accepts only an object, because serde would also fill a struct from an array.
fn object<'a, T: Deserialize<'a>>(json: &'a str) -> Option<T> {
    json.starts_with('{')
        .then(|| serde_json::from_str(json).ok())?
}

fn is_id(json: &str) -> bool {
    json.starts_with('"')
        || json
            .trim_start_matches('-')
            .bytes()
            .all(|byte| byte.is_ascii_digit())
}
