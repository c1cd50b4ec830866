//! Counts call rates and running calls in this process.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::call::Failure;
use crate::plan::{Charge, Quota, Rate};
use crate::store::Verdict;

/// Anonymous callers can come from any number of addresses. At this many counters, a new address is
/// refused until old counters drain.
const MAX_COUNTERS: usize = 500_000;

/// The counters of rate and concurrency limits, by name. They are kept across reloads.
#[derive(Default)]
pub struct Counters(Mutex<HashMap<String, Counter>>);

/// A leaky bucket: each call adds one to its level, and it drains at the allowed rate.
struct Counter {
    level: f64,
    updated_at: Instant,
    empty_at: Instant,
    running: u32,
}

impl Counters {
    /// Charges one call to every counter, or to none.
    pub fn charge(&self, charges: &[Charge]) -> Verdict {
        let mut counters = self.0.lock();
        let now = Instant::now();
        let verdict = check_quotas(&counters, charges, now);
        if let Verdict::Admitted = verdict {
            for Charge { counter, quota } in charges {
                let counter = counters.entry(counter.clone()).or_insert(Counter {
                    level: 0.0,
                    updated_at: now,
                    empty_at: now,
                    running: 0,
                });
                if quota.concurrent.is_some() {
                    counter.running += 1;
                }
                if let Some(rate) = quota.rate {
                    counter.level = counter.level_at(now, rate) + 1.0;
                    counter.updated_at = now;
                    counter.empty_at = now + rate.per;
                }
            }
        }
        verdict
    }

    /// Charges one call to a rate that the gateway sets itself.
    pub fn charge_rate(&self, counter: String, rate: Rate) -> Result<(), Failure> {
        let quota = Quota {
            rate: Some(rate),
            concurrent: None,
        };
        match self.charge(&[Charge { counter, quota }]) {
            Verdict::Admitted => Ok(()),
            Verdict::TooManyRunning => Err(Failure::TooManyRunning),
            Verdict::Wait(wait) => Err(Failure::RateLimited { wait }),
        }
    }

    /// Subtracts one call from each rate counter.
    pub fn refund(&self, charges: &[Charge]) {
        let mut counters = self.0.lock();
        for Charge { counter, .. } in charges {
            if let Some(counter) = counters.get_mut(counter) {
                counter.level -= 1.0;
            }
        }
    }

    /// Records that a running call has ended, in each of the named counters.
    pub fn release(&self, names: &[String]) {
        let mut counters = self.0.lock();
        for name in names {
            if let Some(counter) = counters.get_mut(name) {
                counter.running -= 1;
            }
        }
    }

    /// Removes the counters that have drained and have no running call.
    pub fn prune(&self) {
        let now = Instant::now();
        self.0
            .lock()
            .retain(|_, counter| counter.running > 0 || counter.empty_at > now);
    }
}

/// Decides whether one more call fits every quota. It charges nothing.
fn check_quotas(counters: &HashMap<String, Counter>, charges: &[Charge], now: Instant) -> Verdict {
    let mut wait = Duration::ZERO;
    for charge in charges {
        let name = &charge.counter;
        let quota = &charge.quota;
        match (counters.get(name), quota.rate) {
            (None, _) if counters.len() >= MAX_COUNTERS && name.contains("address ") => {
                return Verdict::TooManyRunning;
            }
            (Some(counter), _) if quota.concurrent.is_some_and(|max| counter.running >= max) => {
                return Verdict::TooManyRunning;
            }
            (Some(counter), Some(rate)) => {
                let excess = (counter.level_at(now, rate) + 1.0) / f64::from(rate.calls) - 1.0;
                let seconds = excess * rate.per.as_secs_f64();
                // A negative time means that the call fits, and becomes zero.
                wait = wait.max(Duration::try_from_secs_f64(seconds).unwrap_or_default());
            }
            _ => {}
        }
    }
    if wait.is_zero() {
        Verdict::Admitted
    } else {
        Verdict::Wait(wait)
    }
}

impl Counter {
    fn level_at(&self, now: Instant, rate: Rate) -> f64 {
        let drained = (now - self.updated_at).div_duration_f64(rate.per) * f64::from(rate.calls);
        (self.level - drained).max(0.0)
    }
}
