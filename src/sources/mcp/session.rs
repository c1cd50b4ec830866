//! A link whose handshake is done. It sends requests, and checks and masks what comes back.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use memchr::memmem;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::sync::OnceCell;

use super::endpoint::Endpoint;
use super::handshake::{Agreement, Generation};
use super::http::ParamHeaders;
use super::link::Link;
use super::list::{ListKind, MAX_LIST_BYTES, read_pages};
use super::message::{HEADER_MISMATCH, Request};
use super::{RequestError, Response, Terms, no_answer, unavailable};
use crate::call::{Failure, ProgressUpdate};

pub struct Session {
    link: Link,
    endpoint: Arc<Endpoint>,
    agreement: Agreement,
    changes: Arc<AtomicU64>,
    /// What the tools' schemas ask for, with the value that `changes` had before they were read.
    param_headers: Mutex<(u64, Arc<OnceCell<ParamHeaders>>)>,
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
            changes,
            param_headers: Mutex::default(),
        }
    }

    pub async fn request(
        &self,
        method: &'static str,
        params: &Map<String, Value>,
        terms: Terms<'_>,
    ) -> Result<Response, RequestError> {
        let mut request = self.request_of(method, params);
        if method != "tools/call" || !self.mirrors_arguments() {
            return self.exchange(&request, terms).await;
        }
        request.headers = self.headers_for(params, terms).await?;
        let response = self.exchange(&request, terms).await?;
        if !matches!(response, Response::Error { code, .. } if code == HEADER_MISMATCH) {
            return Ok(response);
        }
        // The tool's schema has changed without a notification.
        self.changes.fetch_add(1, Relaxed);
        if terms.writes {
            let cause = "it wants other `Mcp-Param` headers now, which the next call will have";
            return Err(unavailable(&self.endpoint.name, cause).into());
        }
        let mut request = self.request_of(method, params);
        request.headers = self.headers_for(params, terms).await?;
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
                was_sent: false,
            },
            false => failure.into(),
        })
    }

    /// Returns the cause when the server has ended the session.
    pub async fn listen(&self) -> String {
        self.link.listen(self.agreement.subscription()).await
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

    /// The tools are listed before the first call, because a write that is refused for its headers
    /// is not sent again.
    async fn headers_for(
        &self,
        params: &Map<String, Value>,
        terms: Terms<'_>,
    ) -> Result<Vec<(String, String)>, RequestError> {
        let cell = {
            let changes = self.changes.load(Relaxed);
            let mut known = self.param_headers.lock();
            if known.0 != changes {
                *known = (changes, Arc::default());
            }
            known.1.clone()
        };
        if let Some(headers) = cell.get() {
            return Ok(headers.of_call(params));
        }
        let terms = Terms {
            max_bytes: MAX_LIST_BYTES,
            ..terms
        };
        let learn = async || match self.list(ListKind::Tools, terms).await {
            Ok(tools) => Ok(ParamHeaders::of_tools(&tools)),
            // Most tools need no header, so a broken list must not stop their calls.
            Err(RequestError::Failed(failure)) if matches!(failure.status(), 413 | 502) => {
                Ok(ParamHeaders::default())
            }
            Err(error) => Err(error),
        };
        let learnt = Box::pin(async { Ok(cell.get_or_try_init(learn).await) });
        Ok(terms.deadline.bound(learnt).await??.of_call(params))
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
            return Err(no_answer(source, "its result is not a JSON object"));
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
