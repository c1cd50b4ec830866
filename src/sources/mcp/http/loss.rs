//! Finds out whether a server has lost the session.
//!
//! The protocol says so by the status 404. Many servers answer 400 instead, but such a refusal may
//! repeat the caller's arguments. A request with nothing from a caller in it then decides.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use http::StatusCode;

use super::remote::Remote;
use crate::call::rpc_code::{
    HEADER_MISMATCH, INVALID_PARAMS, METHOD_NOT_FOUND, UNSUPPORTED_VERSION,
};
use crate::plan::Deadline;
use crate::sources::http::Answer;
use crate::sources::mcp::message::{Incoming, Request};
use crate::sources::mcp::{Response, Terms};

pub const LOST: &str = "it has lost the session";
/// A session that has been quiet for this long is probed before a write.
const QUIET_TIME: Duration = Duration::from_secs(5);
/// A probe gets no more time than this, and no more than a quarter of what its call has left.
const MAX_PROBE_TIME: Duration = Duration::from_secs(2);

impl Remote {
    /// A write is not sent twice, so it must not be the request that finds a session expired.
    pub(super) async fn is_lost_before(
        self: &Arc<Self>,
        terms: Terms<'_>,
        probe: impl Fn() -> Request<'static>,
    ) -> bool {
        let is_in_doubt = terms.writes
            && self.session_id.get().is_some()
            && self.last_accepted.lock().elapsed() > QUIET_TIME;
        if is_in_doubt
            && let Some(answer) = Box::pin(self.refusal_of(&probe(), terms)).await
            && self.reports_loss(&answer)
        {
            self.is_lost.store(true, Relaxed);
        }
        self.is_lost.load(Relaxed)
    }

    /// Whether a lost session is the reason for the refusal of a call.
    pub(super) async fn is_lost_after(
        self: &Arc<Self>,
        refusal: &Answer,
        terms: Terms<'_>,
        probe: &Request<'_>,
    ) -> bool {
        let is_lost = match self.session_id.get() {
            Some(_) if refusal.status == StatusCode::NOT_FOUND => true,
            _ if !may_report_loss(refusal) => false,
            // A server that refuses `server/discover` is no longer a modern one.
            _ => self.refusal_of(probe, terms).await.is_some_and(|answer| {
                answer.status == refusal.status && (probe.is_modern() || self.reports_loss(&answer))
            }),
        };
        self.is_lost.fetch_or(is_lost, Relaxed);
        is_lost
    }

    /// The request must have had nothing from a caller in it. The protocol prescribes 404, but many
    /// servers answer 400 and say why. A server that has lost the revision has lost the session too.
    pub(super) fn reports_loss(&self, answer: &Answer) -> bool {
        let says_so = || {
            let text = String::from_utf8_lossy(&answer.body).to_lowercase();
            text.contains("session") || text.contains("not initialized")
        };
        let has_lost_id = self.session_id.get().is_some()
            && may_report_loss(answer)
            && (answer.status == StatusCode::NOT_FOUND || says_so());
        has_lost_id || error_code(answer) == Some(UNSUPPORTED_VERSION)
    }

    /// Returns `None` if the server accepts the probe, or does not answer it.
    async fn refusal_of(self: &Arc<Self>, probe: &Request<'_>, call: Terms<'_>) -> Option<Answer> {
        let time = (call.deadline.time_left() / 4).min(MAX_PROBE_TIME);
        let terms = Terms {
            caller: call.caller,
            ..Terms::own(Deadline::after(time))
        };
        let mut answer = self.send(&self.post_of(probe, false), terms).await.ok()?;
        if let Some(events) = answer.events.take() {
            // A stream that is read to its end leaves the connection open for the call.
            let response = self.read_events(probe.id, events, terms);
            let _ = terms.deadline.bound(response).await;
        }
        (!answer.status.is_success()).then_some(answer)
    }
}

fn may_report_loss(answer: &Answer) -> bool {
    let names_other_cause = matches!(
        error_code(answer),
        Some(METHOD_NOT_FOUND | INVALID_PARAMS | HEADER_MISMATCH)
    );
    matches!(answer.status.as_u16(), 400 | 404) && !names_other_cause
}

fn error_code(answer: &Answer) -> Option<i64> {
    match Incoming::parse(&answer.body)? {
        Incoming::Response(_, Response::Error { code, .. }) => Some(code),
        _ => None,
    }
}
