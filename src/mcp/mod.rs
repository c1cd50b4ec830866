//! The MCP endpoint: JSON-RPC in both eras of the protocol, with no sessions.
//!
//! It knows no HTTP framework and keeps no access rule; routes are listed and called through
//! `plan` and `pipeline`.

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

pub use invoke::{Sent, run as call};
pub use response_body::Output;
pub use subscription::{Event, Subscription};
pub use view::Choice;

use serde_json::value::RawValue;

use self::envelope::{Body, Message, Rejected, Request};
use self::era::Era;
use self::error::RpcError;
use self::view::View;
use crate::call::{Failure, Form, Language, write_json};
use crate::pipeline::Context;
use crate::plan::Caller;

const LARGEST_BATCH: usize = 50;

/// A caller who has been admitted to the endpoint.
pub struct Client<'a> {
    pub caller: &'a Caller,
    pub choice: &'a Choice,
    /// Standard input has none.
    pub headers: Option<&'a Headers<'a>>,
}

/// The headers that MCP gives a meaning to.
pub struct Headers<'a> {
    pub version: Option<&'a [u8]>,
    pub method: Option<&'a [u8]>,
    pub name: Option<&'a [u8]>,
}

pub enum Response {
    /// JSON, or empty when nothing is owed.
    Whole {
        status: u16,
        body: Output,
    },
    Stream(Box<Subscription>),
}

/// What a transport must know of a message to let it be cancelled. Each id is its JSON.
pub enum Purpose {
    Request(String),
    Cancellation(String),
    Other,
}

/// One request, with all that its method must know.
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

/// Answers one message or batch.
pub async fn serve(
    cx: &mut Context<'_>,
    client: &Client<'_>,
    body: &[u8],
) -> Result<Response, Failure> {
    let view = client.choice.view(&cx.snapshot.plan)?;
    let mut out = Output::from(Vec::with_capacity(512));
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
                    cx.entry.rpc = Some(request.method.to_string().into());
                    if era == Era::Legacy || request.method != "subscriptions/listen" {
                        answer(cx, &exchange, &mut out).await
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
            cx.entry.rpc = method.map(|method| method.into_owned().into());
            202
        }
        Ok(Body::Batch(members)) => {
            Box::pin(answer_batch(cx, client, view, &members, &mut out)).await
        }
        Err(Rejected { id, error }) => refuse(cx, id, &error, Era::Legacy, &mut out),
    };
    Ok(Response::Whole { status, body: out })
}

pub fn purpose(body: &[u8]) -> Purpose {
    match envelope::read(body) {
        Ok(Body::Single(Message::Request(request))) => Purpose::Request(request.id.get().into()),
        Ok(Body::Single(Message::Notification {
            cancels: Some(id), ..
        })) => Purpose::Cancellation(id.get().into()),
        _ => Purpose::Other,
    }
}

/// What stands for an HTTP error where there is no HTTP. Empty for a notification.
pub fn refusal(body: &[u8], failure: &Failure, language: Language) -> Vec<u8> {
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

async fn answer(cx: &mut Context<'_>, exchange: &Exchange<'_>, out: &mut Output) -> u16 {
    let (start, id) = (out.end.len(), Some(exchange.request.id));
    open_response(id, &mut out.end);
    out.end.extend_from_slice(b"\"result\":");
    match methods::dispatch(cx, exchange, out).await {
        Ok(()) => {
            out.end.push(b'}');
            200
        }
        Err(error) => {
            out.end.truncate(start);
            refuse(cx, id, &error, exchange.era, out)
        }
    }
}

async fn answer_batch(
    cx: &mut Context<'_>,
    client: &Client<'_>,
    view: View,
    members: &[&RawValue],
    out: &mut Output,
) -> u16 {
    cx.entry.rpc = Some("batch".into());
    if !negotiation::allows_batches(client.headers) || !(1..=LARGEST_BATCH).contains(&members.len())
    {
        return refuse(
            cx,
            None,
            &RpcError::BatchRefused {
                most: LARGEST_BATCH,
            },
            Era::Legacy,
            out,
        );
    }
    for member in members {
        let request = match envelope::message(member.get()) {
            Ok(Message::Notification { .. }) => continue,
            Ok(Message::Request(request)) if negotiation::fits_in_batch(&request) => Ok(request),
            Ok(Message::Request(request)) => Err(Rejected {
                id: Some(request.id),
                error: RpcError::NotForBatch,
            }),
            Err(rejected) => Err(rejected),
        };
        out.end.push(if out.is_empty() { b'[' } else { b',' });
        let mut cx = cx.fork();
        match &request {
            Ok(request) => {
                cx.entry.rpc = Some(request.method.to_string().into());
                answer(
                    &mut cx,
                    &Exchange {
                        request,
                        caller: client.caller,
                        view,
                        era: Era::Legacy,
                    },
                    out,
                )
                .await
            }
            Err(Rejected { id, error }) => refuse(&mut cx, *id, error, Era::Legacy, out),
        };
        cx.entry.succeed();
    }
    if out.is_empty() {
        return 202;
    }
    out.end.push(b']');
    200
}

fn refuse(
    cx: &mut Context<'_>,
    id: Option<&RawValue>,
    error: &RpcError,
    era: Era,
    out: &mut Output,
) -> u16 {
    cx.entry.conclude(error.outcome());
    write_error(id, error, cx.snapshot.plan.project.language, &mut out.end);
    error.status(era)
}

fn write_error(id: Option<&RawValue>, error: &RpcError, language: Language, out: &mut Vec<u8>) {
    open_response(id, out);
    out.extend_from_slice(b"\"error\":");
    write_json(out, &error.to_json(language));
    out.push(b'}');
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
