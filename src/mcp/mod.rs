//! The MCP endpoint: JSON-RPC in both eras of the protocol, with no sessions.
//!
//! It uses no HTTP framework and has no access rules of its own. Routes are listed and called
//! through `plan` and `pipeline`.

mod completion;
mod envelope;
mod era;
mod error;
mod invoke;
mod methods;
mod negotiation;
mod prompts;
mod resources;
mod response_body;
mod search;
mod subscription;
mod tool_call;
mod tools;
mod view;

pub use invoke::{RawArguments, run as call};
pub use response_body::ResponseBody;
pub use subscription::{Event, Subscription};
pub use view::ViewChoice;

use serde_json::value::RawValue;

use self::envelope::{Body, InvalidMessage, Message, Request};
use self::era::Era;
use self::error::RpcError;
use self::view::View;
use crate::call::{Failure, Form, Language, write_json};
use crate::pipeline::Context;
use crate::plan::Caller;

const MAX_BATCH_SIZE: usize = 50;

/// A caller who has been admitted to the endpoint.
pub struct Client<'a> {
    pub caller: &'a Caller,
    pub choice: &'a ViewChoice,
    /// A client on standard input has no headers.
    pub headers: Option<&'a Headers<'a>>,
}

/// The headers that MCP gives a meaning to.
pub struct Headers<'a> {
    pub version: Option<&'a [u8]>,
    pub method: Option<&'a [u8]>,
    pub name: Option<&'a [u8]>,
}

pub enum Response {
    /// The body is JSON, or is empty if the message needs no response.
    Complete {
        status: u16,
        body: ResponseBody,
    },
    Stream(Box<Subscription>),
}

/// What a transport needs in order to cancel a request. Each string is a request's id as JSON.
pub enum MessageKind {
    Request(String),
    Cancellation(String),
    Other,
}

/// One request, with everything that its method needs.
struct Exchange<'a> {
    request: &'a Request<'a>,
    caller: &'a Caller,
    view: View,
    era: Era,
}

/// What a method has done with its request. It decides the `resultType` of the response.
enum MethodResult {
    /// The method has written the members of its result.
    Complete,
    /// The method has written nothing, because a person must first answer this form.
    InputRequired(Box<Form>),
}

/// Responds to one message or batch.
pub async fn serve(
    cx: &mut Context<'_>,
    client: &Client<'_>,
    body: &[u8],
) -> Result<Response, Failure> {
    let view = client.choice.view(&cx.snapshot.plan)?;
    let mut out = ResponseBody::from(Vec::with_capacity(512));
    let status = match envelope::read(body) {
        Ok(Body::Single(Message::Request(request))) => {
            match negotiation::era_of(&request, client.headers) {
                Ok(era) => {
                    let exchange = Exchange {
                        request: &request,
                        caller: client.caller,
                        view,
                        era,
                    };
                    cx.record.rpc = Some(request.method.to_string().into());
                    if era == Era::Legacy || request.method != "subscriptions/listen" {
                        respond(cx, &exchange, &mut out).await
                    } else {
                        match Subscription::open(cx, &exchange, client.choice) {
                            Ok(subscription) => return Ok(Response::Stream(subscription.into())),
                            Err(error) => refuse(cx, Some(request.id), &error, era, &mut out),
                        }
                    }
                }
                Err(error) => refuse(cx, Some(request.id), &error, Era::Modern, &mut out),
            }
        }
        Ok(Body::Single(Message::Notification { method, .. })) => {
            cx.record.rpc = method.map(|method| method.into_owned().into());
            202
        }
        Ok(Body::Batch(members)) => {
            Box::pin(respond_to_batch(cx, client, view, &members, &mut out)).await
        }
        Err(InvalidMessage { id, error }) => refuse(cx, id, &error, Era::Legacy, &mut out),
    };
    Ok(Response::Complete { status, body: out })
}

