//! The MCP endpoint over HTTP. It responds with one JSON body, or with a stream of events.

use std::convert::Infallible;
use std::sync::Arc;

use actix_web::body::SizedStream;
use actix_web::http::header::HeaderName;
use actix_web::web::Payload;
use actix_web::{HttpRequest, HttpResponse};
use bytes::Bytes;

use super::events::{self, Connection, Next, RunningCall};
use super::{ListenerState, arguments, header, response};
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
    payload: Payload,
) -> Result<HttpResponse, Failure> {
    let caller = pipeline::check_access(cx, route).await?;
    let has_exemption = route.limits.quota.is_set() && FollowUp::is_possible(&cx.snapshot.plan);
    let choice = ViewChoice::from_query(request.query_string());
    let (admission, choice, body) = match pipeline::charge(cx, route, caller.clone()).await {
        Ok(admission) => {
            let choice = choice?;
            let body = arguments::body(request, payload, admission.limits).await?;
            // A follow-up must not hold the permit that its call is about to need.
            let is_exempt = has_exemption && FollowUp::is_all_of(&body);
            (Some(admission).filter(|_| !is_exempt), choice, body)
        }
        Err(refusal) if has_exemption => {
            let body = Box::pin(read_follow_up(cx, route, &caller, request, payload)).await;
            let body = body.ok_or(refusal)?;
            (None, choice?, body)
        }
        Err(refusal) => return Err(refusal),
    };
    let accepts_stream = || events::are_accepted(request);
    let headers = headers(request, &accepts_stream);
    let client = client(&caller, &choice, &headers);
    Ok(match mcp::serve(cx, &client, &body).await? {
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
            let call = RunningCall::start(call, connection, admission);
            Box::pin(converse(cx, call)).await?
        }
    })
}

/// Returns the body of a request that the endpoint's limits have refused, if it is a follow-up.
async fn read_follow_up(
    cx: &Context<'_>,
    route: &Route,
    caller: &Caller,
    request: &HttpRequest,
    payload: Payload,
) -> Option<Bytes> {
    let _slot = FollowUp::slot(cx)?;
    let mut limits = cx.snapshot.plan.limits_for(route, caller);
    limits.max_body = limits.max_body.min(FollowUp::MAX_BYTES);
    let body = arguments::body(request, payload, limits).await.ok()?;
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
    let accepts_stream = || events::are_accepted(request);
    let headers = headers(request, &accepts_stream);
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

fn headers<'a>(request: &'a HttpRequest, accepts_stream: &'a dyn Fn() -> bool) -> mcp::Headers<'a> {
    mcp::Headers {
        version: header(request, "mcp-protocol-version"),
        method: header(request, "mcp-method"),
        name: header(request, "mcp-name"),
        session: header(request, SESSION_ID),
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
