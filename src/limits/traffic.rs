//! Tracks the calls that go to one source.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Queue;
use crate::call::Failure;
use crate::observe::Probe;
use crate::sources::http::{Pacer, Pool};
use crate::store::OK;

/// The queue, the count of writes and the health of one source. It is kept across reloads, by the
/// source's name.
#[derive(Default)]
pub struct Traffic {
    pub queue: Queue,
    /// For an HTTP service, what its `connections` and its `rate` count.
    pub pool: Arc<Pool>,
    pub pacer: Arc<Pacer>,
    pub probe: Probe,
    writes: Mutex<WriteCount>,
    /// For an HTTP service, the error code of the last call if the service caused that failure, and
    /// otherwise `ok`.
    last_outcome: Mutex<Option<&'static str>>,
}

#[derive(Default)]
struct WriteCount {
    count: u64,
    uncertain_until: Option<Instant>,
}

impl Traffic {
    /// Records how a call to an HTTP service ended.
    pub fn record_outcome(&self, failure: Option<&Failure>) {
        let outcome = match failure {
            Some(failure) if failure.status() > 500 => failure.code(),
            _ => OK,
        };
        *self.last_outcome.lock() = Some(outcome);
    }

    pub fn last_outcome(&self) -> Option<&'static str> {
        *self.last_outcome.lock()
    }

    /// Returns the number of writes so far, or `None` while a write with an unknown outcome may
    /// still take effect.
    pub fn write_count(&self) -> Option<u64> {
        let writes = self.writes.lock();
        writes
            .uncertain_until
            .is_none_or(|until| until < Instant::now())
            .then_some(writes.count)
    }

    /// Counts a write. If its outcome is unknown, `uncertain_for` is how much later it may still
    /// take effect.
    pub fn count_write(&self, uncertain_for: Option<Duration>) {
        let mut writes = self.writes.lock();
        writes.count += 1;
        let until = uncertain_for.map(|delay| Instant::now() + delay);
        writes.uncertain_until = writes.uncertain_until.max(until);
    }
}
