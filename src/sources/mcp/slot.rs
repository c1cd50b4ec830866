//! One place in a pool, and the life of the session in it: its start, its idle time and its end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::SetOnce;

use super::backoff::Stage;
use super::endpoint::Endpoint;
use super::handshake::{Generation, Handshake};
use super::link::Link;
use super::session::Session;
use crate::plan::Deadline;

/// A program may have to download its packages first.
const PROGRAM_START_TIMEOUT: Duration = Duration::from_secs(120);
const HTTP_START_TIMEOUT: Duration = Duration::from_secs(30);

/// What the sessions of one server, with one set of secrets, have in common.
pub struct Origin {
    /// No other origin has this number.
    pub id: u64,
    pub endpoint: Arc<Endpoint>,
    pub idle_timeout: Duration,
    /// The number of sessions that have begun.
    pub starts: AtomicU64,
    /// This grows at each list-change notification.
    pub changes: Arc<AtomicU64>,
    /// The generation that the next handshake tries first.
    expected: Mutex<Option<Generation>>,
}

pub struct Slot {
    pub origin: Arc<Origin>,
    /// This is empty if all callers share the session.
    pub caller: String,
    /// This is set when the start is over. The error is a cause for the log.
    pub session: SetOnce<Result<Session, String>>,
    pub usage: Mutex<Usage>,
    pub has_answered: AtomicBool,
    /// This is set when the slot leaves its pool.
    pub removed: SetOnce<()>,
}

pub struct Usage {
    pub calls: usize,
    pub last_call: Instant,
}

impl Origin {
    pub fn new(endpoint: Endpoint, idle_timeout: Duration) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self {
            id: COUNT.fetch_add(1, Relaxed),
            endpoint: endpoint.into(),
            idle_timeout,
            starts: AtomicU64::new(0),
            changes: Arc::default(),
            expected: Mutex::default(),
        }
    }
}

impl Slot {
    pub fn new(origin: Arc<Origin>, caller: String) -> Self {
        Self {
            origin,
            caller,
            session: SetOnce::new(),
            usage: Mutex::new(Usage {
                calls: 0,
                last_call: Instant::now(),
            }),
            has_answered: AtomicBool::new(false),
            removed: SetOnce::new(),
        }
    }

    pub fn open_session(&self) -> Option<&Session> {
        self.session.get()?.as_ref().ok()
    }

    /// Returns `None` while a call uses the slot.
    pub fn idle_since(&self) -> Option<Instant> {
        let usage = self.usage.lock();
        (usage.calls == 0).then_some(usage.last_call)
    }

    /// Returns the least time that must pass before the slot has been idle for too long.
    pub fn idle_time_left(&self) -> Duration {
        let idle_time = self.idle_since().map(|since| since.elapsed());
        let limit = self.origin.idle_timeout;
        limit.saturating_sub(idle_time.unwrap_or_default())
    }

    pub fn stage(&self) -> Stage {
        match self.open_session() {
            None => Stage::Starting,
            Some(_) if self.has_answered.load(Relaxed) => Stage::HasAnswered,
            Some(_) => Stage::Started,
        }
    }

    /// Opens a session. After a failure, nothing is left of its program.
    pub async fn start(&self) -> Result<Session, String> {
        let origin = &self.origin;
        let endpoint = &origin.endpoint;
        let deadline = Deadline::after(match endpoint.is_command() {
            true => PROGRAM_START_TIMEOUT,
            false => HTTP_START_TIMEOUT,
        });
        let mut expected = *origin.expected.lock();
        let mut may_try_again = true;
        loop {
            let link = Link::open(endpoint, origin.changes.clone());
            let handshake = Handshake {
                link: &link,
                endpoint,
                deadline,
            };
            let agreed = tokio::select! {
                agreed = handshake.run(expected) => agreed,
                _ = self.removed.wait() => Err("the gateway has ended it".into()),
            };
            let cause = match agreed {
                Ok(agreement) => {
                    *origin.expected.lock() = Some(agreement.generation());
                    let changes = origin.changes.clone();
                    origin.starts.fetch_add(1, Relaxed);
                    return Ok(Session::new(link, endpoint.clone(), agreement, changes));
                }
                Err(cause) => cause,
            };
            // Some old programs exit or hang at `server/discover`, and an upgraded server may
            // have lost `initialize`.
            let was_legacy = expected == Some(Generation::Legacy);
            let other_may_work = was_legacy || link.has_program_ended();
            expected = (!was_legacy).then_some(Generation::Legacy);
            link.close().await;
            if deadline.has_passed() {
                *origin.expected.lock() = expected;
                return Err(cause);
            }
            if !other_may_work || !may_try_again || self.removed.initialized() {
                return Err(cause);
            }
            may_try_again = false;
        }
    }
}
