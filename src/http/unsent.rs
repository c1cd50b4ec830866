//! Keeps an answer in its caller's account until the answer has been sent.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use actix_web::HttpResponse;
use actix_web::body::{BodySize, BoxBody, MessageBody};
use bytes::Bytes;

use super::socket::TURN_BYTES;
use crate::memory::{Account, SMALL_BYTES};

struct Unsent {
    body: BoxBody,
    rest_of_piece: Bytes,
    _memory: Account,
}

/// Gives back all of the request's memory but that of its answer.
pub fn counted(response: HttpResponse, memory: &Account) -> HttpResponse {
    let used = memory.used();
    match response.body().size() {
        // The call behind a stream may still be running.
        BodySize::Stream => {}
        BodySize::Sized(size) if used.min(size as usize) > SMALL_BYTES => {
            memory.settle_at(used.min(size as usize));
        }
        BodySize::Sized(_) | BodySize::None => return response,
    }
    response.map_body(|_, body| {
        BoxBody::new(Unsent {
            body,
            rest_of_piece: Bytes::new(),
            _memory: memory.clone(),
        })
    })
}

impl MessageBody for Unsent {
    type Error = <BoxBody as MessageBody>::Error;

    fn size(&self) -> BodySize {
        self.body.size()
    }

    /// actix-web may copy a piece whole, and sends it in one go. So a piece is no longer than a turn.
    fn poll_next(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<Result<Bytes, Self::Error>>> {
        if self.rest_of_piece.is_empty() {
            match ready!(Pin::new(&mut self.body).poll_next(cx)) {
                Some(Ok(piece)) => self.rest_of_piece = piece,
                end => return Poll::Ready(end),
            }
        }
        let length = self.rest_of_piece.len().min(TURN_BYTES);
        Poll::Ready(Some(Ok(self.rest_of_piece.split_to(length))))
    }
}
