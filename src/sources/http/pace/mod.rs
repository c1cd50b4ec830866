//! Keeps the requests to a source within its `rate`.
//!
//! A request waits behind the earlier requests of its own caller, then behind one request of each
//! other caller, and then behind one request of each other replica. So all of them take turns. It takes
//! a slot only when it can be sent, so a caller who leaves before that costs nothing.

mod shared;
mod window;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::pin::pin;
use std::sync::{Arc, LazyLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use self::shared::SharedWindow;
pub use self::shared::WindowStore;
use self::window::{HOLD_TIME, Time, Window, micros};
use crate::plan::{Deadline, Rate};
use crate::sources::CONNECT_TIMEOUT;

/// A request that is not answered sooner counts as seen by the service this long after it was sent.
const TRANSIT_TIME: Duration = Duration::from_millis(250);
/// A waiting request asks again this often. That keeps its place, and finds a slot that was given back.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The start of the clock of a replica's own window.
static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

/// tokio's mutex is fair, so those who wait for it form a line.
type Line = tokio::sync::Mutex<()>;

/// The recent and waiting requests of one source. It is kept across reloads.
#[derive(Default)]
pub struct Pacer {
    callers: Mutex<HashMap<String, Weak<Line>>>,
    line: Line,
    /// This replica's own requests, so that it keeps to the rate even when the store is away.
    own: Mutex<Window>,
    shared: SharedWindow,
}

/// A source's rate in one version of the map.
#[derive(Clone)]
pub struct Pace {
    pub source: Arc<str>,
    pub rate: Rate,
    pub pacer: Arc<Pacer>,
    pub store: Option<Arc<dyn WindowStore>>,
}

/// The right to send one request. Dropping it unused gives it back.
pub struct Slot {
    pace: Pace,
    id: u64,
    is_in_store: bool,
    taken: Instant,
    seen_by: Option<Instant>,
}

impl Pacer {
    fn line_of(&self, caller: &str) -> Arc<Line> {
        let mut callers = self.callers.lock();
        callers.retain(|_, line| line.strong_count() > 0);
        callers
            .get(caller)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| {
                let line = Arc::default();
                callers.insert(caller.into(), Arc::downgrade(&line));
                line
            })
    }
}

impl Pace {
    /// Waits for the caller's turn, for `permit`, and for a slot. If they would come too late, it
    /// returns the time after which a new call may have better luck.
    pub async fn wait<P>(
        &self,
        caller: &str,
        permit: impl Future<Output = P>,
        deadline: Deadline,
    ) -> Result<(P, Slot), Duration> {
        // In a long line, every request would otherwise be sent just before its call times out.
        let give_up_at = deadline.with_a_tenth_to_spare();
        let waiting = async {
            let callers_line = self.pacer.line_of(caller);
            let _first_of_caller = callers_line.lock().await;
            // A slot that waited for a connection would be lost to the other replicas.
            let permit = permit.await;
            let _first = self.pacer.line.lock().await;
            Ok((permit, self.take_slot(give_up_at).await?))
        };
        let waited = tokio::time::timeout_at(give_up_at.into(), waiting).await;
        waited.unwrap_or(Err(self.rate.per / self.rate.calls))
    }

    async fn take_slot(&self, give_up_at: Instant) -> Result<Slot, Duration> {
        let Self { rate, pacer, .. } = self;
        let now = || own_time(Instant::now());
        let mut slot = Slot {
            pace: self.clone(),
            id: RandomState::new().hash_one(()),
            is_in_store: false,
            taken: Instant::now(),
            seen_by: None,
        };
        loop {
            let mut wait = pacer.own.lock().wait(slot.id, *rate, now());
            if wait.is_zero()
                && let Some(store) = &self.store
            {
                (slot, wait) = slot.ask(store).await.map_err(|_| rate.per)?;
            }
            if wait.is_zero() {
                pacer.own.lock().hold(slot.id, now());
                slot.taken = Instant::now();
                return Ok(slot);
            }
            if Instant::now() + wait > give_up_at {
                return Err(wait);
            }
            sleep(wait.min(POLL_INTERVAL)).await;
        }
    }

    async fn update_store(&self, asking: Option<u64>) -> Option<Duration> {
        let store = self.store.as_deref()?;
        let shared = &self.pacer.shared;
        shared.update(store, &self.source, self.rate, asking).await
    }
}

impl Slot {
    /// Whether the slot has been held so long that it could lapse before its request is sent.
    pub fn is_stale(&self) -> bool {
        self.taken.elapsed() + CONNECT_TIMEOUT + TRANSIT_TIME > HOLD_TIME
    }

    /// Runs `sending`, which writes a request to an open connection and waits for its response.
    pub async fn spend_on<T>(mut self, sending: impl Future<Output = T>) -> T {
        self.seen_by = Some(Instant::now() + TRANSIT_TIME);
        let mut sending = pin!(sending);
        let early = timeout(TRANSIT_TIME, &mut sending).await;
        self.seen_by = Some(Instant::now());
        drop(self);
        match early {
            Ok(response) => response,
            Err(_) => sending.await,
        }
    }

    /// Asks the store for the slot, and returns the wait. A task of its own holds the slot meanwhile,
    /// so that it is given back after the store's answer if the caller has left.
    fn ask(mut self, store: &Arc<dyn WindowStore>) -> oneshot::Receiver<(Self, Duration)> {
        let (sender, receiver) = oneshot::channel();
        self.is_in_store = true;
        store.run_to_end(Box::pin(async move {
            let wait = self
                .pace
                .update_store(Some(self.id))
                .await
                .unwrap_or_default();
            let _ = sender.send((self, wait));
        }));
        receiver
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let Pace {
            rate, pacer, store, ..
        } = &self.pace;
        let seen_by = self.seen_by.map(own_time);
        pacer.own.lock().finish(self.id, seen_by, *rate);
        if let Some(store) = store.as_ref().filter(|_| self.is_in_store) {
            pacer.shared.finish(self.id, self.seen_by);
            let pace = self.pace.clone();
            store.run_to_end(Box::pin(async move {
                pace.update_store(None).await;
            }));
        }
    }
}

fn own_time(instant: Instant) -> Time {
    micros(instant.saturating_duration_since(*STARTED))
}
