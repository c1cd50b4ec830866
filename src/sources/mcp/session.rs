//! A link whose handshake is done. It sends requests, and checks and masks what comes back.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use bytes::Bytes;
use memchr::memmem;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::endpoint::Endpoint;
use super::handshake::{Agreement, Generation};
use super::link::Link;
use super::list::{ListKind, MAX_LIST_BYTES, read_pages};
use super::message::Request;
use super::tool_headers::ToolHeaders;
use super::{Delivery, RequestError, Response, Terms, span, unavailable};
use crate::call::rpc_code::HEADER_MISMATCH;
use crate::call::{Failure, ProgressUpdate};
use crate::plan::Deadline;

/// How long the session's own task may take to list the tools.
const LIST_TIMEOUT: Duration = Duration::from_secs(60);
/// A call waits no longer than this for that list, and for no more than a quarter of its time.
const MAX_LIST_WAIT: Duration = Duration::from_secs(5);

pub struct Session {
    link: Link,
    endpoint: Arc<Endpoint>,
    agreement: Agreement,
    tool_headers: ToolHeaders,
}

#[derive(Deserialize)]
struct TypedResult {
    #[serde(rename = "resultType")]
    kind: String,
}

impl Session {
    pub fn new(
        link: Link,
        endpoint: Arc<Endpoint>,
        agreement: Agreement,
        changes: Arc<AtomicU64>,
    ) -> Self {
        Self {
            link,
            endpoint,
            agreement,
            tool_headers: ToolHeaders::new(changes),
        }
    }

    pub async fn request(
        &self,
        method: &'static str,
        params: &Map<String, Value>,
        terms: Terms<'_>,
    ) -> Result<Response, RequestError> {
        let mut request = self.request_of(method, params);
        span::describe_request(&request);
        if method != "tools/call" || !self.mirrors_arguments() {
            return self.exchange(&request, terms).await;
        }
        // The list comes first, because a write that is refused for its headers is not sent again.
        let patience = (terms.deadline.time_left() / 4).min(MAX_LIST_WAIT);
        request.headers = self.tool_headers.of_call(params, patience).await;
        let response = self.exchange(&request, terms).await?;
        if !matches!(response, Response::Error { code, .. } if code == HEADER_MISMATCH) {
            return Ok(response);
        }
        // The tool's schema has changed without a notification.
        self.tool_headers.note_change();
        if terms.writes {
            let cause = "it wants other `Mcp-Param` headers now, which the next call will have";
            let failure = unavailable(&self.endpoint.name, cause);
            return Err(terms.after_sending(failure).into());
        }
        let mut request = self.request_of(method, params);
        let patience = terms.deadline.time_left();
        request.headers = self.tool_headers.of_call(params, patience).await;
        Box::pin(self.exchange(&request, terms)).await
    }

    pub async fn list(&self, kind: ListKind, terms: Terms<'_>) -> Result<Vec<Value>, RequestError> {
        if !kind.is_offered(&self.agreement.capabilities) {
            return Ok(Vec::new());
        }
        let terms = Terms {
            writes: false,
            progress: None,
            ..terms
        };
        let is_gone = Mutex::new(false);
        let fetch = |params| {
            let is_gone = &is_gone;
            async move {
                let request = self.request_of(kind.method(), &params);
                match self.exchange(&request, terms).await {
                    Ok(response) => Ok(response),
                    Err(RequestError::Failed(failure)) => Err(failure),
                    Err(RequestError::SessionGone { cause, .. }) => {
                        *is_gone.lock() = true;
                        Err(unavailable(&self.endpoint.name, cause))
                    }
                }
            }
        };
        let items = read_pages(&self.endpoint.name, kind, fetch).await;
        items.map_err(|failure| match is_gone.into_inner() {
            // No write was among these requests, so any call may go on with a new session.
            true => RequestError::SessionGone {
                cause: failure.for_operator(),
                delivery: Delivery::Unsent,
            },
            false => failure.into(),
        })
    }

    /// Does the work that belongs to no call. It returns the cause when the session is over.
    pub async fn listen(&self, idle_timeout: Duration) -> String {
        let list_tools = || {
            let terms = Terms {
                max_bytes: MAX_LIST_BYTES,
                ..Terms::own(Deadline::after(LIST_TIMEOUT))
            };
            self.list(ListKind::Tools, terms)
        };
        let subscription = self.agreement.subscription();
        tokio::select! {
            cause = self.link.listen(self.agreement.revision, subscription, idle_timeout) => cause,
            cause = self.tool_headers.follow(list_tools) => cause,
        }
    }

    pub async fn close(&self) {
        self.link.close().await;
    }

    fn request_of<'a>(&self, method: &'static str, params: &'a Map<String, Value>) -> Request<'a> {
        let revision = Some(self.agreement.revision);
        self.link.request(method, params, revision)
    }

    fn mirrors_arguments(&self) -> bool {
        self.agreement.generation() == Generation::Modern && !self.endpoint.is_command()
    }

    async fn exchange(
        &self,
        request: &Request<'_>,
        terms: Terms<'_>,
    ) -> Result<Response, RequestError> {
        let report = terms.progress.map(|report| {
            move |update: ProgressUpdate| {
                let message = update.message.map(|text| self.endpoint.excerpt(&text));
                report(ProgressUpdate { message, ..update });
            }
        });
        let terms = Terms {
            progress: report.as_ref().map(|report| report as _),
            ..terms
        };
        match self.link.exchange(request, terms).await? {
            Response::Result(result) => match self.check(&result) {
                Ok(()) => Ok(Response::Result(self.endpoint.mask_result(result))),
                Err(failure) => Err(terms.after_sending(failure).into()),
            },
            Response::Error { code, message } => {
                let message = self.endpoint.excerpt(&message);
                Ok(Response::Error { code, message })
            }
        }
    }

    fn check(&self, result: &Bytes) -> Result<(), Failure> {
        const INPUT_REQUIRED: &str = "input_required";
        let source = &self.endpoint.name;
        if !result.starts_with(b"{") {
            return Err(Failure::no_answer(
                source,
                "its result is not a JSON object",
            ));
        }
        let asks = memmem::find(result, INPUT_REQUIRED.as_bytes()).is_some()
            && serde_json::from_slice(result)
                .is_ok_and(|it: TypedResult| it.kind == INPUT_REQUIRED);
        if asks {
            let source = source.clone();
            return Err(Failure::UpstreamAsks { source });
        }
        Ok(())
    }
}
