//! The span of an MCP request. It has only the names that the gateway knows, and no URI.

use futures_util::future::Either;

use super::era::{Era, LEGACY, MODERN};
use super::error::RpcError;
use super::search::SearchTool;
use super::session::Session;
use super::{Exchange, Headers, ResponseBody, envelope, methods, negotiation};
use crate::call::{Form, rpc_code};
use crate::pipeline::Context;
use crate::trace::{self, OTHER, Span, key};

const KNOWN_METHODS: [&str; 11] = [
    "tools/call",
    "tools/list",
    "resources/read",
    "resources/list",
    "resources/templates/list",
    "prompts/get",
    "prompts/list",
    "completion/complete",
    "initialize",
    "ping",
    "server/discover",
];
/// These are the caller's fault, so they do not fail a server's span.
const CALLER_ERRORS: [i64; 5] = [
    rpc_code::PARSE_ERROR,
    rpc_code::INVALID_REQUEST,
    rpc_code::METHOD_NOT_FOUND,
    rpc_code::INVALID_PARAMS,
    rpc_code::RESOURCE_NOT_FOUND,
];
const MAX_ID_BYTES: usize = 64;

type Dispatched = Result<Option<Box<Form>>, RpcError>;

/// Runs the request's method, in a span if traces are on.
#[inline]
pub fn dispatch(
    cx: &mut Context<'_>,
    exchange: &Exchange<'_>,
    out: &mut ResponseBody,
) -> impl Future<Output = Dispatched> {
    if !trace::is_enabled() {
        return Either::Left(methods::dispatch(cx, exchange, out));
    }
    let span = start(cx, exchange);
    cx.record.span.clone_from(&span);
    let work = methods::dispatch(cx, exchange, out);
    Either::Right(Box::pin(trace::run(span, work, conclude)))
}

/// A client of 2025 names its revision in `initialize`, and after that only in a header.
#[inline]
pub fn revision(
    request: &envelope::Request,
    era: Era,
    headers: Option<&Headers>,
    session: Option<&Session>,
) -> Option<&'static str> {
    match era {
        _ if !trace::is_enabled() => None,
        Era::Modern => Some(MODERN),
        Era::Legacy if request.is_handshake() => Some(negotiation::negotiate(request)),
        Era::Legacy => {
            let named = headers.and_then(|headers| headers.version);
            let known = LEGACY.into_iter().find(|it| named == Some(it.as_bytes()));
            known.or(session.map(|session| session.revision))
        }
    }
}

fn start(cx: &Context, exchange: &Exchange) -> Option<Span> {
    let Exchange { request, view, .. } = exchange;
    let method = KNOWN_METHODS.into_iter().find(|it| *it == request.method);
    let method = method.unwrap_or(OTHER);
    let text = |json| envelope::text(json).map(String::from);
    let span = Span::of_request(method.into(), &request.trace_context())?;
    let is_known = |name: &String| {
        cx.snapshot.plan.published(name).is_some()
            || (view.is_search_mode && SearchTool::named(name).is_some())
    };
    let target = request.params.name.and_then(text).filter(is_known);
    span.describe_mcp(method, target.as_deref());
    let id = request.id.get().trim_matches('"');
    if id.len() <= MAX_ID_BYTES {
        span.set_text(key::JSONRPC_REQUEST_ID, id);
    }
    if let Some(revision) = exchange.revision {
        span.set(key::MCP_PROTOCOL_VERSION, revision);
    }
    let has_socket = cx.record.address.is_some();
    span.set(
        key::NETWORK_TRANSPORT,
        if has_socket { "tcp" } else { "pipe" },
    );
    Some(span)
}

fn conclude(span: &Span, result: &Dispatched) {
    let Err(error) = result else {
        return;
    };
    let code = error.code();
    span.set(key::RPC_RESPONSE_STATUS_CODE, code.to_string());
    if !CALLER_ERRORS.contains(&code) {
        span.fail(code.to_string());
    }
}
