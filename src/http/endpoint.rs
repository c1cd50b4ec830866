//! The MCP endpoint over HTTP. It responds with one JSON body, or with a stream of events.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;

use actix_web::body::SizedStream;
use actix_web::http::header::{AUTHORIZATION, CACHE_CONTROL, ORIGIN};
use actix_web::web::Payload;
use actix_web::{HttpRequest, HttpResponse};
use bytes::Bytes;

use super::{ListenerState, arguments, header, response};
use crate::call::{Failure, JSON, Reply};
use crate::mcp::{self, Event, Subscription, ViewChoice};
use crate::pipeline::{self, Context};
use crate::plan::{Caller, Origin, Route};
use crate::runtime::Snapshot;

pub async fn serve<'a>(
    cx: &mut Context<'a>,
    listener: &ListenerState,
    route: &'a Route,
    request: &HttpRequest,
    payload: Payload,
) -> Result<HttpResponse, Failure> {
    let admission = pipeline::admit(cx, route).await?;
    let choice = ViewChoice::from_query(request.query_string())?;
    let body = arguments::body(request, payload, admission.limits).await?;
    let headers = mcp::Headers {
        version: header(request, "mcp-protocol-version"),
        method: header(request, "mcp-method"),
        name: header(request, "mcp-name"),
    };
    let client = mcp::Client {
        caller: &admission.caller,
        choice: &choice,
        headers: Some(&headers),
    };
    Ok(match mcp::serve(cx, &client, &body).await? {
        mcp::Response::Complete { status, body } if body.is_empty() => {
            response::from_reply(Reply {
                status,
                ..Reply::empty()
            })
        }
        mcp::Response::Complete { status, body } => {
            let size = body.len() as u64;
            let pieces = body.pieces().map(Ok::<_, Infallible>);
            response::with_body(
                status,
                JSON,
                SizedStream::new(size, futures_util::stream::iter(pieces)),
            )
        }
        mcp::Response::Stream(subscription) => stream(
            subscription,
            Subscriber::of(request, listener, cx.record.address),
        ),
    })
}

/// Refuses a request to the endpoint whose method is not POST.
pub async fn refuse<'a>(cx: &mut Context<'a>, route: &'a Route) -> Result<HttpResponse, Failure> {
    pipeline::admit(cx, route).await?;
    let allow = if cx.origin == Origin::Absent {
        "POST"
    } else {
        "POST, OPTIONS"
    };
    Err(Failure::MethodNotAllowed {
        allow: allow.into(),
    })
}

/// The credentials of a stream's caller. They are checked again under each later snapshot.
struct Subscriber {
    listener: ListenerState,
    authorization: Option<Box<[u8]>>,
    origin: Option<Box<[u8]>>,
    address: Option<IpAddr>,
}

impl Subscriber {
    fn of(request: &HttpRequest, listener: &ListenerState, address: Option<IpAddr>) -> Self {
        Self {
            listener: listener.clone(),
            authorization: header(request, AUTHORIZATION).map(Box::from),
            origin: header(request, ORIGIN).map(Box::from),
            address,
        }
    }

    async fn admit(&self, snapshot: &Arc<Snapshot>) -> Option<Arc<Caller>> {
        let origin = self
            .listener
            .classify_origin(&snapshot.plan, self.origin.as_deref());
        let mut cx = Context::new(snapshot, origin, self.authorization.as_deref());
        cx.record.address = self.address;
        cx.record.is_silent = true;
        pipeline::check_access(&mut cx, snapshot.plan.served_endpoint()?)
            .await
            .ok()
    }
}

fn stream(subscription: Box<Subscription>, subscriber: Subscriber) -> HttpResponse {
    let events = futures_util::stream::unfold(
        (subscription, subscriber),
        async |(mut subscription, subscriber)| {
            let event = match subscription
                .next(&subscriber.listener.live, async |snapshot| {
                    subscriber.admit(snapshot).await
                })
                .await?
            {
                Event::Message(json) => [b"data: ", &json[..], b"\n\n"].concat().into(),
                Event::Heartbeat => Bytes::from_static(b":\n\n"),
            };
            Some((Ok::<_, Infallible>(event), (subscription, subscriber)))
        },
    );
    HttpResponse::Ok()
        .content_type("text/event-stream")
        .insert_header((CACHE_CONTROL, "no-cache"))
        .insert_header(("x-accel-buffering", "no"))
        .streaming(events)
}
