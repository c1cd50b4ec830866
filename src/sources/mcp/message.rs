//! Writes the JSON-RPC messages that a server gets, and reads those that it sends.

use std::borrow::Cow;
use std::sync::LazyLock;

use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::Response;
use crate::call::rpc_code::{INTERNAL_ERROR, METHOD_NOT_FOUND};
use crate::call::{ProgressUpdate, write_json};
use crate::trace::Carrier;

/// The revision that needs no `initialize`.
pub const MODERN: &str = "2026-07-28";
/// The revisions that `initialize` may agree on, with the latest first.
pub const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

/// The id of a response is this near to one of its ends.
pub const EDGE_BYTES: usize = 128;
/// Stands for a response that has no outcome which can be read. It fails as any result does that is
/// not an object.
const UNREADABLE: Response = Response::Result(Bytes::new());

pub static CLIENT_INFO: LazyLock<Value> = LazyLock::new(
    || json!({ "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION") }),
);

/// The gateway declares no capability, because it passes on none of a server's questions.
static MODERN_META: LazyLock<Value> = LazyLock::new(|| {
    json!({
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": *CLIENT_INFO,
    })
});

pub struct Request<'a> {
    /// This is also the request's progress token.
    pub id: u64,
    pub method: &'static str,
    pub params: &'a Map<String, Value>,
    /// This is `None` for `initialize`.
    pub revision: Option<&'static str>,
    /// The `Mcp-Param-*` headers.
    pub headers: Vec<(String, String)>,
}

/// A message from a server.
pub enum Incoming {
    /// The id is `None` if the gateway cannot have sent it.
    Response(Option<u64>, Response),
    /// A request of the server's own, with the answer to send.
    Request(Vec<u8>),
    /// The id is that of the request that it reports on.
    Progress(u64, ProgressUpdate),
    ListChanged,
    Other,
}

#[derive(Serialize)]
struct Params<'a> {
    #[serde(flatten)]
    given: &'a Map<String, Value>,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Option<Meta>,
}

#[derive(Serialize)]
struct Meta {
    #[serde(flatten)]
    modern: Option<&'static Value>,
    #[serde(rename = "progressToken", skip_serializing_if = "Option::is_none")]
    progress_token: Option<u64>,
    #[serde(flatten)]
    trace: Option<Carrier>,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<Cow<'a, str>>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct ErrorObject {
    code: i64,
    #[serde(default)]
    message: String,
}

#[derive(Deserialize)]
struct ProgressParams<'a> {
    #[serde(borrow, rename = "progressToken")]
    token: &'a RawValue,
    progress: f64,
    total: Option<f64>,
    message: Option<String>,
}

impl Request<'_> {
    /// Returns a request that any working server answers, and that has nothing from a caller in it.
    pub fn probe(id: u64, revision: Option<&'static str>) -> Self {
        static NO_PARAMS: LazyLock<Map<String, Value>> = LazyLock::new(Map::new);
        Self {
            id,
            method: match revision {
                Some(MODERN) => "server/discover",
                _ => "ping",
            },
            params: &NO_PARAMS,
            revision,
            headers: Vec::new(),
        }
    }

    pub fn is_listing(&self) -> bool {
        self.method.ends_with("/list")
    }

    pub fn is_modern(&self) -> bool {
        self.revision == Some(MODERN)
    }

    /// Such a request belongs to no session yet, and may not be cancelled.
    pub fn is_handshake(&self) -> bool {
        matches!(self.method, "initialize" | "server/discover")
    }

    pub fn to_json(&self, wants_progress: bool) -> Vec<u8> {
        let Self { id, method, .. } = self;
        let meta = Meta {
            modern: self.is_modern().then(|| &*MODERN_META),
            progress_token: wants_progress.then_some(*id),
            trace: Carrier::of_current_span(),
        };
        let params = Params {
            given: self.params,
            meta: (self.is_modern() || wants_progress || meta.trace.is_some()).then_some(meta),
        };
        let start = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":"#);
        let mut json = start.into_bytes();
        write_json(&mut json, &params);
        json.push(b'}');
        json
    }
}

pub fn initialized() -> Vec<u8> {
    br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#.into()
}

pub fn cancelled(id: u64) -> Vec<u8> {
    let params = json!({ "requestId": id });
    let message =
        json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params });
    message.to_string().into()
}

impl Incoming {
    /// Returns `None` if the text is neither a JSON object nor a broken response. A result is not
    /// copied.
    pub fn parse(text: &Bytes) -> Option<Self> {
        if !text.trim_ascii_start().starts_with(b"{") {
            return None;
        }
        let json = match str::from_utf8(text) {
            Ok(json) => json,
            Err(_) => return Self::parse(&String::from_utf8_lossy(text).into_owned().into()),
        };
        let Ok(envelope) = serde_json::from_str::<Envelope>(json) else {
            return id_of_broken(text).map(|id| Self::Response(Some(id), UNREADABLE));
        };
        let message = match (envelope.method.as_deref(), envelope.id) {
            (None, id) => response(&envelope, text).map(|it| Self::Response(id.and_then(own), it)),
            (Some(method), Some(id)) => answer(method, id).map(Self::Request),
            (Some("notifications/progress"), None) => envelope.params.and_then(progress),
            (Some(method), None) => method
                .ends_with("/list_changed")
                .then_some(Self::ListChanged),
        };
        Some(message.unwrap_or(Self::Other))
    }
}

