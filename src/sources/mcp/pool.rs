//! The sessions of one source, for all its callers and across reloads.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};

use super::backoff::Backoff;
use super::session::Session;
use super::slot::{Origin, Slot};
use crate::sources::BACKGROUND;

/// However short `idle_timeout` is, a session is not checked more often than this.
const MIN_IDLE_CHECK: Duration = Duration::from_millis(10);

pub struct Pool {
    max_sessions: usize,
    /// This is set if the source limits how many calls its server gets at once.
    calls: Option<Semaphore>,
    slots: Mutex<Slots>,
    /// This is notified when a slot becomes idle or has ended, and when the pool is closed.
    room: Notify,
    notice: Notice,
}

/// Writes a line to the log.
pub type Notice = Arc<dyn Fn(&str) + Send + Sync>;

/// The id of an origin, and a caller.
type Key = (u64, String);

#[derive(Default)]
struct Slots {
    open: HashMap<Key, Arc<Slot>>,
    /// The number of slots that were removed, and whose processes may still run.
    ending: usize,
    /// For each key, the number of calls that wait for room.
    waiting: HashMap<Key, usize>,
    backoffs: HashMap<Key, Backoff>,
    is_closed: bool,
}

/// Keeps a slot from being ended as idle.
pub struct Lease<'a> {
    pool: &'a Pool,
    pub slot: Arc<Slot>,
    /// Whether the idle time starts again when the lease ends.
    is_call: bool,
}

/// Counts a call among those that wait for room.
struct Waiting<'a> {
    pool: &'a Pool,
    key: &'a Key,
}

impl Pool {
    pub fn new(max_sessions: usize, max_calls: Option<usize>, notice: Notice) -> Self {
        Self {
            max_sessions,
            calls: max_calls.map(Semaphore::new),
            slots: Mutex::default(),
            room: Notify::new(),
            notice,
        }
    }

    /// Waits until the server may get one more call.
    pub async fn permit(&self) -> Option<SemaphorePermit<'_>> {
        self.calls.as_ref()?.acquire().await.ok()
    }

    /// Returns the caller's slot, whose session may still be starting. If the pool is full, it
    /// waits for room. The error is a cause for the log.
    pub async fn lease(
        self: &Arc<Self>,
        origin: &Arc<Origin>,
        caller: &str,
    ) -> Result<Lease<'_>, String> {
        let key = (origin.id, caller.to_owned());
        let mut waiting = None;
        loop {
            let room = self.room.notified();
            if let Some(lease) = self.try_lease(origin, &key)? {
                return Ok(lease);
            }
            waiting.get_or_insert_with(|| Waiting::new(self, &key));
            self.slots.lock().make_room(self.max_sessions);
            room.await;
        }
    }

    fn try_lease(
        self: &Arc<Self>,
        origin: &Arc<Origin>,
        key: &Key,
    ) -> Result<Option<Lease<'_>>, String> {
        let mut slots = self.slots.lock();
        if let Some(slot) = slots.open.get(key) {
            return Ok(Some(Lease::new(self, slot, true)));
        }
        if slots.is_closed {
            return Err("the gateway is stopping".into());
        }
        if let Some(backoff) = slots.backoffs.get(key) {
            backoff.check()?;
        }
        if slots.open.len() + slots.ending >= self.max_sessions {
            return Ok(None);
        }
        let slot = Arc::new(Slot::new(origin.clone(), key.1.clone()));
        let lease = Lease::new(self, &slot, true);
        slots.open.insert(key.clone(), slot.clone());
        BACKGROUND.spawn(self.clone().supervise(slot));
        Ok(Some(lease))
    }

    /// Returns any slot of the origin that has a session, without counting that as a use.
    pub fn lease_if_open(&self, origin: &Origin) -> Option<Lease<'_>> {
        let slots = self.slots.lock();
        let mut all = slots.open.values();
        let slot = all.find(|it| it.origin.id == origin.id && it.open_session().is_some())?;
        Some(Lease::new(self, slot, false))
    }

    /// Whether the origin's program has lately failed to start, or has kept crashing.
    pub fn is_failing(&self, origin: &Origin) -> bool {
        let slots = self.slots.lock();
        let mut backoffs = slots.backoffs.iter();
        backoffs.any(|((id, _), backoff)| *id == origin.id && backoff.is_failing())
    }

    /// Removes a slot whose session has failed, so that the next call opens a new one.
    pub fn discard(&self, slot: &Slot, cause: &str) {
        let mut slots = self.slots.lock();
        if slots.remove(slot) && slot.origin.endpoint.is_command() {
            // The next call may succeed, and nothing else would tell that the server's memory is lost.
            if slot.open_session().is_some() {
                let name = &slot.origin.endpoint.name;
                (self.notice)(&format!("the source `{name}` has lost a process: {cause}"));
            }
            let key = key_of(slot);
            let backoff = Backoff::after(slots.backoffs.remove(&key), slot.stage(), cause);
            slots.backoffs.retain(|_, backoff| !backoff.is_forgotten());
            slots.backoffs.insert(key, backoff);
        }
    }

    /// Ends the sessions of an origin that no snapshot has any more.
    pub fn retire(&self, origin: &Origin) {
        let is_own = |slot: &Slot| slot.origin.id == origin.id;
        self.slots.lock().remove_all(is_own);
    }

    /// Ends every session, and waits until nothing is left of them.
    pub async fn close(&self) {
        {
            let mut slots = self.slots.lock();
            slots.is_closed = true;
            slots.remove_all(|_| true);
        }
        self.room.notify_waiters();
        self.wait_until(|slots| slots.ending == 0).await;
    }

    async fn wait_until(&self, holds: impl Fn(&Slots) -> bool) {
        loop {
            let room = self.room.notified();
            if holds(&self.slots.lock()) {
                return;
            }
            room.await;
        }
    }

    /// This is a task of its own, so a start goes on when the call that caused it has left.
    async fn supervise(self: Arc<Self>, slot: Arc<Slot>) {
        let started = slot.start().await;
        if let Err(cause) = &started {
            self.discard(&slot, cause);
        }
        // A slow start does not count as idle time.
        slot.usage.lock().last_call = Instant::now();
        let _ = slot.session.set(started);
        if let Some(session) = slot.open_session() {
            self.keep(&slot, session).await;
            // A server may break off the running calls of a session that is deleted.
            let may_close = |slots: &Slots| slots.is_closed || slot.idle_since().is_some();
            self.wait_until(may_close).await;
            session.close().await;
        }
        self.slots.lock().ending -= 1;
        self.room.notify_waiters();
    }

    /// Returns when the slot has been removed.
    async fn keep(&self, slot: &Slot, session: &Session) {
        let mut listening = pin!(session.listen(slot.origin.idle_timeout));
        loop {
            tokio::select! {
                cause = &mut listening => return self.discard(slot, &cause),
                _ = slot.removed.wait() => return,
                () = tokio::time::sleep(slot.idle_time_left().max(MIN_IDLE_CHECK)) => {
                    // The lock keeps a new call from taking the slot after this check.
                    let mut slots = self.slots.lock();
                    if slot.idle_since().is_some() && slot.idle_time_left().is_zero() {
                        slots.remove(slot);
                    }
                }
            }
        }
    }
}

