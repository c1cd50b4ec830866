//! What one request has taken from the budget.

use std::sync::Arc;

use parking_lot::Mutex;

use super::budget::{Budget, Demand, Holder};
use crate::call::Failure;

/// A request may take this much without asking, so a small call is never refused and takes no
/// shared lock. A larger one asks in steps of this size.
pub const SMALL_BYTES: usize = 16 << 10;

/// The clones of an account are one account, and the last of them gives its memory back. So work that
/// outlives its request still counts.
#[derive(Clone)]
pub struct Account(Option<Arc<Ledger>>);

struct Ledger {
    budget: &'static Budget,
    budget_size: usize,
    holder: Holder,
    balance: Mutex<Balance>,
}

#[derive(Clone, Copy, Default)]
struct Balance {
    used: usize,
    /// What the budget has granted. It covers all of `used` but the first `SMALL_BYTES`, and may
    /// have room for copies.
    granted: usize,
    before_answer: usize,
    is_writing: bool,
}

/// Dropping this gives back what the account has taken since it was made.
pub struct Scope<'a> {
    account: &'a Account,
    before: Balance,
}

impl Account {
    /// The account of work that the gateway does for itself, which has limits of its own.
    pub const UNCOUNTED: &'static Self = &Self(None);

    pub fn open(budget: &'static Budget, budget_size: usize, holder: Holder) -> Self {
        Self(Some(Arc::new(Ledger {
            budget,
            budget_size,
            holder,
            balance: Mutex::default(),
        })))
    }

    pub fn is_open(&self) -> bool {
        self.0.is_some()
    }

    pub fn used(&self) -> usize {
        self.0.as_ref().map_or(0, |it| it.balance.lock().used)
    }

    /// Call this before the memory is allocated.
    pub fn take(&self, bytes: usize) -> Result<(), Failure> {
        self.take_between(bytes, bytes)
    }

    /// Takes as much of this as there is room for, and never fails. It is for copies of what was
    /// taken before, so it keeps out later requests and never this one.
    pub fn reserve(&self, bytes: usize) {
        let _ = self.take_between(0, bytes);
    }

    /// What is taken from now on counts towards the answer.
    pub fn begin_answer(&self) {
        if let Some(ledger) = &self.0 {
            let balance = &mut *ledger.balance.lock();
            balance.before_answer = balance.used;
        }
    }

    /// Takes the memory of an answer, as far as its source has not done so.
    pub fn take_for_answer(&self, bytes: usize) -> Result<(), Failure> {
        let before = self.0.as_ref().map(|it| it.balance.lock().before_answer);
        self.take_up_to(before.unwrap_or(0) + bytes)
    }

    /// Takes what is missing for the account to hold `bytes` in all.
    pub fn take_up_to(&self, bytes: usize) -> Result<(), Failure> {
        self.take(bytes.saturating_sub(self.used()))
    }

    /// Makes the account hold exactly `bytes`, which are allocated already.
    pub fn settle_at(&self, bytes: usize) {
        if let Some(ledger) = &self.0 {
            ledger.settle(&mut ledger.balance.lock(), bytes, 0);
        }
    }

    /// A write that has begun may go past its caller's share. A refusal could otherwise
    /// lose the answer to a change that was made, or stop its steps half way.
    pub fn begin_write(&self) {
        if let Some(ledger) = &self.0 {
            ledger.balance.lock().is_writing = true;
        }
    }

    pub fn scope(&self) -> Scope<'_> {
        let before = self.0.as_ref().map(|ledger| *ledger.balance.lock());
        Scope {
            account: self,
            before: before.unwrap_or_default(),
        }
    }

    fn take_between(&self, least: usize, most: usize) -> Result<(), Failure> {
        let Some(ledger) = &self.0 else {
            return Ok(());
        };
        let balance = &mut *ledger.balance.lock();
        let missing = |bytes| to_ask(balance.used.saturating_add(bytes));
        let [at_least, at_most] =
            [least, most].map(|it| missing(it).saturating_sub(balance.granted));
        if at_most > 0 {
            let demand = Demand {
                held: balance.granted,
                at_least,
                at_most,
                is_writing: balance.is_writing,
            };
            let granted = ledger
                .budget
                .grant(&ledger.holder, ledger.budget_size, demand);
            balance.granted += granted.map_err(Failure::NoMemory)?;
        }
        balance.used += least;
        Ok(())
    }
}

