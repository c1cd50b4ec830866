//! One session with a server at a URL, and the messages on it that no call waits for.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::headers;
use crate::call::Failure;
use crate::plan::{Deadline, Method};
use crate::sources::BACKGROUND;
use crate::sources::http::{self, Answer, Service};
use crate::sources::mcp::Terms;
use crate::sources::mcp::message::{self, Incoming, Request};

pub const SESSION_ID: &str = "mcp-session-id";
const REVISION: &str = "mcp-protocol-version";
/// The most notifications and answers that are on their way at once. Others are dropped.
const MAX_NOTES: u32 = 64;
const NOTE_TIMEOUT: Duration = Duration::from_secs(5);
/// How long the last notifications may take, and then the request that ends the session.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Remote {
    pub(super) service: Arc<Service>,
    /// A legacy server may give this in its answer to `initialize`.
    pub(super) session_id: OnceLock<String>,
    /// This is set once a legacy server has agreed to it.
    revision: OnceLock<&'static str>,
    /// When the server last accepted a request.
    pub(super) last_accepted: Mutex<Instant>,
    pub(super) is_lost: AtomicBool,
    changes: Arc<AtomicU64>,
    notes: Arc<Semaphore>,
}

impl Remote {
    pub fn new(service: Arc<Service>, changes: Arc<AtomicU64>) -> Arc<Self> {
        Arc::new(Self {
            service,
            session_id: OnceLock::new(),
            revision: OnceLock::new(),
            last_accepted: Mutex::new(Instant::now()),
            is_lost: AtomicBool::new(false),
            changes,
            notes: Arc::new(Semaphore::new(MAX_NOTES as usize)),
        })
    }

    pub async fn confirm(&self, revision: &'static str, deadline: Deadline) -> Result<(), Failure> {
        let _ = self.revision.set(revision);
        let note = self.in_session(Method::Post, Some(message::initialized()));
        // Some servers refuse every notification, and still serve calls.
        self.send(&note, Terms::own(deadline)).await.map(drop)
    }

    pub async fn close(&self) {
        let _ = tokio::time::timeout(CLOSE_TIMEOUT, self.notes.acquire_many(MAX_NOTES)).await;
        if self.session_id.get().is_some() {
            let terms = Terms::own(Deadline::after(CLOSE_TIMEOUT));
            let request = self.in_session(Method::Delete, None);
            let _ = self.send(&request, terms).await;
        }
    }

    /// Acts on a message that belongs to no call.
    pub(super) fn hear(self: &Arc<Self>, message: Incoming) {
        match message {
            Incoming::Request(answer) => self.send_note(answer),
            Incoming::ListChanged => _ = self.changes.fetch_add(1, Relaxed),
            Incoming::Response(..) | Incoming::Progress(..) | Incoming::Other => {}
        }
    }

    /// Sends a notification or an answer in the background.
    pub(super) fn send_note(self: &Arc<Self>, message: Vec<u8>) {
        let Ok(permit) = self.notes.clone().try_acquire_owned() else {
            return;
        };
        let remote = self.clone();
        BACKGROUND.spawn(async move {
            let note = remote.in_session(Method::Post, Some(message));
            let terms = Terms::own(Deadline::after(NOTE_TIMEOUT));
            let _ = remote.send(&note, terms).await;
            drop(permit);
        });
    }

    pub(super) async fn send(
        &self,
        request: &http::Request,
        terms: Terms<'_>,
    ) -> Result<Answer, Failure> {
        let terms = http::Terms {
            caller: terms.caller,
            writes: terms.writes,
            max_bytes: terms.max_bytes,
            packs_body: false,
            deadline: terms.deadline,
            memory: terms.memory,
        };
        self.service.send(request, terms).await
    }

    pub(super) fn post_of(&self, request: &Request, wants_progress: bool) -> http::Request {
        let mut post = self.in_session(Method::Post, Some(request.to_json(wants_progress)));
        if request.is_modern() {
            post.headers = headers::of_modern(request);
            post.headers.push((REVISION.into(), message::MODERN.into()));
        }
        post
    }

    /// Returns a request with the headers of a legacy session, as far as they are known.
    pub(super) fn in_session(&self, method: Method, body: Option<Vec<u8>>) -> http::Request {
        let headers = [
            self.session_id.get().map(|id| (SESSION_ID, id.as_str())),
            self.revision.get().map(|revision| (REVISION, *revision)),
        ];
        let headers = headers.into_iter().flatten();
        http::Request {
            method,
            path: String::new(),
            is_path_absolute: false,
            query: self.service.query().into(),
            headers: Vec::from_iter(headers.map(|(name, value)| (name.into(), value.into()))),
            body: body.map(|body| ("application/json", body.into())),
        }
    }
}
