//! The way to one session of a server: a child process, or a URL.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use serde_json::{Map, Value};

use super::endpoint::{Address, Endpoint};
use super::http::Remote;
use super::message::{self, MODERN, Request};
use super::stdio::Process;
use super::{RequestError, Response, Terms};
use crate::call::Failure;
use crate::plan::Deadline;

pub struct Link {
    transport: Transport,
    next_id: AtomicU64,
}

enum Transport {
    Stdio(Process),
    Http(Arc<Remote>),
}

impl Link {
    /// Starts the program, if the endpoint has one. Each list-change notification adds to `changes`.
    pub fn open(endpoint: &Endpoint, changes: Arc<AtomicU64>) -> Self {
        let transport = match &endpoint.address {
            Address::Command(program) => {
                Transport::Stdio(Process::start(&endpoint.name, program.clone(), changes))
            }
            Address::Http(service) => Transport::Http(Remote::new(service.clone(), changes)),
        };
        Self {
            transport,
            next_id: AtomicU64::new(1),
        }
    }

    /// Returns a request that has an id of its own.
    pub fn request<'a>(
        &self,
        method: &'static str,
        params: &'a Map<String, Value>,
        revision: Option<&'static str>,
    ) -> Request<'a> {
        Request {
            id: self.new_id(),
            method,
            params,
            revision,
            headers: Vec::new(),
        }
    }

    /// Dropping the future cancels the request.
    pub async fn exchange(
        &self,
        request: &Request<'_>,
        terms: Terms<'_>,
    ) -> Result<Response, RequestError> {
        match &self.transport {
            Transport::Stdio(process) => process.exchange(request, terms).await,
            Transport::Http(remote) => {
                let probe = || Request::probe(self.new_id(), request.revision);
                Box::pin(remote.exchange(request, terms, probe)).await
            }
        }
    }

    /// Ends the handshake that `initialize` began.
    pub async fn confirm(&self, revision: &'static str, deadline: Deadline) -> Result<(), Failure> {
        match &self.transport {
            Transport::Stdio(process) => process.send(message::initialized()),
            Transport::Http(remote) => remote.confirm(revision, deadline).await?,
        }
        Ok(())
    }

    /// Hears what the server says outside calls. It returns the cause when the session is over.
    /// A modern server is asked for the notifications in `subscription`, if there is one.
    pub async fn listen(
        &self,
        revision: &'static str,
        subscription: Option<Map<String, Value>>,
        idle_timeout: Duration,
    ) -> String {
        let request = subscription.as_ref();
        let request = request.map(|it| self.request("subscriptions/listen", it, Some(MODERN)));
        match &self.transport {
            Transport::Stdio(process) => {
                if let Some(request) = request {
                    process.send(request.to_json(false));
                }
                let probe = || Request::probe(self.new_id(), Some(revision));
                process.watch(idle_timeout, probe).await
            }
            Transport::Http(remote) => match remote.listen(request.as_ref()).await {
                Some(cause) => cause,
                None => pending().await,
            },
        }
    }

    pub fn has_program_ended(&self) -> bool {
        matches!(&self.transport, Transport::Stdio(process) if process.has_ended())
    }

    /// Returns once nothing is left of the process, or the server has been told of the end.
    pub async fn close(&self) {
        match &self.transport {
            Transport::Stdio(process) => process.close().await,
            Transport::Http(remote) => remote.close().await,
        }
    }

    fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Relaxed)
    }
}
