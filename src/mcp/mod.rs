//! The MCP endpoint: JSON-RPC in both eras of the protocol, with no sessions.
//!
//! It knows no HTTP framework and keeps no access rule; tools are listed and called through
//! `plan` and `pipeline`.

mod envelope;
mod era;
mod error;
mod methods;
mod tools;

pub use tools::{ToolResult, call_tool};

use serde_json::value::RawValue;

use self::envelope::{Body, Message, Rejected, Request};
use self::era::Era;
use self::error::RpcError;
use crate::call::write_json;
use crate::pipeline::Context;
use crate::plan::Caller;

const LARGEST_BATCH: usize = 50;

/// The headers that MCP gives a meaning to.
pub struct Headers<'a> {
    pub version: Option<&'a [u8]>,
    pub method: Option<&'a [u8]>,
    pub name: Option<&'a [u8]>,
}

pub struct Response {
    pub status: u16,
    /// JSON, or empty when nothing is owed.
    pub body: Vec<u8>,
}

/// Answers one POST to the endpoint from a caller who has been admitted to it.
pub async fn serve(cx: &mut Context<'_>, caller: &Caller, headers: &Headers<'_>, body: &[u8]) -> Response {
    let mut out = Vec::with_capacity(512);
    let status = match envelope::read(body) {
        Ok(Body::Single(Message::Request(request))) => match Era::of(&request, headers) {
            Ok(era) => answer(cx, caller, &request, era, &mut out).await,
            Err(error) => refuse(cx, Some(request.id), &error, Era::Modern, &mut out),
        },
        Ok(Body::Single(Message::Notification(method))) => {
            cx.entry.rpc = method.map(|method| method.into_owned().into());
            202
        }
        Ok(Body::Batch(members)) => answer_batch(cx, caller, headers, &members, &mut out).await,
        Err(Rejected { id, error }) => refuse(cx, id, &error, Era::Legacy, &mut out),
    };
    Response { status, body: out }
}

async fn answer(cx: &mut Context<'_>, caller: &Caller, request: &Request<'_>, era: Era, out: &mut Vec<u8>) -> u16 {
    let start = out.len();
    open_response(Some(request.id), out);
    out.extend_from_slice(b"\"result\":");
    match methods::dispatch(cx, caller, request, era, out).await {
        Ok(()) => {
            out.push(b'}');
            200
        }
        Err(error) => {
            out.truncate(start);
            refuse(cx, Some(request.id), &error, era, out)
        }
    }
}

async fn answer_batch(
    cx: &mut Context<'_>,
    caller: &Caller,
    headers: &Headers<'_>,
    members: &[&RawValue],
    out: &mut Vec<u8>,
) -> u16 {
    cx.entry.rpc = Some("batch".into());
    if !era::allows_batches(headers) || !(1..=LARGEST_BATCH).contains(&members.len()) {
        return refuse(cx, None, &RpcError::BatchRefused { most: LARGEST_BATCH }, Era::Legacy, out);
    }
    for member in members {
        let request = match envelope::message(member.get()) {
            Ok(Message::Notification(_)) => continue,
            Ok(Message::Request(request)) if era::fits_in_batch(&request) => Ok(request),
            Ok(Message::Request(request)) => Err(Rejected { id: Some(request.id), error: RpcError::NotForBatch }),
            Err(rejected) => Err(rejected),
        };
        out.push(if out.is_empty() { b'[' } else { b',' });
        let mut cx = cx.fork();
        match request {
            Ok(request) => answer(&mut cx, caller, &request, Era::Legacy, out).await,
            Err(Rejected { id, error }) => refuse(&mut cx, id, &error, Era::Legacy, out),
        };
        cx.entry.succeed();
    }
    if out.is_empty() {
        return 202;
    }
    out.push(b']');
    200
}

fn refuse(cx: &mut Context<'_>, id: Option<&RawValue>, error: &RpcError, era: Era, out: &mut Vec<u8>) -> u16 {
    cx.entry.conclude(error.outcome());
    open_response(id, out);
    out.extend_from_slice(b"\"error\":");
    write_json(out, &error.to_json(cx.snapshot.plan.project.language));
    out.push(b'}');
    error.status(era)
}

/// The id goes back byte for byte, whatever its size.
fn open_response(id: Option<&RawValue>, out: &mut Vec<u8>) {
    out.extend_from_slice(b"{\"jsonrpc\":\"2.0\",");
    if let Some(id) = id {
        out.extend_from_slice(b"\"id\":");
        out.extend_from_slice(id.get().as_bytes());
        out.push(b',');
    }
}