impl Slots {
    /// Returns whether the slot was still open.
    fn remove(&mut self, slot: &Slot) -> bool {
        let was_open = slot.removed.set(()).is_ok();
        if was_open {
            self.open.remove(&key_of(slot));
            self.ending += 1;
        }
        was_open
    }

    fn remove_all(&mut self, is_chosen: impl Fn(&Slot) -> bool) {
        let chosen = self.open.values().filter(|slot| is_chosen(slot));
        for slot in Vec::from_iter(chosen.cloned()) {
            self.remove(&slot);
        }
    }

    /// Ends the slots that have been idle longest, until each waiting caller will get a place.
    fn make_room(&mut self, max_sessions: usize) {
        loop {
            let coming_places = max_sessions.saturating_sub(self.open.len());
            let mut callers = self
                .waiting
                .keys()
                .filter(|key| !self.open.contains_key(key));
            if callers.nth(coming_places).is_none() {
                return;
            }
            let idle = self.open.values();
            let idle = idle.filter_map(|slot| Some((slot.idle_since()?, slot)));
            let Some((_, oldest)) = idle.min_by_key(|(since, _)| *since) else {
                return;
            };
            self.remove(&oldest.clone());
        }
    }
}

impl<'a> Waiting<'a> {
    fn new(pool: &'a Pool, key: &'a Key) -> Self {
        *pool.slots.lock().waiting.entry(key.clone()).or_default() += 1;
        Self { pool, key }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let waiting = &mut self.pool.slots.lock().waiting;
        match waiting.get_mut(self.key) {
            Some(calls @ 2..) => *calls -= 1,
            _ => _ = waiting.remove(self.key),
        }
    }
}

impl<'a> Lease<'a> {
    /// The pool must be locked.
    fn new(pool: &'a Pool, slot: &Arc<Slot>, is_call: bool) -> Self {
        slot.usage.lock().calls += 1;
        Self {
            pool,
            slot: slot.clone(),
            is_call,
        }
    }

    /// Waits for the end of the start.
    pub async fn session(&self) -> Result<&Session, String> {
        let started = self.slot.session.wait().await;
        started.as_ref().map_err(String::clone)
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let mut usage = self.slot.usage.lock();
        usage.calls -= 1;
        if self.is_call {
            usage.last_call = Instant::now();
        }
        if usage.calls == 0 {
            drop(usage);
            self.pool.room.notify_waiters();
        }
    }
}

fn key_of(slot: &Slot) -> Key {
    (slot.origin.id, slot.caller.clone())
}
