//! The calls that go to one source. Kept by the source's name, across reloads.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::call::Failure;

/// Running and queued together. More would only wait until their time ran out.
const MOST_CALLS: usize = 256;

pub struct Traffic {
    places: Semaphore,
    writes: Mutex<Writes>,
}

#[derive(Default)]
struct Writes {
    count: u64,
    doubtful_until: Option<Instant>,
}

impl Default for Traffic {
    fn default() -> Self {
        Self { places: Semaphore::new(MOST_CALLS), writes: Mutex::default() }
    }
}

impl Traffic {
    pub fn enter(&self) -> Result<SemaphorePermit<'_>, Failure> {
        self.places.try_acquire().map_err(|_| Failure::Overloaded)
    }

    /// Nothing while one may still land.
    pub fn writes(&self) -> Option<u64> {
        let writes = self.writes.lock();
        writes.doubtful_until.is_none_or(|until| until < Instant::now()).then_some(writes.count)
    }

    /// `doubt` is how much later a write with an unknown outcome may land.
    pub fn count_write(&self, doubt: Option<Duration>) {
        let mut writes = self.writes.lock();
        writes.count += 1;
        writes.doubtful_until = writes.doubtful_until.max(doubt.map(|doubt| Instant::now() + doubt));
    }
}
