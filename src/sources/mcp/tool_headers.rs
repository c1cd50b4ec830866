//! Knows which arguments a modern server wants in headers. The session's own task reads the tools,
//! so a slow list outlives the call that has asked for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::{Map, Value};
use tokio::sync::{Notify, watch};

use super::RequestError;
use super::http::ParamHeaders;

/// How long a list that could not be read is left alone.
const RETRY_WAIT: Duration = Duration::from_secs(10);

pub struct ToolHeaders {
    changes: Arc<AtomicU64>,
    known: watch::Sender<Known>,
    wanted: Notify,
}

#[derive(Default)]
struct Known {
    /// These come from the last list that could be read.
    headers: ParamHeaders,
    /// The value that `changes` had before the last attempt.
    version: Option<u64>,
    /// This is set if the last attempt has failed.
    failed_at: Option<Instant>,
}

impl ToolHeaders {
    pub fn new(changes: Arc<AtomicU64>) -> Self {
        Self {
            changes,
            known: watch::Sender::default(),
            wanted: Notify::new(),
        }
    }

    /// Most tools need no header, so after `patience` the call goes on with what is known.
    pub async fn of_call(
        &self,
        params: &Map<String, Value>,
        patience: Duration,
    ) -> Vec<(String, String)> {
        if self.is_outdated() {
            let version = Some(self.changes.load(Relaxed));
            self.wanted.notify_one();
            let mut known = self.known.subscribe();
            let attempt = known.wait_for(|known| known.version >= version);
            let _ = Box::pin(tokio::time::timeout(patience, attempt)).await;
        }
        self.known.borrow().headers.of_call(params)
    }

    pub fn note_change(&self) {
        self.changes.fetch_add(1, Relaxed);
    }

    /// Reads the tools whenever a call needs them. It returns the cause if the session is over.
    pub async fn follow<List>(&self, list: impl Fn() -> List) -> String
    where
        List: Future<Output = Result<Vec<Value>, RequestError>>,
    {
        loop {
            self.wanted.notified().await;
            if !self.is_outdated() {
                continue;
            }
            let version = Some(self.changes.load(Relaxed));
            let tools = list().await;
            let headers = tools.as_deref().ok().map(ParamHeaders::of_tools);
            self.known.send_modify(|known| {
                known.version = version;
                known.failed_at = headers.is_none().then(Instant::now);
                if let Some(headers) = headers {
                    known.headers = headers;
                }
            });
            if let Err(RequestError::SessionGone { cause, .. }) = tools {
                return cause;
            }
        }
    }

    fn is_outdated(&self) -> bool {
        let known = self.known.borrow();
        known.version != Some(self.changes.load(Relaxed))
            || known.failed_at.is_some_and(|at| at.elapsed() > RETRY_WAIT)
    }
}
