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
const FOR_ONE_NAME: u32 = 10;
const FOR_ALL_NAMES: u32 = 100;

#[derive(Default)]
pub struct PasswordThrottle {
    counters: Counters,
    /// Paid for and being checked. A client that sends one password on many connections makes one guess.
    open: Mutex<HashSet<Digest>>,
}

pub struct Guess<'a> {
    password_throttle: &'a PasswordThrottle,
    /// Nothing if an equal guess has paid.
    paid: Option<(Digest, [Charge; 2])>,
}

impl PasswordThrottle {
    /// Once the guesses are spent even the right password is refused, or guessing could go on.
    pub fn begin(
        &self,
        name: &str,
        password: &str,
        address: Option<IpAddr>,
    ) -> Result<Guess<'_>, Failure> {
        let from = identity(None, address);
        let id = digest(format!("{from}\n{name}:{password}"));
        let charges = [
            (hex::encode(&digest(name)[..8]), FOR_ONE_NAME),
            (String::new(), FOR_ALL_NAMES),
        ]
        .map(|(name, calls)| Charge {
            counter: format!("{name} {from}"),
            quota: Quota {
                rate: Some(Rate {
                    calls,
                    per: Duration::from_secs(60),
                }),
                concurrent: None,
            },
        });
        let mut open = self.open.lock();
        if open.contains(&id) {
            return Ok(Guess {
                password_throttle: self,
                paid: None,
            });
        }
        match self.counters.charge(&charges) {
            Verdict::Admitted => open.insert(id),
            Verdict::Wait(wait) => return Err(Failure::TooManyWrongPasswords { wait }),
            Verdict::TooManyRunning => return Err(Failure::Overloaded),
        };
        Ok(Guess {
            password_throttle: self,
            paid: Some((id, charges)),
        })
    }

    pub fn prune(&self) {
        self.counters.prune();
    }
}

impl Guess<'_> {
    pub fn was_right(self) {
        if let Some((_, charges)) = &self.paid {
            self.password_throttle.counters.repay(charges);
        }
    }
}

impl Drop for Guess<'_> {
    fn drop(&mut self) {
        if let Some((id, _)) = &self.paid {
            self.password_throttle.open.lock().remove(id);
        }
    }
}
