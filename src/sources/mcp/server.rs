//! An MCP server as a snapshot has it. Each request finds or opens its session.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Map, Value};

use super::endpoint::Address;
use super::list::{ListKind, read_pages};
use super::pool::{Lease, Pool};
use super::session::Session;
use super::slot::Origin;
use super::{Delivery, RequestError, Response, Terms, span, unavailable};
use crate::call::Failure;
use crate::sources::http::retry;
use crate::trace;

pub struct Server {
    sessions: Arc<Sessions>,
    /// How many times a read is repeated after a failure that may pass.
    retries: u32,
    /// If this is set, it answers in place of the server, and nothing is started or sent.
    pub mock: Option<Box<MockServer>>,
}

/// A mock gets a method and its parameters. It returns `None` to act as a server that cannot be
/// reached.
pub type MockServer = dyn Fn(&str, &Map<String, Value>) -> Option<Response> + Send + Sync;

/// The part of a pool that the servers with equal settings share. A call keeps its snapshot, so
/// this is dropped only after the last call.
pub(super) struct Sessions {
    pub pool: Arc<Pool>,
    pub origin: Arc<Origin>,
    pub per_caller: bool,
}

/// What is done with a session, and may be done again with the next one.
trait Job: Sync {
    type Output;

    fn run(
        &self,
        session: &Session,
        terms: Terms,
    ) -> impl Future<Output = Result<Self::Output, RequestError>> + Send;
}

struct Call(&'static str, Map<String, Value>);

impl Server {
    pub(super) fn new(sessions: Arc<Sessions>, retries: u32) -> Self {
        Self {
            sessions,
            retries,
            mock: None,
        }
    }

    pub fn name(&self) -> &str {
        &self.sessions.origin.endpoint.name
    }

    pub fn redact_in(&self, text: &str) -> String {
        self.sessions.origin.endpoint.redact_in(text)
    }

    /// Returns a number that grows at each new session and each list-change notification.
    pub fn changes(&self) -> u64 {
        let origin = &self.sessions.origin;
        origin.starts.load(Relaxed) + origin.changes.load(Relaxed)
    }

    /// Checks that a call could reach the server. Nothing is sent to it, and no program is started.
    pub async fn check(&self) -> Result<(), Failure> {
        let Sessions { pool, origin, .. } = &*self.sessions;
        match &origin.endpoint.address {
            _ if self.mock.is_some() => Ok(()),
            Address::Http(service) => service.check().await,
            Address::Command(_) if pool.lease_if_open(origin).is_some() => Ok(()),
            Address::Command(program) if program.exists() && !pool.is_failing(origin) => Ok(()),
            Address::Command(_) => Err(unavailable(self.name(), "its program does not start")),
        }
    }

    /// Sends a request, within the source's `retry` if it reads. A write is never sent twice.
    /// Dropping the future cancels the request. `params` must have no `_meta`.
    pub async fn request(
        &self,
        method: &'static str,
        params: Map<String, Value>,
        terms: Terms<'_>,
    ) -> Result<Response, Failure> {
        if let Some(mock) = &self.mock {
            let no_mock = || unavailable(self.name(), "it has no canned answer");
            return mock(method, &params).ok_or_else(no_mock);
        }
        let call = Call(method, params);
        let attempt = || {
            let span = span::start(&self.sessions.origin.endpoint, method, &call.1);
            trace::run(span, self.run(&call, terms), span::conclude)
        };
        match attempt().await {
            Err(failure) if !terms.writes && self.retries > 0 => {
                let repeated = retry::repeat(failure, self.retries, terms.deadline, attempt);
                Box::pin(repeated).await
            }
            response => response,
        }
    }

    /// Returns the whole definitions from all pages, or none if the server does not offer the kind.
    pub async fn list(&self, kind: ListKind, terms: Terms<'_>) -> Result<Vec<Value>, Failure> {
        if self.mock.is_some() {
            let fetch = |params| self.request(kind.method(), params, terms);
            return read_pages(self.name(), kind, fetch).await;
        }
        self.run(&kind, terms).await
    }

    /// Like `list`, on any caller's open session. It returns `None` if there is none. It starts
    /// nothing, and does not put off the idle timeout.
    pub async fn list_if_open(
        &self,
        kind: ListKind,
        terms: Terms<'_>,
    ) -> Option<Result<Vec<Value>, Failure>> {
        let Sessions { pool, origin, .. } = &*self.sessions;
        let lease = pool.lease_if_open(origin)?;
        match lease.slot.open_session()?.list(kind, terms).await {
            Ok(items) => Some(Ok(items)),
            Err(RequestError::Failed(failure)) => Some(Err(failure)),
            Err(RequestError::SessionGone { cause, .. }) => {
                pool.discard(&lease.slot, &cause);
                None
            }
        }
    }

    async fn run<J: Job>(&self, job: &J, terms: Terms<'_>) -> Result<J::Output, Failure> {
        let pool = &self.sessions.pool;
        let mut may_repeat = true;
        loop {
            let lease = terms.deadline.bound(self.lease(terms.caller)).await?;
            let ready = async {
                let session = lease.session().await;
                let session = session.map_err(|cause| unavailable(self.name(), cause))?;
                Ok((session, pool.permit().await))
            };
            let (session, _permit) = terms.deadline.bound(ready).await?;
            match job.run(session, terms).await {
                Ok(output) => {
                    lease.slot.has_answered.store(true, Relaxed);
                    return Ok(output);
                }
                Err(RequestError::Failed(failure)) => return Err(failure),
                Err(RequestError::SessionGone { cause, delivery }) => {
                    pool.discard(&lease.slot, &cause);
                    if !may_repeat || (terms.writes && delivery != Delivery::Unsent) {
                        let failure = unavailable(self.name(), cause);
                        return Err(match delivery {
                            Delivery::Unknown => terms.after_sending(failure),
                            Delivery::Unsent | Delivery::Refused => failure,
                        });
                    }
                    may_repeat = false;
                }
            }
        }
    }

    async fn lease(&self, caller: &str) -> Result<Lease<'_>, Failure> {
        let sessions = &self.sessions;
        let caller = if sessions.per_caller { caller } else { "" };
        let lease = sessions.pool.lease(&sessions.origin, caller).await;
        lease.map_err(|cause| unavailable(self.name(), cause))
    }
}

impl Drop for Sessions {
    fn drop(&mut self) {
        self.pool.retire(&self.origin);
    }
}

impl Job for Call {
    type Output = Response;

    async fn run(&self, session: &Session, terms: Terms<'_>) -> Result<Response, RequestError> {
        session.request(self.0, &self.1, terms).await
    }
}

impl Job for ListKind {
    type Output = Vec<Value>;

    async fn run(&self, session: &Session, terms: Terms<'_>) -> Result<Vec<Value>, RequestError> {
        session.list(*self, terms).await
    }
}
