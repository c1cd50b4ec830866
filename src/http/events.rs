//! The responses of the MCP endpoint that are streams of events.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;

use actix_web::http::header::{ACCEPT, AUTHORIZATION, CACHE_CONTROL, HeaderMap, ORIGIN};
use actix_web::{HttpRequest, HttpResponse};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::{ListenerState, bulk, header};
use crate::call::Failure;
use crate::mcp::{Conversation, Ending, Event, HEARTBEAT, Subscription, Transport, on_one_line};
use crate::pipeline::{Admission, Context};
use crate::plan::Route;
use crate::runtime::{LiveSnapshot, Snapshot};
use crate::trace::{self, Span};

const EVENT_STREAM: &str = "text/event-stream";
const MAX_QUEUED_MESSAGES: usize = 4;

/// The credentials of a stream's caller. They are checked again under each later snapshot.
pub struct Connection {
    listener: ListenerState,
    authorization: Option<Box<[u8]>>,
    origin: Option<Box<[u8]>>,
    address: Option<IpAddr>,
}

impl Connection {
    pub fn of(request: &HttpRequest, listener: &ListenerState, cx: &Context) -> Self {
        Self {
            listener: listener.clone(),
            authorization: header(request, AUTHORIZATION).map(Box::from),
            origin: header(request, ORIGIN).map(Box::from),
            address: cx.record.address,
        }
    }
}

impl Transport for Connection {
    fn live(&self) -> &LiveSnapshot {
        &self.listener.live
    }

    fn context<'a>(&'a self, snapshot: &'a Arc<Snapshot>) -> Context<'a> {
        let origin = self
            .listener
            .classify_origin(&snapshot.plan, self.origin.as_deref());
        let mut cx = Context::new(snapshot, origin, self.authorization.as_deref());
        cx.record.address = self.address;
        cx
    }

    fn endpoint<'a>(&self, cx: &mut Context<'a>) -> Result<&'a Route, Failure> {
        cx.snapshot.plan.served_endpoint().ok_or(Failure::NoRoute)
    }
}

/// A wildcard does not count, because scripts send one and expect JSON.
pub fn are_accepted(headers: &HeaderMap) -> bool {
    let is_refusal = |parameter: &str| {
        let quality = parameter.strip_prefix("q=");
        quality.is_some_and(|quality| quality.parse() == Ok(0.0))
    };
    let lists = headers.get_all(ACCEPT);
    lists
        .flat_map(|list| list.to_str().unwrap_or_default().split(','))
        .any(|range| {
            let mut parts = range.split(';').map(str::trim);
            let name = parts.next().unwrap_or_default();
            name.eq_ignore_ascii_case(EVENT_STREAM) && !parts.any(is_refusal)
        })
}

pub fn of_subscription(subscription: Box<Subscription>, connection: Connection) -> HttpResponse {
    response(stream::unfold(
        (subscription, connection),
        async |(mut subscription, connection)| {
            let event = subscription.next(&connection).await?;
            Some((event, (subscription, connection)))
        },
    ))
}

/// A call that runs as a task of its own, so that a client that reads slowly cannot hold up its
/// transaction. Dropping this cancels the call.
pub struct RunningCall {
    task: JoinSet<Option<Ending>>,
    messages: mpsc::Receiver<Vec<u8>>,
}

pub enum Next {
    Message(Vec<u8>),
    End(Ending),
}

impl RunningCall {
    pub fn start(
        call: Box<Conversation>,
        connection: Connection,
        admission: Option<Admission>,
        is_large: bool,
    ) -> Self {
        let (outbox, messages) = mpsc::channel(MAX_QUEUED_MESSAGES);
        let mut task = JoinSet::new();
        let run = async move || call.run(&connection, &outbox, || drop(admission)).await;
        let running = async move {
            if is_large {
                Box::pin(bulk::run(run)).await
            } else {
                Some(run().await)
            }
        };
        task.spawn_local(trace::within(Span::current(), running));
        Self { task, messages }
    }

    /// Returns `None` after the end.
    pub async fn next(&mut self) -> Option<Next> {
        match self.messages.recv().await {
            Some(message) => Some(Next::Message(message)),
            None => self.task.join_next().await?.ok()?.map(Next::End),
        }
    }

    /// Streams the call's first message, and all that follows it.
    pub fn stream(self, first: Vec<u8>) -> HttpResponse {
        let rest = stream::unfold(self, async |mut call| {
            let event = match timeout(HEARTBEAT, call.next()).await {
                Err(_) => Event::Heartbeat,
                Ok(next) => Event::Message(match next? {
                    Next::Message(message) => message,
                    Next::End(ending) => ending.body.into_vec(),
                }),
            };
            Some((event, call))
        });
        response(stream::iter([Event::Message(first)]).chain(rest))
    }
}

fn response(events: impl Stream<Item = Event> + 'static) -> HttpResponse {
    let encode = |event| match event {
        Event::Message(json) => [b"data: ", &on_one_line(json)[..], b"\n\n"].concat().into(),
        Event::Heartbeat => Bytes::from_static(b":\n\n"),
    };
    HttpResponse::Ok()
        .content_type(EVENT_STREAM)
        .insert_header((CACHE_CONTROL, "no-cache"))
        .insert_header(("x-accel-buffering", "no"))
        .streaming(events.map(encode).map(Ok::<_, Infallible>))
}
