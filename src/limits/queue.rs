//! The queue of calls at one source. It is shared fairly, so that one caller cannot lock the others
//! out.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::call::Failure;
use crate::plan::Deadline;

/// The usual limit on calls at one source. Further calls would only wait until they timed out.
const SOFT_LIMIT: usize = 256;
/// The limit for a caller who has fewer than `FEW_CALLS` calls at the source.
const HARD_LIMIT: usize = 512;
const FEW_CALLS: usize = 8;

/// The calls that are running or waiting at one source.
#[derive(Default)]
pub struct Queue(Mutex<QueuedCalls>);

#[derive(Default)]
struct QueuedCalls {
    count: usize,
    shares: Vec<CallerShare>,
}

/// One caller's calls in the queue.
struct CallerShare {
    caller: String,
    count: usize,
    slots: Arc<Semaphore>,
}

/// One call's place at a source. Dropping it leaves the queue.
pub struct Permit<'a> {
    queue: &'a Queue,
    caller: &'a str,
    slots: Arc<Semaphore>,
    slot: OnceLock<OwnedSemaphorePermit>,
}

impl Queue {
    /// Admits a call, and waits for its turn.
    pub async fn enter<'a>(
        &'a self,
        caller: &'a str,
        max_running: usize,
        deadline: Deadline,
    ) -> Result<Permit<'a>, Failure> {
        let permit = self.admit(caller, max_running)?;
        permit.wait_for_turn(deadline).await?;
        Ok(permit)
    }

    /// Counts a call, which does not have its turn yet. It fails if the queue is full.
    pub fn admit<'a>(&'a self, caller: &'a str, max_running: usize) -> Result<Permit<'a>, Failure> {
        let slots = self.0.lock().admit(caller, max_running);
        Ok(Permit {
            queue: self,
            caller,
            slots: slots.ok_or(Failure::Overloaded)?,
            slot: OnceLock::new(),
        })
    }

    pub fn len(&self) -> usize {
        self.0.lock().count
    }
}

impl QueuedCalls {
    /// Counts a new call and returns its caller's semaphore. Returns `None` if the queue is full.
    fn admit(&mut self, caller: &str, max_running: usize) -> Option<Arc<Semaphore>> {
        let position = self.shares.iter().position(|share| share.caller == caller);
        let calls_of_caller = position.map_or(0, |index| self.shares[index].count);
        let limit = if calls_of_caller < FEW_CALLS {
            HARD_LIMIT
        } else {
            SOFT_LIMIT
        };
        if self.count >= limit {
            return None;
        }
        let share = match position {
            Some(index) => &mut self.shares[index],
            None => self.shares.push_mut(CallerShare {
                caller: caller.into(),
                count: 0,
                slots: Semaphore::new(max_running).into(),
            }),
        };
        self.count += 1;
        share.count += 1;
        Some(share.slots.clone())
    }
}

impl Permit<'_> {
    /// Waits until fewer than `max_running` of the caller's other calls have their turn. The call
    /// then keeps its turn.
    pub async fn wait_for_turn(&self, deadline: Deadline) -> Result<(), Failure> {
        if self.slot.get().is_some() {
            return Ok(());
        }
        let slot = match self.slots.clone().try_acquire_owned() {
            Ok(slot) => slot,
            Err(_) => {
                let slots = self.slots.clone();
                let slot = async { slots.acquire_owned().await.map_err(Failure::internal) };
                Box::pin(deadline.bound(slot)).await?
            }
        };
        let _ = self.slot.set(slot);
        Ok(())
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut calls = self.queue.0.lock();
        calls.count -= 1;
        calls.shares.retain_mut(|share| {
            if share.caller == self.caller {
                share.count -= 1;
            }
            share.count > 0
        });
    }
}
