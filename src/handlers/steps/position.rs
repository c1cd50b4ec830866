//! The progress of a call with steps, in which each step counts as one.

use crate::call::ProgressUpdate;

/// How many of a call's steps have ended.
#[derive(Clone, Copy)]
pub struct Position {
    pub ended: usize,
    pub total: usize,
}

impl Position {
    pub fn progress(self) -> ProgressUpdate {
        ProgressUpdate {
            done: self.ended as f64,
            total: Some(self.total as f64),
            message: None,
        }
    }

    /// Returns the call's progress while the next step reports its own.
    pub fn progress_within(self, step: &ProgressUpdate) -> ProgressUpdate {
        // Without a total, the share grows and never reaches the whole step.
        let share = step.done / step.total.unwrap_or(step.done + 1.0);
        let mut update = self.progress();
        if share > 0.0 {
            update.done += share.min(1.0);
        }
        update
    }
}
