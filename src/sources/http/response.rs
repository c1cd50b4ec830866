//! Reads a service's response within the call's limits.

use std::io::Write;
use std::pin::pin;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::future::poll_immediate;
use http::Response;
use hyper::body::Incoming;

use super::charset::convert_to_utf8;
use super::connection::{Connection, SendError};
use super::events::EventStream;
use super::packing::{Body, Packing};
use super::{Answer, Service, Terms};
use crate::call::{Failure, LimitedBuffer};
use crate::memory::Meter;
use crate::plan::Deadline;
use crate::sources::error_chain;

/// Reading a short error response to its end keeps the connection usable.
const MAX_ERROR_BODY_BYTES: usize = 16 << 10;

impl Service {
    pub(super) async fn receive(
        &self,
        mut response: Response<impl Body>,
        terms: Terms<'_>,
    ) -> Result<Answer, Failure> {
        let is_packing = terms.packs_body && response.status().is_success();
        let body = if is_packing {
            let body = Box::pin(self.packed_body(&mut response, terms));
            terms.deadline.bound(body).await?
        } else if response.status().is_success() {
            let mut body = pin!(self.whole_body(&mut response, Vec::new(), terms));
            // A short body comes with its head, and then needs no timer.
            let body = match poll_immediate(&mut body).await {
                Some(body) => body,
                None => terms.deadline.bound(body).await,
            };
            body.map_err(|failure| {
                if terms.writes {
                    failure.after_write(true)
                } else {
                    failure
                }
            })?
        } else {
            Box::pin(start_of_body(&mut response, terms.deadline)).await
        };
        let (head, _) = response.into_parts();
        let (content_type, body) = if is_packing {
            ("application/gzip".into(), body)
        } else {
            convert_to_utf8(&head.headers, body)
        };
        Ok(Answer {
            status: head.status,
            headers: head.headers,
            content_type,
            body: body.into(),
            last_request: None,
            why_not_followed: None,
            token: None,
            events: None,
        })
    }

    pub(super) fn receive_events(
        &self,
        response: Response<Incoming>,
        connection: Connection,
        terms: Terms,
    ) -> Answer {
        let (head, body) = response.into_parts();
        let events = EventStream::new(&self.name, body, connection.hold(), terms.max_bytes);
        Answer {
            status: head.status,
            headers: head.headers,
            content_type: String::new(),
            body: Bytes::new(),
            last_request: None,
            why_not_followed: None,
            token: None,
            events: Some(Box::new(events)),
        }
    }

    async fn packed_body(
        &self,
        response: &mut Response<impl Body>,
        terms: Terms<'_>,
    ) -> Result<Vec<u8>, Failure> {
        let encoder = GzEncoder::new(Vec::new(), Compression::fast());
        let encoder = self.whole_body(response, encoder, terms).await?;
        encoder.finish().map_err(Failure::internal)
    }

    async fn whole_body<W: Write>(
        &self,
        response: &mut Response<impl Body>,
        out: W,
        terms: Terms<'_>,
    ) -> Result<W, Failure> {
        let max_bytes = terms.max_bytes;
        let too_large = || Failure::ResponseTooLarge { limit: max_bytes };
        let packing = Packing::of(response.headers());
        let mut meter = Meter::new(terms.memory.clone());
        if packing == Packing::None {
            let declared = response.body().size_hint().lower();
            if declared > max_bytes as u64 {
                return Err(too_large());
            }
            meter.reach(declared as usize)?;
        }
        let mut body = LimitedBuffer::around(meter.around(out), max_bytes);
        let read = packing.read(response.body_mut(), &mut body).await;
        read.map_err(|error| match body.bytes.refusal.take() {
            Some(refusal) => refusal,
            None if body.has_overflowed => too_large(),
            None => self.failure(SendError::NoResponse(error_chain(&*error))),
        })?;
        Ok(body.bytes.inner)
    }
}

/// The status decides a failure. The body only explains it, so a partial body is enough.
async fn start_of_body(response: &mut Response<impl Body>, deadline: Deadline) -> Vec<u8> {
    let mut body = LimitedBuffer::new(MAX_ERROR_BODY_BYTES);
    let packing = Packing::of(response.headers());
    let read = packing.read(response.body_mut(), &mut body);
    let _ = deadline.bound(async { Ok(read.await.is_ok()) }).await;
    if packing == Packing::Unsupported {
        body.bytes.clear();
    }
    body.bytes
}