/// A malformed response that has an id still counts, so that its call does not wait in vain.
fn response(envelope: &Envelope, text: &Bytes) -> Option<Response> {
    // A line of the server's log may have an `id` too.
    let answered_id = envelope.jsonrpc.and(envelope.id);
    if let Some(error) = envelope.error {
        return match serde_json::from_str(error.get()) {
            Ok(ErrorObject { code, message }) => Some(Response::Error { code, message }),
            Err(_) => answered_id.map(|_| malformed_error(error)),
        };
    }
    match envelope.result {
        Some(result) => Some(Response::Result(text.slice_ref(result.get().as_bytes()))),
        None => answered_id.map(|_| UNREADABLE),
    }
}

fn malformed_error(error: &RawValue) -> Response {
    let error: Value = serde_json::from_str(error.get()).unwrap_or_default();
    let message = error["message"].as_str().or(error.as_str());
    Response::Error {
        code: error["code"].as_i64().unwrap_or(INTERNAL_ERROR),
        message: message.unwrap_or_default().into(),
    }
}

fn even_if_null<'a, D: Deserializer<'a>>(value: D) -> Result<Option<&'a RawValue>, D::Error> {
    Deserialize::deserialize(value).map(Some)
}

/// Finds the id of a response that is not valid JSON, for example because it holds `NaN`.
fn id_of_broken(text: &[u8]) -> Option<u64> {
    let start = &text[..text.len().min(EDGE_BYTES)];
    let mut outcomes = ["\"result\"", "\"error\""].iter();
    outcomes.find(|key| memchr::memmem::find(start, key.as_bytes()).is_some())?;
    id_in_start(start).or_else(|| id_in_end(&text[text.len().saturating_sub(EDGE_BYTES)..]))
}

/// Answers `ping`, and refuses every other request.
fn answer(method: &str, id: &RawValue) -> Option<Vec<u8>> {
    const MAX_ID_BYTES: usize = 256;
    let id = Some(id.get()).filter(|id| id.len() <= MAX_ID_BYTES)?;
    let outcome = match method {
        "ping" => r#""result":{}"#.into(),
        _ => format!(r#""error":{{"code":{METHOD_NOT_FOUND},"message":"Method not found"}}"#),
    };
    Some(format!(r#"{{"jsonrpc":"2.0","id":{id},{outcome}}}"#).into())
}

fn progress(params: &RawValue) -> Option<Incoming> {
    let params: ProgressParams = serde_json::from_str(params.get()).ok()?;
    let update = ProgressUpdate {
        done: params.progress,
        total: params.total,
        message: params.message,
    };
    Some(Incoming::Progress(own(params.token)?, update))
}

/// Reads an id of the gateway's own. Some servers send a number back as text.
fn own(id: &RawValue) -> Option<u64> {
    id.get().trim_matches('"').parse().ok()
}

/// Finds the id in the start of a response that is too long to read.
pub fn id_in_start(start: &[u8]) -> Option<u64> {
    let mut commas = memchr::memchr_iter(b',', start);
    commas.find_map(|at| {
        let rest = start[at + 1..].trim_ascii_start();
        let is_outcome = rest.starts_with(b"\"result\"") || rest.starts_with(b"\"error\"");
        is_outcome.then(|| response_id(&[&start[..at], b"}"].concat()))?
    })
}

/// Finds the id in the end of a response that is too long to read.
pub fn id_in_end(end: &[u8]) -> Option<u64> {
    let mut commas = memchr::memchr_iter(b',', end);
    commas.find_map(|at| response_id(&[b"{", &end[at + 1..]].concat()))
}

fn response_id(json: &[u8]) -> Option<u64> {
    let envelope: Envelope = serde_json::from_slice(json).ok()?;
    own(envelope.id.filter(|_| envelope.method.is_none())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_of_a_log_is_no_response_even_if_it_has_an_id() {
        for line in [r#"{"id":3,"msg":"x"}"#, r#"{"level":NaN,"id":3}"#] {
            let message = Incoming::parse(&line.into());
            assert!(!matches!(message, Some(Incoming::Response(..))), "{line}");
        }
    }

    #[test]
    fn an_id_inside_a_result_is_not_the_id_of_its_response() {
        assert_eq!(id_in_start(br#"{"result":{"a":1,"id":3,"result":"x"#), None);
        assert_eq!(id_in_end(br#"x","id":3}}"#), None);
        assert_eq!(id_in_end(br#"x","id":3},"jsonrpc":"2.0","id":7}"#), Some(7));
        assert_eq!(id_in_start(br#"{"id": 7, "result": {"id":3,"#), Some(7));
    }
}
