//! Whether a route's reads have lately been quick. The drivers run quick reads in a cheaper way.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::QueryResult;

/// A read this short costs less than waking another thread or process for it.
const QUICK_READ_TIME: Duration = Duration::from_micros(300);

/// Counts how many more slow reads will make a route slow. One is not enough, because its thread
/// may only have been preempted.
#[derive(Default)]
pub struct ReadTiming(AtomicU8);

impl ReadTiming {
    const FULL_CREDIT: u8 = 2;

    pub(super) fn is_quick(&self) -> bool {
        self.0.load(Relaxed) > 0
    }

    pub(super) fn measure<T>(&self, read: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = read();
        self.record(started.elapsed());
        result
    }

    pub(super) fn record_server_time(&self, result: &QueryResult) {
        if let Some(duration) = result.server_time {
            self.record(duration);
        }
    }

    fn record(&self, duration: Duration) {
        let old_credit = self.0.load(Relaxed);
        let credit = if duration < QUICK_READ_TIME {
            Self::FULL_CREDIT
        } else {
            old_credit.saturating_sub(1)
        };
        // Workers share this, and reading it costs them less than writing.
        if credit != old_credit {
            self.0.store(credit, Relaxed);
        }
    }

    /// The route counts as slow until one of its reads is quick again.
    pub(super) fn distrust(&self) {
        self.0.store(0, Relaxed);
    }
}
