//! The MCP endpoint over HTTP. It responds with one JSON body, or with a stream of events.

use std::convert::Infallible;
use std::sync::Arc;

use actix_web::body::SizedStream;
use actix_web::http::header::{HeaderMap, HeaderName};
use actix_web::{HttpRequest, HttpResponse};
use bytes::Bytes;

use super::events::{self, Connection, Next, RunningCall};
use super::request_body::RequestBody;
use super::{ListenerState, bulk, header_in, response};
use crate::call::{Failure, JSON, Reply};
use crate::mcp::{self, FollowUp, ResponseBody, Session, Subscription, ViewChoice};
use crate::pipeline::{self, Context};
use crate::plan::{Builtin, Caller, Origin, Route};

const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

pub async fn serve<'a>(
    cx: &mut Context<'a>,
    listener: &ListenerState,
    route: &'a Route,
    request: &HttpRequest,
    body: &mut RequestBody,
) -> Result<HttpResponse, Failure> {
    let caller = pipeline::check_access(cx, route).await?;
    let has_exemption = route.limits.quota.is_set() && FollowUp::is_possible(&cx.snapshot.plan);
    let choice = ViewChoice::from_query(request.query_string());
    let (admission, choice, body) = match pipeline::charge(cx, route, caller.clone()).await {
        Ok(admission) => {
            let choice = choice?;
            let body = body.read(admission.limits, &cx.memory).await?;
            // A follow-up must not hold the permit that its call is about to need.
            let is_exempt = has_exemption && FollowUp::is_all_of(&body);
            (Some(admission).filter(|_| !is_exempt), choice, body)
        }
        Err(refusal) if has_exemption => {
            let body = Box::pin(read_follow_up(cx, route, &caller, body)).await;
            let body = body.ok_or(refusal)?;
            (None, choice?, body)
        }
        Err(refusal) => return Err(refusal),
    };
    let is_large = bulk::is_large(&body);
    let response = if is_large {
        let sent = request.headers().clone();
        let rest =
            async move |cx: &mut Context<'_>| respond(cx, &caller, &choice, &sent, &body).await;
        Box::pin(bulk::finish(cx, rest)).await
    } else {
        respond(cx, &caller, &choice, request.headers(), &body).await
    };
    Ok(match response? {
        mcp::Response::Complete { status, body } => complete(status, body),
        mcp::Response::NewSession { id, body } => {
            let mut response = complete(200, body);
            response::set(&mut response, SESSION_ID, id);
            response
        }
        mcp::Response::Stream(subscription) => {
            events::of_subscription(subscription, Connection::of(request, listener, cx))
        }
        mcp::Response::Conversation(call) => {
            let connection = Connection::of(request, listener, cx);
            let call = RunningCall::start(call, connection, admission, is_large);
            Box::pin(converse(cx, call)).await?
        }
    })
}

async fn respond(
    cx: &mut Context<'_>,
    caller: &Arc<Caller>,
    choice: &ViewChoice,
    sent: &HeaderMap,
    body: &[u8],
) -> Result<mcp::Response, Failure> {
    let accepts_stream = || events::are_accepted(sent);
    let headers = headers(sent, &accepts_stream);
    mcp::serve(cx, &client(caller, choice, &headers), body).await
}

/// Returns the body of a request that the endpoint's limits have refused, if it is a follow-up.
async fn read_follow_up(
    cx: &Context<'_>,
    route: &Route,
    caller: &Caller,
    body: &mut RequestBody,
) -> Option<Bytes> {
    let _slot = FollowUp::slot(cx)?;
    let mut limits = cx.snapshot.plan.limits_for(route, caller);
    limits.max_body = limits.max_body.min(FollowUp::MAX_BYTES);
    let body = body.read(limits, &cx.memory).await.ok()?;
    FollowUp::is_all_of(&body).then_some(body)
}

/// The response is a stream only if the call has a message to send before its result.
async fn converse(cx: &mut Context<'_>, mut call: RunningCall) -> Result<HttpResponse, Failure> {
    match call.next().await {
        Some(Next::Message(first)) => Ok(call.stream(first)),
        Some(Next::End(ending)) => {
            cx.record.retry_after = ending.retry_after;
            Ok(complete(ending.status, ending.body))
        }
        None => Err(Failure::internal("the call ended without a response")),
    }
}

fn complete(status: u16, body: ResponseBody) -> HttpResponse {
    if body.is_empty() {
        return response::from_reply(Reply {
            status,
            ..Reply::empty()
        });
    }
    let size = body.len() as u64;
    let pieces = body.pieces().map(Ok::<_, Infallible>);
    response::with_body(
        status,
        JSON,
        SizedStream::new(size, futures_util::stream::iter(pieces)),
    )
}

/// Responds to a request to the endpoint whose method is not POST. With `mcp.sessions`, a GET opens
/// a stream of list changes. Any other is refused, and so is DELETE, because a session that is not
/// stored cannot be ended.
pub async fn serve_other_method<'a>(
    cx: &mut Context<'a>,
    listener: &ListenerState,
    route: &'a Route,
    request: &HttpRequest,
) -> Result<HttpResponse, Failure> {
    let admission = pipeline::admit(cx, route).await?;
    let plan = &cx.snapshot.plan;
    let accepts_stream = || events::are_accepted(request.headers());
    let headers = headers(request.headers(), &accepts_stream);
    let no_choice = ViewChoice::default();
    Session::named_by(cx, &client(&admission.caller, &no_choice, &headers)).await?;
    let has_stream = plan.streams_list_changes();
    if has_stream
        && route.is(Builtin::EndpointRefusal)
        && request.method() == "GET"
        && !headers.is_modern()
        && accepts_stream()
    {
        // The stream tells about lists, so its caller must be one who may ask for them.
        pipeline::check_access(cx, plan.served_endpoint().ok_or(Failure::NoRoute)?).await?;
        cx.record.route = Some(route);
        let choice = ViewChoice::from_query(request.query_string())?;
        let subscription = Subscription::for_get(cx, &admission.caller, &choice)?;
        let connection = Connection::of(request, listener, cx);
        return Ok(events::of_subscription(subscription.into(), connection));
    }
    let mut allow = String::from(if has_stream { "POST, GET" } else { "POST" });
    if cx.origin != Origin::Absent {
        allow += ", OPTIONS";
    }
    Err(Failure::MethodNotAllowed { allow })
}

fn headers<'a>(sent: &'a HeaderMap, accepts_stream: &'a dyn Fn() -> bool) -> mcp::Headers<'a> {
    mcp::Headers {
        version: header_in(sent, "mcp-protocol-version"),
        method: header_in(sent, "mcp-method"),
        name: header_in(sent, "mcp-name"),
        session: header_in(sent, SESSION_ID),
        accepts_stream,
    }
}

fn client<'a>(
    caller: &'a Arc<Caller>,
    choice: &'a ViewChoice,
    headers: &'a mcp::Headers,
) -> mcp::Client<'a> {
    mcp::Client {
        caller,
        choice,
        headers: Some(headers),
        session: None,
    }
}
