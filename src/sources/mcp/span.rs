//! The span of a request to a server. It has no argument and no URI.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::Response;
use super::endpoint::Endpoint;
use super::message::Request;
use crate::call::Failure;
use crate::trace::{Span, SpanKind, TOOL_ERROR, key};

#[derive(Deserialize)]
struct ToolResult {
    #[serde(rename = "isError")]
    is_error: bool,
}

pub fn start(
    endpoint: &Endpoint,
    method: &'static str,
    params: &Map<String, Value>,
) -> Option<Span> {
    let span = Span::child(SpanKind::Client, || method.into())?;
    span.describe_mcp(method, params.get("name").and_then(Value::as_str));
    span.set_text(key::SOURCE, &endpoint.name);
    let transport = if endpoint.is_command() { "pipe" } else { "tcp" };
    span.set(key::NETWORK_TRANSPORT, transport);
    Some(span)
}

/// Adds what only the session knows.
pub fn describe_request(request: &Request) {
    if let Some(span) = Span::current() {
        span.set(key::JSONRPC_REQUEST_ID, request.id.to_string());
        if let Some(revision) = request.revision {
            span.set(key::MCP_PROTOCOL_VERSION, revision);
        }
    }
}

pub fn conclude(span: &Span, result: &Result<Response, Failure>) {
    span.record(result);
    match result {
        Ok(Response::Error { code, .. }) => {
            span.set(key::RPC_RESPONSE_STATUS_CODE, code.to_string());
            span.fail(code.to_string());
        }
        Ok(Response::Result(json)) if span.is_recording() => {
            if serde_json::from_slice(json).is_ok_and(|it: ToolResult| it.is_error) {
                span.fail(TOOL_ERROR);
            }
        }
        Ok(Response::Result(_)) | Err(_) => {}
    }
}
