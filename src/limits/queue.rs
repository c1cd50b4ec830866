//! The calls that run or wait at one source, shared so that no caller can take it from the others.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::call::Failure;
use crate::plan::Deadline;

/// More would only wait until their time ran out.
const CROWDED: usize = 256;
/// Up to this many, a crowded source still takes a caller who has only a few there.
const FULL: usize = 512;
const FEW: usize = 8;

#[derive(Default)]
pub struct Queue(Mutex<Calls>);

#[derive(Default)]
struct Calls {
    count: usize,
    lanes: Vec<Lane>,
}

/// One caller's part.
struct Lane {
    caller: String,
    count: usize,
    turns: Arc<Semaphore>,
}

/// Given up when dropped.
pub struct Permit<'a> {
    queue: &'a Queue,
    caller: &'a str,
    _turn: Option<OwnedSemaphorePermit>,
}

impl Queue {
    /// Waits until fewer than `at_once` of the caller's own calls are running.
    pub async fn enter<'a>(
        &'a self,
        caller: &'a str,
        at_once: usize,
        deadline: Deadline,
    ) -> Result<Permit<'a>, Failure> {
        let turns = self
            .0
            .lock()
            .admit(caller, at_once)
            .ok_or(Failure::Overloaded)?;
        let mut place = Permit {
            queue: self,
            caller,
            _turn: turns.clone().try_acquire_owned().ok(),
        };
        if place._turn.is_none() {
            let turn = async { turns.acquire_owned().await.map_err(Failure::internal) };
            place._turn = Some(Box::pin(deadline.bound(turn)).await?);
        }
        Ok(place)
    }

    pub fn len(&self) -> usize {
        self.0.lock().count
    }
}

impl Calls {
    fn admit(&mut self, caller: &str, at_once: usize) -> Option<Arc<Semaphore>> {
        let known = self.lanes.iter().position(|lane| lane.caller == caller);
        let own = known.map_or(0, |index| self.lanes[index].count);
        if self.count >= if own < FEW { FULL } else { CROWDED } {
            return None;
        }
        let lane = match known {
            Some(index) => &mut self.lanes[index],
            None => self.lanes.push_mut(Lane {
                caller: caller.into(),
                count: 0,
                turns: Semaphore::new(at_once).into(),
            }),
        };
        (self.count, lane.count) = (self.count + 1, own + 1);
        Some(lane.turns.clone())
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut calls = self.queue.0.lock();
        calls.count -= 1;
        calls.lanes.retain_mut(|lane| {
            lane.count -= usize::from(lane.caller == self.caller);
            lane.count > 0
        });
    }
}
