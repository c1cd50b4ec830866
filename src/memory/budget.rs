//! Shares the budget between callers.
//!
//! A caller may hold three quarters of what the others leave. So one caller can do large work while
//! the gateway is quiet, and any number of greedy callers still leave room for the next one.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::call::Shortage;

/// Memory belongs to the process, so one budget outlives every map.
pub static BUDGET: Budget = Budget::new();

pub struct Budget(Mutex<Holdings>);

struct Holdings {
    total: usize,
    by_holder: BTreeMap<Holder, usize>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    User(Box<str>),
    /// All anonymous callers share one part, because a stranger may have any number of addresses.
    Strangers,
    /// Long request heads, which arrive before their caller is known.
    Connections,
}

/// One request's wish for more memory.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    /// What the request holds already.
    pub held: usize,
    pub at_least: usize,
    pub at_most: usize,
    pub is_writing: bool,
}

impl Budget {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(Holdings {
            total: 0,
            by_holder: BTreeMap::new(),
        }))
    }

    pub fn used(&self) -> usize {
        self.0.lock().total
    }

    /// Returns how much it has granted. `size` is that of the whole budget.
    pub(super) fn grant(
        &self,
        holder: &Holder,
        size: usize,
        demand: Demand,
    ) -> Result<usize, Shortage> {
        let mut holdings = self.0.lock();
        let own = holdings.by_holder.get(holder).copied().unwrap_or(0);
        let left = size.saturating_sub(holdings.total - own);
        let allowed = match holder {
            _ if demand.is_writing => left / 8 * 7,
            Holder::Connections => left / 8,
            // A public route may take the largest body too, so one request alone has a full share.
            Holder::Strangers if own > demand.held => left / 2,
            Holder::Strangers | Holder::User(_) => share(left),
        };
        let room = allowed.saturating_sub(own);
        if demand.at_least <= room {
            let granted = demand.at_most.min(room);
            holdings.add(holder, granted);
            return Ok(granted);
        }
        let alone = demand.held.saturating_add(demand.at_least);
        Err(if demand.is_writing {
            Shortage::Write
        } else if alone > share(size) {
            Shortage::Request { limit: share(size) }
        } else if alone <= share(left) {
            Shortage::Caller
        } else {
            Shortage::Gateway
        })
    }

    /// Counts memory that is in use already, whether or not there is room for it.
    pub(super) fn add(&self, holder: &Holder, bytes: usize) {
        self.0.lock().add(holder, bytes);
    }

    pub(super) fn release(&self, holder: &Holder, bytes: usize) {
        let mut holdings = self.0.lock();
        holdings.total -= bytes;
        match holdings.by_holder.get_mut(holder) {
            Some(own) if *own > bytes => *own -= bytes,
            _ => _ = holdings.by_holder.remove(holder),
        }
    }
}

impl Holdings {
    fn add(&mut self, holder: &Holder, bytes: usize) {
        self.total += bytes;
        *self.by_holder.entry(holder.clone()).or_default() += bytes;
    }
}

fn share(bytes: usize) -> usize {
    bytes / 4 * 3
}