pub fn message_kind(body: &[u8]) -> MessageKind {
    match envelope::read(body) {
        Ok(Body::Single(Message::Request(request))) => {
            MessageKind::Request(request.id.get().into())
        }
        Ok(Body::Single(Message::Notification {
            cancels: Some(id), ..
        })) => MessageKind::Cancellation(id.get().into()),
        _ => MessageKind::Other,
    }
}

/// Returns the JSON-RPC error for a failure, on a transport that has no HTTP status. It is empty
/// for a notification.
pub fn failure_response(body: &[u8], failure: &Failure, language: Language) -> Vec<u8> {
    let id = match envelope::read(body) {
        Ok(Body::Single(Message::Notification { .. })) => return Vec::new(),
        Ok(Body::Single(Message::Request(request))) => Some(request.id),
        Ok(Body::Batch(_)) | Err(_) => None,
    };
    let mut out = Vec::new();
    write_error(
        id,
        &RpcError::from_failure(failure, language),
        language,
        &mut out,
    );
    out
}

async fn respond(cx: &mut Context<'_>, exchange: &Exchange<'_>, out: &mut ResponseBody) -> u16 {
    let start = out.buffer.len();
    let id = Some(exchange.request.id);
    open_response(id, &mut out.buffer);
    out.buffer.extend_from_slice(b"\"result\":");
    match methods::dispatch(cx, exchange, out).await {
        Ok(()) => {
            out.buffer.push(b'}');
            200
        }
        Err(error) => {
            out.buffer.truncate(start);
            refuse(cx, id, &error, exchange.era, out)
        }
    }
}

async fn respond_to_batch(
    cx: &mut Context<'_>,
    client: &Client<'_>,
    view: View,
    members: &[&RawValue],
    out: &mut ResponseBody,
) -> u16 {
    cx.record.rpc = Some("batch".into());
    if !negotiation::allows_batches(client.headers)
        || !(1..=MAX_BATCH_SIZE).contains(&members.len())
    {
        let error = RpcError::BatchRefused {
            max: MAX_BATCH_SIZE,
        };
        return refuse(cx, None, &error, Era::Legacy, out);
    }
    for member in members {
        let request = match envelope::message(member.get()) {
            Ok(Message::Notification { .. }) => continue,
            Ok(Message::Request(request)) if negotiation::fits_in_batch(&request) => Ok(request),
            Ok(Message::Request(request)) => Err(InvalidMessage {
                id: Some(request.id),
                error: RpcError::NotForBatch,
            }),
            Err(invalid) => Err(invalid),
        };
        out.buffer.push(if out.is_empty() { b'[' } else { b',' });
        let mut cx = cx.fork();
        match &request {
            Ok(request) => {
                cx.record.rpc = Some(request.method.to_string().into());
                let exchange = Exchange {
                    request,
                    caller: client.caller,
                    view,
                    era: Era::Legacy,
                };
                respond(&mut cx, &exchange, out).await
            }
            Err(InvalidMessage { id, error }) => refuse(&mut cx, *id, error, Era::Legacy, out),
        };
        cx.record.succeed();
    }
    if out.is_empty() {
        return 202;
    }
    out.buffer.push(b']');
    200
}

fn refuse(
    cx: &mut Context<'_>,
    id: Option<&RawValue>,
    error: &RpcError,
    era: Era,
    out: &mut ResponseBody,
) -> u16 {
    cx.record.end_with_code(error.outcome());
    write_error(
        id,
        error,
        cx.snapshot.plan.project.language,
        &mut out.buffer,
    );
    error.status(era)
}

fn write_error(id: Option<&RawValue>, error: &RpcError, language: Language, out: &mut Vec<u8>) {
    open_response(id, out);
    out.extend_from_slice(b"\"error\":");
    write_json(out, &error.to_json(language));
    out.push(b'}');
}

/// The id is returned byte for byte, whatever its size.
fn open_response(id: Option<&RawValue>, out: &mut Vec<u8>) {
    out.extend_from_slice(b"{\"jsonrpc\":\"2.0\",");
    if let Some(id) = id {
        out.extend_from_slice(b"\"id\":");
        out.extend_from_slice(id.get().as_bytes());
        out.push(b',');
    }
}