/// Returns what the budget must grant to a request that uses this much.
fn to_ask(used: usize) -> usize {
    used.saturating_sub(1) / SMALL_BYTES * SMALL_BYTES
}

impl Ledger {
    /// It keeps up to `kept_grant` of what was granted, even if `used` needs less.
    fn settle(&self, balance: &mut Balance, used: usize, kept_grant: usize) {
        let granted = to_ask(used).max(kept_grant.min(balance.granted));
        if granted > balance.granted {
            self.budget.add(&self.holder, granted - balance.granted);
        } else if granted < balance.granted {
            self.budget.release(&self.holder, balance.granted - granted);
        }
        (balance.used, balance.granted) = (used, granted);
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        self.settle(&mut self.balance.lock(), 0, 0);
    }
}

impl Scope<'_> {
    /// Ends the scope, and keeps the memory of what it has produced.
    pub fn end_keeping(mut self, bytes: usize) {
        self.before.used += bytes;
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        if let Some(ledger) = &self.account.0 {
            let balance = &mut *ledger.balance.lock();
            balance.is_writing = self.before.is_writing;
            ledger.settle(balance, self.before.used, self.before.granted);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::call::Shortage;

    const MIB: usize = 1 << 20;
    const SIZE: usize = 64 * MIB;

    fn budget() -> &'static Budget {
        Box::leak(Box::new(Budget::new()))
    }

    fn account(budget: &'static Budget, user: &str) -> Account {
        Account::open(budget, SIZE, Holder::User(user.into()))
    }

    fn shortage(result: Result<(), Failure>) -> Option<Shortage> {
        match result {
            Err(Failure::NoMemory(shortage)) => Some(shortage),
            _ => None,
        }
    }

    #[test]
    fn a_refusal_says_whose_memory_is_short() {
        let budget = budget();
        let first = account(budget, "anna");
        first.take(40 * MIB).unwrap();
        let refusal = |user, bytes| shortage(account(budget, user).take(bytes));
        let too_large = Shortage::Request { limit: 48 * MIB };
        assert_eq!(refusal("anna", 49 * MIB), Some(too_large));
        assert_eq!(refusal("anna", 9 * MIB), Some(Shortage::Caller));
        assert_eq!(refusal("boris", 19 * MIB), Some(Shortage::Gateway));
        assert_eq!(refusal("boris", 18 * MIB), None);
    }

    #[test]
    fn a_write_goes_past_its_share_and_still_leaves_room() {
        let write = account(budget(), "anna");
        write.begin_write();
        assert!(write.take(55 * MIB).is_ok());
        assert_eq!(shortage(write.take(2 * MIB)), Some(Shortage::Write));
    }

    #[test]
    fn copies_keep_out_the_next_request_and_not_their_own() {
        let budget = budget();
        let first = account(budget, "anna");
        first.take(30 * MIB).unwrap();
        first.reserve(30 * MIB);
        assert!(first.take(MIB).is_ok());
        let next = account(budget, "anna").take(MIB);
        assert_eq!(shortage(next), Some(Shortage::Caller));
    }

    #[test]
    fn strangers_get_half_unless_one_request_needs_more() {
        let budget = budget();
        let stranger = || Account::open(budget, SIZE, Holder::Strangers);
        assert!(stranger().take(48 * MIB).is_ok());
        let first = stranger();
        first.take(20 * MIB).unwrap();
        assert!(stranger().take(12 * MIB).is_ok());
        assert_eq!(shortage(stranger().take(13 * MIB)), Some(Shortage::Caller));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(22), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_mix_of_requests_passes_the_budget_or_leaks(
            steps in prop::collection::vec((0..8_usize, 0..5_u8, 0..SIZE / 3), 0..80),
        ) {
            let budget = budget();
            let open = |index: usize| account(budget, &(index % 3).to_string());
            let mut accounts = Vec::from_iter((0..8).map(open));
            for (index, action, bytes) in steps {
                let account = &accounts[index];
                match action {
                    0 => _ = account.take(bytes),
                    1 => account.reserve(bytes),
                    2 => account.settle_at(bytes.min(account.used())),
                    3 => account.begin_write(),
                    _ => accounts[index] = open(index),
                }
                prop_assert!(budget.used() <= SIZE);
                let used: usize = accounts.iter().map(Account::used).sum();
                prop_assert!(used <= budget.used() + 8 * SMALL_BYTES);
                prop_assert!(open(0).take(SMALL_BYTES).is_ok());
            }
            drop(accounts);
            prop_assert_eq!(budget.used(), 0);
        }
    }
}
