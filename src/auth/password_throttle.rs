//! Slows down whoever guesses passwords.
//!
//! A guess is paid for before it is checked, and repaid if it was right. Paying afterwards would
//! let a caller guess many at once, or leave before each answer and read it from the delay.

use std::collections::HashSet;
use std::net::IpAddr;
use std::time::Duration;

use parking_lot::Mutex;

use crate::call::Failure;
use crate::limits::Counters;
use crate::plan::{Charge, Digest, Quota, Rate, digest, identity};
use crate::store::Verdict;

/// Wrong passwords in a minute from one address.
const MAX_GUESSES_FOR_ONE_NAME: u32 = 10;
const MAX_GUESSES_FOR_ALL_NAMES: u32 = 100;

#[derive(Default)]
pub struct PasswordThrottle {
    counters: Counters,
    /// Paid for and being checked. A client that sends one password on many connections makes one guess.
    in_progress: Mutex<HashSet<Digest>>,
}

pub struct Guess<'a> {
    throttle: &'a PasswordThrottle,
    /// Nothing if an equal guess has paid.
    charged: Option<(Digest, [Charge; 2])>,
}

impl PasswordThrottle {
    /// Once the guesses are spent even the right password is refused, or guessing could go on.
    pub fn begin(
        &self,
        name: &str,
        password: &str,
        address: Option<IpAddr>,
    ) -> Result<Guess<'_>, Failure> {
        let origin = identity(None, address);
        let id = digest(format!("{origin}\n{name}:{password}"));
        let charges = [
            (hex::encode(&digest(name)[..8]), MAX_GUESSES_FOR_ONE_NAME),
            (String::new(), MAX_GUESSES_FOR_ALL_NAMES),
        ]
        .map(|(name, calls)| Charge {
            counter: format!("{name} {origin}"),
            quota: Quota {
                rate: Some(Rate {
                    calls,
                    per: Duration::from_secs(60),
                }),
                concurrent: None,
            },
        });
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
    pub fn was_right(self) {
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
