//! The calls that go to one source. Kept by the source's name, across reloads.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Queue;
use crate::call::Failure;
use crate::store::OK;

#[derive(Default)]
pub struct Traffic {
    pub queue: Queue,
    writes: Mutex<WriteCount>,
    /// Of an HTTP service: the code of the last call's failure if that was the service's, or else `ok`.
    last_outcome: Mutex<Option<&'static str>>,
}

#[derive(Default)]
struct WriteCount {
    count: u64,
    uncertain_until: Option<Instant>,
}

impl Traffic {
    pub fn note(&self, failure: Option<&Failure>) {
        *self.last_outcome.lock() = Some(
            failure
                .filter(|failure| failure.status() > 500)
                .map_or(OK, Failure::code),
        );
    }

    pub fn last_outcome(&self) -> Option<&'static str> {
        *self.last_outcome.lock()
    }

    /// Nothing while one may still land.
    pub fn writes(&self) -> Option<u64> {
        let writes = self.writes.lock();
        writes
            .uncertain_until
            .is_none_or(|until| until < Instant::now())
            .then_some(writes.count)
    }

    /// `doubt` is how much later a write with an unknown outcome may land.
    pub fn count_write(&self, uncertain_for: Option<Duration>) {
        let mut writes = self.writes.lock();
        writes.count += 1;
        writes.uncertain_until = writes
            .uncertain_until
            .max(uncertain_for.map(|uncertain_for| Instant::now() + uncertain_for));
    }
}
