//! Rates and running calls, counted in this process. They outlive reloads.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::plan::{Charge, Rate};
use crate::store::Verdict;

/// Strangers' addresses can be as many as they like. Past this, no new one is let in until old ones drain.
const MAX_COUNTERS: usize = 500_000;

#[derive(Default)]
pub struct Counters(Mutex<HashMap<String, Counter>>);

/// A bucket that each call adds one to, and that leaks at the allowed rate.
struct Counter {
    level: f64,
    updated_at: Instant,
    empty_at: Instant,
    running: u32,
}

impl Counters {
    /// Charges one call to every counter, or to none.
    pub fn charge(&self, charges: &[Charge]) -> Verdict {
        let (mut counters, now) = (self.0.lock(), Instant::now());
        let verdict = check_quotas(&counters, charges, now);
        if let Verdict::Admitted = verdict {
            for Charge { counter, quota } in charges {
                let counter = counters.entry(counter.clone()).or_insert(Counter {
                    level: 0.0,
                    updated_at: now,
                    empty_at: now,
                    running: 0,
                });
                counter.running += u32::from(quota.concurrent.is_some());
                if let Some(rate) = quota.rate {
                    (counter.level, counter.updated_at, counter.empty_at) =
                        (counter.level_at(now, rate) + 1.0, now, now + rate.per);
                }
            }
        }
        verdict
    }

    /// Takes one call back from each rate.
    pub fn refund(&self, charges: &[Charge]) {
        let mut counters = self.0.lock();
        for Charge { counter, .. } in charges {
            counters
                .get_mut(counter)
                .into_iter()
                .for_each(|counter| counter.level -= 1.0);
        }
    }

    pub fn release(&self, names: &[String]) {
        let mut counters = self.0.lock();
        for name in names {
            counters
                .get_mut(name)
                .into_iter()
                .for_each(|counter| counter.running -= 1);
        }
    }

    pub fn prune(&self) {
        let now = Instant::now();
        self.0
            .lock()
            .retain(|_, counter| counter.running > 0 || counter.empty_at > now);
    }
}

fn check_quotas(counters: &HashMap<String, Counter>, charges: &[Charge], now: Instant) -> Verdict {
    let mut wait = Duration::ZERO;
    for Charge {
        counter: name,
        quota,
    } in charges
    {
        match (counters.get(name), quota.rate) {
            (None, _) if counters.len() >= MAX_COUNTERS && name.contains("address ") => {
                return Verdict::TooManyRunning;
            }
            (Some(counter), _) if quota.concurrent.is_some_and(|max| counter.running >= max) => {
                return Verdict::TooManyRunning;
            }
            (Some(counter), Some(rate)) => {
                let excess = (counter.level_at(now, rate) + 1.0) / f64::from(rate.calls) - 1.0;
                wait = wait.max(
                    Duration::try_from_secs_f64(excess * rate.per.as_secs_f64())
                        .unwrap_or_default(),
                );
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
        (self.level - (now - self.updated_at).div_duration_f64(rate.per) * f64::from(rate.calls))
            .max(0.0)
    }
}
