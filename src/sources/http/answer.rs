//! A service's answer, and the reply or failure that its status stands for.

use std::sync::Arc;

use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{HeaderMap, StatusCode};

use super::access_token::AccessToken;
use super::charset::is_text;
use super::connection::SendError;
use super::events::EventStream;
use super::packing::Packing;
use super::{Request, Service};
use crate::call::{Failure, Reply, ReportedError, RuleCode, UpstreamRefusal, abridged};

const MAX_EXCERPT_BYTES: usize = 1000;

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// The type of `body`, which is unpacked and converted to UTF-8.
    pub content_type: String,
    /// If the status is not a success, this may be only the start of the body.
    pub body: Bytes,
    /// If the gateway has followed redirects, the request that got this answer.
    pub last_request: Option<Box<Request>>,
    /// If this is a redirect, the reason why the gateway has not followed it.
    pub why_not_followed: Option<&'static str>,
    /// If the service streams events and this is such a stream, it takes the place of `body`.
    pub events: Option<Box<EventStream>>,
    /// The OAuth token that the request had. It stays among the values to redact while it is held.
    pub(super) token: Option<Arc<AccessToken>>,
}

impl Answer {
    /// Whether the service has not acted, and wants the same request at another URL.
    pub fn asks_to_repeat(&self) -> bool {
        matches!(self.status.as_u16(), 307 | 308)
    }

    /// Whether the body is in a `Content-Encoding` that the gateway cannot unpack.
    pub fn is_packed(&self) -> bool {
        Packing::of(&self.headers) == Packing::Unsupported && !self.body.is_empty()
    }

    pub fn is_text(&self) -> bool {
        self.content_type.parse().is_ok_and(|media| is_text(&media))
    }

    pub fn retry_after(&self) -> Option<String> {
        let time = self.headers.get(RETRY_AFTER)?.to_str().ok()?;
        (time.len() < 40).then(|| time.to_owned())
    }
}

impl From<Answer> for Reply {
    fn from(answer: Answer) -> Self {
        Self {
            status: answer.status.as_u16(),
            content_type: answer.content_type.into(),
            ..Self::json(answer.body)
        }
    }
}

impl Service {
    /// Fails unless the answer's status is a success.
    pub fn check_status(&self, answer: &Answer, writes: bool) -> Result<(), Failure> {
        if answer.status.is_success() {
            return Ok(());
        }
        let failure = self.refusal(answer);
        Err(
            if writes && !answer.status.is_client_error() && !answer.asks_to_repeat() {
                failure.after_write(false)
            } else {
                failure
            },
        )
    }

    /// Returns the failure for a success whose body is needed, and is still packed.
    pub fn packed_body_error(&self, writes: bool) -> Failure {
        let cause = "its Content-Encoding is neither gzip nor deflate".into();
        let failure = self.failure(SendError::NoResponse(cause));
        if writes {
            failure.after_write(true)
        } else {
            failure
        }
    }

    /// Returns the failure for an answer for which a rule holds. `message` is the outcome of the
    /// rule's template. The body is not shown to the caller, because the rule may be there to hide
    /// it.
    pub fn reported_error(
        &self,
        answer: &Answer,
        code: RuleCode,
        message: Result<String, Failure>,
    ) -> Failure {
        let status = answer.status.as_u16();
        let cause = match &message {
            Err(failure) => Some(self.excerpt(&failure.for_operator())),
            Ok(_) if code.is_refusal() => None,
            Ok(_) => Some(format!("status {status}: {}", self.body_excerpt(answer))),
        };
        let message = self.excerpt(&message.unwrap_or_default());
        Failure::UpstreamReported(Box::new(ReportedError {
            source: self.name.clone(),
            status,
            code,
            message: Some(message).filter(|message| !message.is_empty()),
            cause,
            is_private: false,
            retry_after: answer.retry_after(),
        }))
    }

    fn body_excerpt(&self, answer: &Answer) -> String {
        self.excerpt(&String::from_utf8_lossy(&answer.body))
    }

    /// Returns the start of the text, with the source's secrets masked.
    fn excerpt(&self, text: &str) -> String {
        self.redact_in(&abridged(text.trim(), MAX_EXCERPT_BYTES))
    }

    /// Returns the failure for an answer whose status is not a success.
    pub fn refusal(&self, answer: &Answer) -> Failure {
        let status = answer.status.as_u16();
        match status {
            400 | 404 | 409 | 422 | 429 => {
                let refusal = UpstreamRefusal {
                    source: self.name.clone(),
                    status,
                    excerpt: self.body_excerpt(answer),
                    is_private: false,
                    retry_after: answer.retry_after(),
                };
                Failure::UpstreamRefused(Box::new(refusal))
            }
            _ => self.unusable_answer(answer),
        }
    }

    /// Returns the failure for an answer that only the operator can do anything about.
    pub fn unusable_answer(&self, answer: &Answer) -> Failure {
        let status = answer.status.as_u16();
        Failure::UpstreamFailed {
            source: self.name.clone(),
            status: Some(status),
            cause: match answer.why_not_followed {
                Some(reason) => {
                    format!("status {status}: the redirect was not followed, because {reason}")
                }
                None => format!("status {status}: {}", self.body_excerpt(answer)),
            },
            retry_after: answer.retry_after(),
        }
    }
}
