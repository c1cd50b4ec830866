//! Turns a server's response into a reply or a failure, and says what a failed write has left.

use crate::call::{Failure, ForwardedKind, Reply, ServerError, ServerResult, abridged, rpc_code};
use crate::handlers::Call;
use crate::sources::mcp::{Response, Server};

/// The most of a server's error that the caller and the journal get.
const MAX_ERROR_BYTES: usize = 4 << 10;

/// With these codes, a server refuses a request before it runs anything.
const REFUSALS: [i64; 7] = [
    rpc_code::PARSE_ERROR,
    rpc_code::INVALID_REQUEST,
    rpc_code::METHOD_NOT_FOUND,
    rpc_code::INVALID_PARAMS,
    rpc_code::HEADER_MISMATCH,
    rpc_code::MISSING_CAPABILITY,
    rpc_code::UNSUPPORTED_VERSION,
];

pub fn into_reply(
    response: Response,
    kind: ForwardedKind,
    server: &Server,
    call: &Call,
) -> Result<Reply, Failure> {
    let is_resource = matches!(kind, ForwardedKind::Resource(_));
    let failure = match response {
        Response::Error {
            code: rpc_code::RESOURCE_NOT_FOUND | rpc_code::INVALID_PARAMS,
            ..
        } if is_resource => return Err(Failure::NoRow),
        Response::Error { code, message } if REFUSALS.contains(&code) => {
            return Err(reported(&message, server));
        }
        Response::Error { message, .. } => reported(&message, server),
        Response::Result(json) => match ServerResult::parse(&json) {
            Some(result) if result.is_error == Some(true) => {
                let text = result.text();
                match &result.structured_content {
                    Some(json) if text.is_empty() && passes_result_on(call) => {
                        reported(json.get(), server)
                    }
                    _ => reported(&text, server),
                }
            }
            Some(result) if is_resource && result.contents.as_ref().is_some_and(Vec::is_empty) => {
                return Err(Failure::NoRow);
            }
            result => match result.and_then(|result| result.into_reply(kind)) {
                Some(reply) => return Ok(reply),
                None => Failure::no_answer(
                    server.name(),
                    "its result does not have the form that MCP gives it",
                ),
            },
        },
    };
    // A tool that fails does not say how much of its work it has done.
    Err(if call.writes() {
        failure.after_write(false)
    } else {
        failure
    })
}

/// Otherwise `respond` or a later step may be there to leave a part of the server's data out.
pub fn passes_result_on(call: &Call) -> bool {
    call.step.is_none() && call.route.returns_handler_result()
}

fn reported(text: &str, server: &Server) -> Failure {
    Failure::ServerReported(Box::new(ServerError {
        source: server.name().into(),
        text: server.redact_in(&abridged(text.trim(), MAX_ERROR_BYTES)),
        is_private: false,
    }))
}
