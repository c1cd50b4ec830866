//! The calls that run or wait at one source, shared so that no caller can take it from the others.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::call::Failure;
use crate::plan::Deadline;

/// More would only wait until their time ran out.
const SOFT_LIMIT: usize = 256;
/// Up to this many, a crowded source still takes a caller who has only a few there.
const HARD_LIMIT: usize = 512;
const FEW_CALLS: usize = 8;

#[derive(Default)]
pub struct Queue(Mutex<QueuedCalls>);

#[derive(Default)]
struct QueuedCalls {
    count: usize,
    shares: Vec<CallerShare>,
}

/// One caller's part.
struct CallerShare {
    caller: String,
    count: usize,
    slots: Arc<Semaphore>,
}

/// Given up when dropped.
pub struct Permit<'a> {
    queue: &'a Queue,
    caller: &'a str,
    _slot: Option<OwnedSemaphorePermit>,
}

impl Queue {
    /// Waits until fewer than `max_running` of the caller's own calls are running.
    pub async fn enter<'a>(
        &'a self,
        caller: &'a str,
        max_running: usize,
        deadline: Deadline,
    ) -> Result<Permit<'a>, Failure> {
        let slots = self
            .0
            .lock()
            .admit(caller, max_running)
            .ok_or(Failure::Overloaded)?;
        let mut permit = Permit {
            queue: self,
            caller,
            _slot: slots.clone().try_acquire_owned().ok(),
        };
        if permit._slot.is_none() {
            let slot = async { slots.acquire_owned().await.map_err(Failure::internal) };
            permit._slot = Some(Box::pin(deadline.bound(slot)).await?);
        }
        Ok(permit)
    }

    pub fn len(&self) -> usize {
        self.0.lock().count
    }
}

impl QueuedCalls {
    fn admit(&mut self, caller: &str, max_running: usize) -> Option<Arc<Semaphore>> {
        let position = self.shares.iter().position(|share| share.caller == caller);
        let callers_count = position.map_or(0, |index| self.shares[index].count);
        if self.count
            >= if callers_count < FEW_CALLS {
                HARD_LIMIT
            } else {
                SOFT_LIMIT
            }
        {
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
        (self.count, share.count) = (self.count + 1, callers_count + 1);
        Some(share.slots.clone())
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut calls = self.queue.0.lock();
        calls.count -= 1;
        calls.shares.retain_mut(|share| {
            share.count -= usize::from(share.caller == self.caller);
            share.count > 0
        });
    }
}
