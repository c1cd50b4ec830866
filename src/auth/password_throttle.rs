//! Limits how many wrong passwords one address can try.
//!
//! A guess is charged before it is checked, and refunded if it was right. Charging afterwards would
//! let a caller make many guesses at once, or disconnect before each response and infer the result
//! from the delay.

use std::collections::HashSet;
use std::net::IpAddr;
use std::time::Duration;

use parking_lot::Mutex;

use crate::call::Failure;
use crate::limits::Counters;
use crate::plan::{Charge, Digest, Quota, Rate, caller_key, digest};
use crate::store::Verdict;

/// How many wrong passwords one address may send in a minute for one user name.
const MAX_GUESSES_FOR_ONE_NAME: u32 = 10;
/// How many wrong passwords one address may send in a minute in total.
const MAX_GUESSES_FOR_ALL_NAMES: u32 = 100;

/// Counts password guesses by address and user name.
#[derive(Default)]
pub struct PasswordThrottle {
    counters: Counters,
    /// The guesses that are charged and still being checked. A client that sends one password on
    /// many connections at once makes only one guess.
    in_progress: Mutex<HashSet<Digest>>,
}

/// A password that is being checked. It counts as wrong unless it is marked as correct.
pub struct Guess<'a> {
    throttle: &'a PasswordThrottle,
    /// `None` if an identical guess is in progress and was already charged.
    charged: Option<(Digest, [Charge; 2])>,
}

impl PasswordThrottle {
    /// Charges one guess. At the limit even the right password is refused, because otherwise the
    /// caller could go on guessing.
    pub fn begin(
        &self,
        name: &str,
        password: &str,
        address: Option<IpAddr>,
    ) -> Result<Guess<'_>, Failure> {
        let sender = caller_key(None, address);
        let id = digest(format!("{sender}\n{name}:{password}"));
        let charge = |name: &str, calls| Charge {
            counter: format!("{name} {sender}"),
            quota: Quota {
                rate: Some(Rate {
                    calls,
                    per: Duration::from_secs(60),
                }),
                concurrent: None,
            },
        };
        let charges = [
            charge(&hex::encode(&digest(name)[..8]), MAX_GUESSES_FOR_ONE_NAME),
            charge("", MAX_GUESSES_FOR_ALL_NAMES),
        ];
        let mut in_progress = self.in_progress.lock();
        if in_progress.contains(&id) {
            return Ok(Guess {
                throttle: self,
                charged: None,
            });
        }
        match self.counters.charge(&charges) {
            Verdict::Admitted => in_progress.insert(id),
            Verdict::Wait(wait) => return Err(Failure::TooManyWrongPasswords { wait }),
            Verdict::TooManyRunning => return Err(Failure::Overloaded),
        };
        Ok(Guess {
            throttle: self,
            charged: Some((id, charges)),
        })
    }

    pub fn prune(&self) {
        self.counters.prune();
    }
}

impl Guess<'_> {
    /// Refunds the guess, because the password was right.
    pub fn mark_correct(self) {
        if let Some((_, charges)) = &self.charged {
            self.throttle.counters.refund(charges);
        }
    }
}

impl Drop for Guess<'_> {
    fn drop(&mut self) {
        if let Some((id, _)) = &self.charged {
            self.throttle.in_progress.lock().remove(id);
        }
    }
}
