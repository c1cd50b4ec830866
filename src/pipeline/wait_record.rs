//! The journal's record of a call that ends while it waits for a person.

use std::sync::Arc;

use super::{Context, RecordedOutcome};
use crate::runtime::State;
use crate::store::{Record, now};

/// Dropping this journals the call as abandoned. It keeps no snapshot, because the wait can be long.
pub struct WaitRecord {
    state: Arc<State>,
    record: Option<Record>,
}

impl WaitRecord {
    /// `cx` is the context in which the question was made. The question has a record of its own.
    pub fn after(cx: &Context) -> Self {
        let state = cx.snapshot.state.clone();
        let record = cx.record.journal_record().map(|question| Record {
            id: state.next_request_id(),
            time: now(),
            ..question
        });
        Self { state, record }
    }

    /// The call goes on, and will record its own outcome.
    pub fn resume(mut self) {
        self.record = None;
    }
}

impl Drop for WaitRecord {
    fn drop(&mut self) {
        if let Some(record) = self.record.take() {
            let record = RecordedOutcome::ABANDONED.conclude(record, None);
            self.state.journal.push(record);
        }
    }
}
