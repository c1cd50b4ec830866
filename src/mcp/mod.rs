//! The MCP endpoint: JSON-RPC in both eras of the protocol. It stores no session.
//!
//! It uses no HTTP framework and has no access rules of its own. Routes are listed and called
//! through `plan` and `pipeline`.

mod cancellation;
mod completion;
mod conversation;
mod elicitation;
mod envelope;
mod era;
mod error;
mod follow_up;
mod invoke;
mod message_kind;
mod methods;
mod negotiation;
mod progress;
mod prompts;
mod resources;
mod response_body;
mod search;
mod session;
mod slot;
mod span;
mod subscription;
mod tool_call;
mod tools;
mod transport;
mod view;

pub use conversation::{Conversation, Ending};
pub use elicitation::deliver_answer;
pub use envelope::on_one_line;
pub use follow_up::FollowUp;
pub use invoke::{RawArguments, run as call};
pub use message_kind::{MessageKind, message_kind};
pub use response_body::ResponseBody;
pub use session::Session;
pub use subscription::{Event, HEARTBEAT, Subscription};
pub use transport::{Outbox, Transport};
pub use view::ViewChoice;

use std::sync::Arc;

use serde_json::value::RawValue;

use self::envelope::{Body, InvalidMessage, Message, Request};
use self::era::{Era, MODERN};
use self::error::RpcError;
use self::view::View;
use crate::call::{Failure, Form, Language, write_json};
use crate::memory::{SMALL_BYTES, weight_of_json};
use crate::pipeline::Context;
use crate::plan::Caller;

const MAX_BATCH_SIZE: usize = 50;

/// A caller who has been admitted to the endpoint.
pub struct Client<'a> {
    pub caller: &'a Arc<Caller>,
    pub choice: &'a ViewChoice,
    /// A client on standard input has no headers.
    pub headers: Option<&'a Headers<'a>>,
    /// The session of a client on standard input. Over HTTP, a header names the session.
    pub session: Option<&'a Session>,
}

/// The headers that MCP gives a meaning to.
pub struct Headers<'a> {
    pub version: Option<&'a [u8]>,
    pub method: Option<&'a [u8]>,
    pub name: Option<&'a [u8]>,
    pub session: Option<&'a [u8]>,
    /// Whether `Accept` allows a stream of events. Few requests need to know.
    pub accepts_stream: &'a dyn Fn() -> bool,
}

impl Headers<'_> {
    pub fn is_modern(&self) -> bool {
        self.version == Some(MODERN.as_bytes())
    }
}

pub enum Response {
    /// The body is JSON, or is empty if the message needs no response.
    Complete {
        status: u16,
        body: ResponseBody,
    },
    /// The response to an `initialize` over HTTP, with the id of the client's session.
    NewSession {
        id: String,
        body: ResponseBody,
    },
    Stream(Box<Subscription>),
    /// The transport must run this to get the response.
    Conversation(Box<Conversation>),
}

/// One request, with everything that its method needs.
struct Exchange<'a> {
    request: &'a Request<'a>,
    caller: &'a Caller,
    view: View,
    era: Era,
    /// The client's revision, if it is known and traces are on.
    revision: Option<&'static str>,
    /// For `initialize`: whether the client can get list-change notifications.
    announces_changes: bool,
    /// Whether a client of 2025 has sent the request alone over HTTP, and with no session.
    is_sessionless_http: bool,
}

struct Responded {
    status: u16,
    /// If there is one, the response is not to be sent. A client of 2025 must first show this form.
    form: Option<Box<Form>>,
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
    cx.memory.take(weight_of_json(body))?;
    let parsed = envelope::read(body);
    let named = match &parsed {
        // A client that starts again may still send the id that it had.
        Ok(Body::Single(Message::Request(request))) if request.is_handshake() => None,
        _ => match Session::named_by(cx, client).await {
            Ok(named) => named,
            // The id cannot be checked while the state is down, but most calls need no session.
            Err(Failure::SourceUnavailable { .. })
                if matches!(parsed, Ok(Body::Single(Message::Request(_)))) =>
            {
                None
            }
            Err(failure) => return Err(failure),
        },
    };
    let session = client.session.or(named.as_ref());
    let mut out = ResponseBody::from(Vec::with_capacity(512));
    let status = match &parsed {
        Ok(Body::Single(Message::Request(request))) => {
            match negotiation::era_of(request, client.headers) {
                Ok(era) => {
                    let session = session.filter(|_| era == Era::Legacy);
                    let is_http = client.headers.is_some();
                    let exchange = Exchange {
                        request,
                        caller: client.caller,
                        view,
                        era,
                        revision: span::revision(request, era, client.headers, session),
                        announces_changes: request.method == "initialize"
                            && (!is_http || cx.snapshot.plan.streams_list_changes()),
                        is_sessionless_http: is_http && era == Era::Legacy && session.is_none(),
                    };
                    return Ok(serve_request(cx, client, &exchange, session, body, out).await);
                }
                Err(error) => refuse(cx, Some(request.id), &error, Era::Modern, &mut out),
            }
        }
        Ok(body) => Box::pin(serve_other(cx, client, session, view, body, &mut out)).await?,
        Err(InvalidMessage { id, error }) => refuse(cx, *id, error, Era::Legacy, &mut out),
    };
    Ok(Response::Complete { status, body: out })
}

