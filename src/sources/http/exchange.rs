//! Sends a request to a service and reads its answer.

use bytes::Bytes;
use futures_util::FutureExt;
use http::header::PROXY_AUTHORIZATION;
use http_body_util::Full;
use url::Position;

use super::connection::{Connection, SendError};
use super::turn::Turn;
use super::{Answer, PreparedRequest, Request, Service, span};
use crate::call::{Failure, Problem};
use crate::memory::Account;
use crate::plan::Deadline;
use crate::trace;

/// The maximum length of a path with its query, which is hyper's limit.
const MAX_TARGET_LENGTH: usize = 65_534;

/// What a call asks of its exchange with a service.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    /// Under a `rate`, callers with different names take turns.
    pub caller: &'a str,
    pub writes: bool,
    /// The maximum size of the answer's body.
    pub max_bytes: usize,
    /// Whether the body of a success is compressed with gzip as it arrives, to save memory.
    pub packs_body: bool,
    pub deadline: Deadline,
    /// The answer's body is taken from this account.
    pub memory: &'a Account,
}

impl Service {
    /// Returns the service's answer, whatever its status is. Dropping the future closes the
    /// connection, which is how HTTP cancels a request.
    pub async fn send(&self, request: &Request, terms: Terms<'_>) -> Result<Answer, Failure> {
        match &self.oauth {
            Some(oauth) => Box::pin(oauth.send(self, request, terms)).await,
            None => self.send_once(request, terms).await,
        }
    }

    /// Sends the request and follows its redirects, but does not repeat it after a 401.
    pub(super) async fn send_once(
        &self,
        request: &Request,
        terms: Terms<'_>,
    ) -> Result<Answer, Failure> {
        let answer = self.exchange(request, terms).await?;
        if answer.status.is_redirection() {
            return Box::pin(self.follow_redirects(request, answer, terms)).await;
        }
        Ok(answer)
    }

    /// Sends the request, and follows no redirect.
    pub(super) fn exchange(
        &self,
        request: &Request,
        terms: Terms<'_>,
    ) -> impl Future<Output = Result<Answer, Failure>> {
        let span = span::start(self, request.method);
        trace::run(span, self.transmit(request, terms), span::conclude)
    }

    /// If the service has just closed an idle connection, a read is sent once more on a new one.
    async fn transmit(&self, request: &Request, terms: Terms<'_>) -> Result<Answer, Failure> {
        let Terms {
            writes, deadline, ..
        } = terms;
        if let Some(mock) = &self.mock {
            let cause = "it has no canned answer".into();
            let response = mock(&self.prepare(request)?)
                .ok_or_else(|| self.failure(SendError::NotSent(cause)))?;
            return self.receive(response.map(Full::new), terms).await;
        }
        let mut may_reuse = true;
        loop {
            let mut outgoing = self.to_http_request(request)?;
            // A write that times out before it has a connection has not been sent.
            let Turn {
                permit: _permit,
                slot,
                token,
            } = if self.has_turns() {
                Box::pin(self.wait_for_turn(request, terms.caller, deadline)).await?
            } else {
                Turn::default()
            };
            if let (Some(oauth), Some(token)) = (&self.oauth, &token) {
                outgoing = self.to_http_request(&oauth.with_token(request, &token.value))?;
            }
            let mut connection = match may_reuse.then(|| self.connections.take_idle()).flatten() {
                Some(idle) => idle,
                None => Box::pin(deadline.bound(self.connect(may_reuse))).await?,
            };
            let response = connection.send(outgoing).map(Ok);
            let response = match slot {
                Some(slot) => Box::pin(deadline.bound(slot.spend_on(response))).await,
                None => deadline.bound(response).await,
            };
            let failure = match response {
                Ok(Ok(response)) if self.is_event_stream(&response) => {
                    let answer = self.receive_events(response, connection, terms);
                    return Ok(Answer { token, ..answer });
                }
                Ok(Ok(response)) => {
                    let answer = self.receive(response, terms).await;
                    if !deadline.has_passed() {
                        connection.release();
                    }
                    return answer.map(|answer| Answer { token, ..answer });
                }
                Ok(Err(error)) if connection.was_idle && error.allows_resending(writes) => {
                    may_reuse = false;
                    continue;
                }
                Ok(Err(error @ SendError::NotSent(_))) => return Err(self.failure(error)),
                Ok(Err(error)) => self.failure(error),
                Err(timeout) => timeout,
            };
            return Err(if writes {
                failure.after_write(false)
            } else {
                failure
            });
        }
    }

    async fn connect(&self, may_reuse: bool) -> Result<Connection<'_>, Failure> {
        if may_reuse && let Some(idle) = self.connections.wait_for_idle().await {
            return Ok(idle);
        }
        let opened = self.connections.open().await;
        opened.map_err(|error| self.failure(error))
    }

    fn to_http_request(&self, request: &Request) -> Result<http::Request<Full<Bytes>>, Failure> {
        let PreparedRequest {
            method,
            url,
            mut headers,
            body,
        } = self.prepare_with(self.sent_headers.clone(), request)?;
        span::add_context(&mut headers);
        let mut target = &url[Position::BeforePath..];
        if let Some(proxy) = self.connections.forwarding_proxy() {
            target = url.as_str();
            if let Some(authorization) = &proxy.authorization {
                headers.insert(PROXY_AUTHORIZATION, authorization.clone());
            }
        }
        if target.len() > MAX_TARGET_LENGTH {
            return Err(Failure::invalid(
                "URL",
                Problem::Length {
                    sign: "<=",
                    limit: MAX_TARGET_LENGTH as u64,
                },
            ));
        }
        let head = http::Request::builder().method(method.name()).uri(target);
        let mut request = head.body(Full::new(body)).map_err(Failure::internal)?;
        *request.headers_mut() = headers;
        Ok(request)
    }

    pub(super) fn failure(&self, error: SendError) -> Failure {
        error.of(&self.name)
    }
}
