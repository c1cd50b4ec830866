//! Reads the body of a request, within the call's limits and its caller's memory.

use std::rc::Rc;

use actix_web::HttpRequest;
use actix_web::http::header::{CONTENT_LENGTH, TRANSFER_ENCODING};
use actix_web::web::Payload;
use bytes::Bytes;
use futures_util::StreamExt;

use super::header;
use super::intake::{Intake, Phase};
use crate::call::{Failure, Problem};
use crate::memory::{Account, SMALL_BYTES};
use crate::plan::{Deadline, Limits};

pub const BODY: &str = "body";

pub struct RequestBody {
    payload: Payload,
    intake: Rc<Intake>,
    /// This is `None` for a body that comes in chunks.
    length: Option<u64>,
    is_read: bool,
}

impl RequestBody {
    pub fn of(request: &HttpRequest, payload: Payload) -> Self {
        let intake: Rc<Intake> = request.conn_data().cloned().unwrap_or_default();
        intake.enter(Phase::Working);
        let length = match header(request, CONTENT_LENGTH) {
            _ if request.headers().contains_key(TRANSFER_ENCODING) => None,
            Some(length) => str::from_utf8(length).ok().and_then(|it| it.parse().ok()),
            None => Some(0),
        };
        Self {
            payload,
            intake,
            length,
            is_read: false,
        }
    }

    /// A body whose declared length is too great is refused unread. A body that stalls is refused at
    /// the timeout.
    pub async fn read(&mut self, limits: Limits, memory: &Account) -> Result<Bytes, Failure> {
        let too_large = Failure::BodyTooLarge {
            limit: limits.max_body,
        };
        let declared = match usize::try_from(self.length.unwrap_or(0)) {
            Ok(declared) if declared <= limits.max_body => declared,
            _ => return Err(too_large),
        };
        let used_before = memory.used();
        memory.take(declared)?;
        self.intake.enter(Phase::Body);
        let mut body = Vec::with_capacity(declared);
        let reading = async {
            while let Some(chunk) = self.payload.next().await {
                let chunk = chunk.map_err(|_| Failure::invalid(BODY, Problem::Incomplete))?;
                let length = body.len() + chunk.len();
                if length > limits.max_body {
                    return Err(too_large);
                }
                if length > declared {
                    memory.take_up_to(used_before + length)?;
                }
                body.extend_from_slice(&chunk);
            }
            Ok(())
        };
        let result = Deadline::after(limits.timeout).bound(reading).await;
        self.intake.enter(Phase::Working);
        self.is_read = result.is_ok();
        result.map(|()| body.into())
    }

    pub fn intake(&self) -> &Intake {
        &self.intake
    }

    /// Returns whether the connection can take another request. It cannot if much of this one's body
    /// may be still to come.
    pub fn finish(self) -> bool {
        let is_short = self.length.is_some_and(|it| it <= SMALL_BYTES as u64);
        if self.is_read || is_short {
            self.intake.enter(Phase::Head);
            return true;
        }
        self.intake.close_with_unread(self.payload);
        false
    }
}