async fn serve_request(
    cx: &mut Context<'_>,
    client: &Client<'_>,
    exchange: &Exchange<'_>,
    session: Option<&Session>,
    message: &[u8],
    mut out: ResponseBody,
) -> Response {
    let Exchange { request, era, .. } = *exchange;
    cx.record.rpc = Some(request.method.to_string().into());
    if Conversation::is_needed(exchange, session) {
        let can_stream = client.headers.is_none_or(|it| (it.accepts_stream)());
        if can_stream || session.is_some() {
            let conversation =
                Conversation::new(cx, client, exchange, session, message, can_stream);
            return Response::Conversation(conversation.into());
        }
    }
    let status = if era == Era::Modern && request.method == "subscriptions/listen" {
        match Subscription::open(cx, exchange, client.choice) {
            Ok(subscription) => return Response::Stream(subscription.into()),
            Err(error) => refuse(cx, Some(request.id), &error, era, &mut out),
        }
    } else {
        respond(cx, exchange, &mut out).await.status
    };
    if cx.snapshot.plan.mcp.sessions
        && client.headers.is_some()
        && request.is_handshake()
        && let Some(session) = Session::declared_by(request)
        && let Some(id) = Box::pin(session.issue_id(cx, client.caller)).await
    {
        return Response::NewSession { id, body: out };
    }
    Response::Complete { status, body: out }
}

/// Serves a batch, or a message that gets no response. Returns the status.
async fn serve_other(
    cx: &mut Context<'_>,
    client: &Client<'_>,
    session: Option<&Session>,
    view: View,
    body: &Body<'_>,
    out: &mut ResponseBody,
) -> Result<u16, Failure> {
    match body {
        Body::Batch(members) => {
            cx.record.rpc = Some("batch".into());
            if !negotiation::allows_batches(client.headers)
                || !(1..=MAX_BATCH_SIZE).contains(&members.len())
            {
                let error = RpcError::BatchRefused {
                    max: MAX_BATCH_SIZE,
                };
                return Ok(refuse(cx, None, &error, Era::Legacy, out));
            }
        }
        Body::Single(Message::Notification { method, .. }) => {
            cx.record.rpc = Some(method.to_string().into());
        }
        Body::Single(_) => {}
    }
    // The transport over standard input has acted on the follow-ups already.
    if client.headers.is_some()
        && let Err(error) = follow_up::relay(cx, client, session, body).await?
    {
        return Ok(refuse(cx, None, &error, Era::Legacy, out));
    }
    Ok(match body {
        Body::Batch(members) => respond_to_batch(cx, client, view, members, out).await,
        Body::Single(_) => 202,
    })
}

/// Returns the JSON-RPC error for a failure, on a transport that has no HTTP status. It is empty
/// for a notification.
pub fn failure_response(body: &[u8], failure: &Failure, language: Language) -> Vec<u8> {
    let id = match envelope::read(body) {
        Ok(Body::Single(Message::Request(request))) => Some(request.id),
        Ok(Body::Single(_)) => return Vec::new(),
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

async fn respond(
    cx: &mut Context<'_>,
    exchange: &Exchange<'_>,
    out: &mut ResponseBody,
) -> Responded {
    let (start, own_before) = (out.buffer.len(), out.own_len());
    let id = Some(exchange.request.id);
    open_response(id, &mut out.buffer);
    out.buffer.extend_from_slice(b"\"result\":");
    let memory = cx.memory.clone();
    let call = memory.scope();
    let responded = match span::dispatch(cx, exchange, out).await {
        Ok(form) => {
            out.buffer.push(b'}');
            Responded { status: 200, form }
        }
        Err(error) => {
            out.buffer.truncate(start);
            let status = refuse(cx, id, &error, exchange.era, out);
            Responded { status, form: None }
        }
    };
    call.end_keeping(out.own_len() - own_before);
    responded
}

async fn respond_to_batch(
    cx: &mut Context<'_>,
    client: &Client<'_>,
    view: View,
    members: &[&RawValue],
    out: &mut ResponseBody,
) -> u16 {
    for member in members {
        let request = match envelope::message(member.get()) {
            Ok(Message::Notification { .. } | Message::Response { .. }) => continue,
            Ok(Message::Request(request)) if negotiation::fits_in_batch(&request) => Ok(request),
            Ok(Message::Request(request)) => Err(InvalidMessage {
                id: Some(request.id),
                error: RpcError::NotForBatch,
            }),
            Err(invalid) => Err(invalid),
        };
        out.buffer.push(if out.is_empty() { b'[' } else { b',' });
        let mut cx = cx.fork();
        let request = request.and_then(|request| with_room(request, &cx, out));
        match &request {
            Ok(request) => {
                cx.record.rpc = Some(request.method.to_string().into());
                let exchange = Exchange {
                    request,
                    caller: client.caller,
                    view,
                    era: Era::Legacy,
                    revision: span::revision(request, Era::Legacy, client.headers, client.session),
                    announces_changes: false,
                    is_sessionless_http: false,
                };
                respond(&mut cx, &exchange, out).await.status
            }
            Err(InvalidMessage { id, error }) => refuse(&mut cx, *id, error, Era::Legacy, out),
        };
        cx.record.succeed();
        out.end_member();
    }
    if out.is_empty() {
        return 202;
    }
    out.buffer.push(b']');
    200
}

/// Not every method counts its result before it writes it. So a batch that has grown stops once its
/// caller's share is full.
fn with_room<'a>(
    request: Request<'a>,
    cx: &Context,
    out: &ResponseBody,
) -> Result<Request<'a>, InvalidMessage<'a>> {
    let _trial = cx.memory.scope();
    match cx.memory.take(out.own_len().min(SMALL_BYTES)) {
        Ok(()) => Ok(request),
        Err(failure) => Err(InvalidMessage {
            id: Some(request.id),
            error: RpcError::from_failure(&failure, cx.snapshot.plan.project.language),
        }),
    }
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
