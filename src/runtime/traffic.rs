//! The calls that go to one source. Kept by the source's name, across reloads.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::call::Failure;

/// Running and queued together. More would only wait until their time ran out.
const MOST_CALLS: usize = 256;

pub struct Traffic {
    places: Semaphore,
    writes: AtomicU64,
}

impl Default for Traffic {
    fn default() -> Self {
        Self { places: Semaphore::new(MOST_CALLS), writes: AtomicU64::new(0) }
    }
}

impl Traffic {
    pub fn enter(&self) -> Result<SemaphorePermit<'_>, Failure> {
        self.places.try_acquire().map_err(|_| Failure::Overloaded)
    }

    pub fn writes(&self) -> u64 {
        self.writes.load(SeqCst)
    }

    pub fn count_write(&self) {
        self.writes.fetch_add(1, SeqCst);
    }
}
