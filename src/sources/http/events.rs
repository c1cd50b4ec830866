//! Reads a body of server-sent events as it arrives.

use std::num::NonZeroUsize;
use std::time::Duration;

use bytes::Bytes;
use http::Response;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, HeaderValue};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use sse_core::{SseDecoder, SseEvent};

use super::Service;
use super::connection::{HeldConnection, SendError};
use crate::call::{Failure, media_type};
use crate::sources::error_chain;

const EVENT_STREAM: &str = "text/event-stream";
/// A stream that has not ended this long after its last useful event loses its connection.
const END_TIMEOUT: Duration = Duration::from_millis(500);
const MAX_FRAMES_AFTER_END: usize = 8;

/// Dropping this closes the connection.
pub struct EventStream {
    source: String,
    body: Incoming,
    connection: HeldConnection,
    decoder: SseDecoder,
    max_bytes: usize,
    /// What has arrived and is not yet decoded.
    chunk: Bytes,
    /// The size of the last chunk, until `Event::Nothing` has reported it.
    unreported_bytes: usize,
    /// How long the service asks a client to wait before it reconnects.
    pub retry: Option<Duration>,
}

pub enum Event {
    Data(Bytes),
    /// A chunk of this size holds no further event. Its reader may want to slow down.
    Nothing {
        bytes: usize,
    },
}

impl Service {
    /// Makes the service ask for JSON or events. An answer with events then has them in `events`.
    pub fn with_event_streams(mut self) -> Self {
        let accepted = HeaderValue::from_static("application/json, text/event-stream");
        self.sent_headers.insert(ACCEPT, accepted);
        // Compression would hold events back.
        let unpacked = HeaderValue::from_static("identity");
        self.sent_headers.insert(ACCEPT_ENCODING, unpacked);
        self.streams_events = true;
        self
    }

    pub(super) fn is_event_stream(&self, response: &Response<Incoming>) -> bool {
        let has_events = |value: &HeaderValue| {
            let content_type = value.to_str().unwrap_or_default();
            media_type(content_type).eq_ignore_ascii_case(EVENT_STREAM)
        };
        self.streams_events
            && response.status().is_success()
            && response.headers().get(CONTENT_TYPE).is_some_and(has_events)
    }
}

impl EventStream {
    /// `max_bytes` is the maximum size of one event.
    pub(super) fn new(
        source: &str,
        body: Incoming,
        connection: HeldConnection,
        max_bytes: usize,
    ) -> Self {
        let limit = NonZeroUsize::new(max_bytes).unwrap_or(NonZeroUsize::MIN);
        Self {
            source: source.into(),
            body,
            connection,
            decoder: SseDecoder::with_limit(limit),
            max_bytes,
            chunk: Bytes::new(),
            unreported_bytes: 0,
            retry: None,
        }
    }

    /// Returns `None` when the service has ended the stream.
    pub async fn next(&mut self) -> Result<Option<Event>, Failure> {
        loop {
            match self.decoder.next(&mut self.chunk) {
                Some(Ok(SseEvent::Message(event))) => {
                    return Ok(Some(Event::Data(event.data.into())));
                }
                Some(Ok(SseEvent::Retry(wait))) => {
                    self.retry = Some(Duration::from_millis(wait.into()));
                }
                Some(Err(_)) => {
                    let limit = self.max_bytes;
                    return Err(Failure::ResponseTooLarge { limit });
                }
                None if self.unreported_bytes > 0 => {
                    let bytes = std::mem::take(&mut self.unreported_bytes);
                    return Ok(Some(Event::Nothing { bytes }));
                }
                None => {
                    let Some(frame) = self.body.frame().await else {
                        return Ok(None);
                    };
                    let broken = |error| SendError::Closed(error_chain(&error)).of(&self.source);
                    self.chunk = frame.map_err(broken)?.into_data().unwrap_or_default();
                    self.unreported_bytes = self.chunk.len();
                }
            }
        }
    }

    pub fn last_id(&self) -> Option<&str> {
        self.decoder.last_event_id().map(|id| &**id)
    }

    /// Takes over the position and the `retry` of the stream that this one resumes.
    pub fn continue_from(&mut self, ended: &Self) {
        let last_id = ended.decoder.last_event_id().cloned();
        self.decoder.reconnect_with_id(last_id);
        self.retry = ended.retry;
    }

    /// Keeps the connection for the next request, if the stream ends soon.
    pub fn release(self) {
        let Self {
            mut body,
            connection,
            ..
        } = self;
        if body.is_end_stream() {
            return connection.release();
        }
        tokio::spawn(tokio::time::timeout(END_TIMEOUT, async move {
            for _ in 0..MAX_FRAMES_AFTER_END {
                if body.frame().await.is_none() {
                    return connection.release();
                }
            }
        }));
    }
}
