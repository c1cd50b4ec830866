//! Limits how many long waits of one kind a caller can have in this process.

use std::sync::Arc;

use crate::pipeline::Context;
use crate::plan::{Charge, Quota, caller_key};
use crate::runtime::State;
use crate::store::Verdict;

/// One of a caller's places. Dropping it frees the place.
pub struct Slot {
    state: Arc<State>,
    counter: String,
}

impl Slot {
    /// Returns `None` if the caller already has `max` places of this kind.
    pub fn take(cx: &Context, kind: &str, max: u32) -> Option<Self> {
        let name = cx.record.caller.as_ref().and_then(|it| it.name.as_deref());
        let charge = Charge {
            counter: format!("{kind}\n{}", caller_key(name, cx.record.address)),
            quota: Quota {
                rate: None,
                concurrent: Some(max),
            },
        };
        let state = &cx.snapshot.state;
        let verdict = state.counters.charge(std::slice::from_ref(&charge));
        matches!(verdict, Verdict::Admitted).then(|| Self {
            state: state.clone(),
            counter: charge.counter,
        })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.state
            .counters
            .release(std::slice::from_ref(&self.counter));
    }
}
