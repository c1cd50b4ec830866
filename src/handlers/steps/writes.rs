//! Keeps account of the writing steps, so that a failure can say which of them stand.

use crate::call::{Failure, StepName, StepsProgress};
use crate::handlers::Call;
use crate::handlers::outcome::is_surely_rolled_back;
use crate::plan::{Operation, Step, Steps};
use crate::sources::sql::Transaction;

/// The writing steps that `when` has not skipped, in their order.
pub struct Writes(Vec<Write>);

struct Write {
    name: StepName,
    is_request: bool,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    NotMade,
    /// A statement has run, and is not committed.
    Uncommitted,
    Unknown,
    Made,
}

/// Steps that have sent a write, and whose SQL is not committed yet.
pub struct StagedWrite {
    pub transaction: Option<Transaction>,
    pub(super) writes: Writes,
}

impl Writes {
    pub fn of(steps: &Steps) -> Self {
        let write = |step: &Step| Write {
            name: step.name.clone(),
            is_request: step.sends_write(),
            state: State::NotMade,
        };
        let writing = steps.all.iter().filter(|step| step.writes);
        Self(writing.map(write).collect())
    }

    pub fn skip(&mut self, step: &Step) {
        self.0.retain(|write| write.name.number != step.name.number);
    }

    pub fn note_made(&mut self, step: &Step) {
        self.set_step(step, State::Made);
    }

    pub fn note_uncommitted(&mut self, step: &Step) {
        self.set_step(step, State::Uncommitted);
    }

    /// Records that the transaction was rolled back. On MySQL, that may leave a statement standing.
    pub async fn note_rollback(&mut self, steps: &dyn Operation, call: &Call<'_>) {
        let is_uncommitted = |write: &Write| write.state == State::Uncommitted;
        if self.0.iter().any(is_uncommitted) && !is_surely_rolled_back(call, steps).await {
            self.set(State::Unknown, is_uncommitted);
        }
    }

    /// Records what the step's failure says about its write, and returns the failure.
    pub fn note_failure(&mut self, step: &Step, failure: Failure) -> Failure {
        let number = step.name.number;
        match &failure {
            Failure::AfterWrite {
                is_known_made: true,
                ..
            } => self.note_made(step),
            Failure::AfterWrite { .. } if step.sends_write() => self.set_step(step, State::Unknown),
            // The database may have kept any of the statements so far.
            Failure::AfterWrite { .. } => self.set(State::Unknown, |write| {
                !write.is_request && write.name.number <= number
            }),
            _ => {}
        }
        failure
    }

    /// Whether some write stands, or may stand, whatever becomes of the transaction.
    pub fn may_have_made_any(&self) -> bool {
        let mut all = self.0.iter();
        all.any(|write| matches!(write.state, State::Made | State::Unknown))
    }

    /// Adds to the failure which steps were made, if a rollback does not take all of them back.
    pub fn explain(&self, failure: Failure) -> Failure {
        if !self.may_have_made_any() {
            return failure;
        }
        let names = |states: &[State]| {
            let writes = self.0.iter().filter(|write| states.contains(&write.state));
            writes.map(|write| write.name.clone()).collect()
        };
        let cause = match failure {
            Failure::AfterWrite { failure, .. } => *failure,
            other => other,
        };
        cause.interrupting(StepsProgress {
            made: names(&[State::Made]),
            unknown: names(&[State::Unknown]),
            not_made: names(&[State::NotMade, State::Uncommitted]),
        })
    }

    fn set_step(&mut self, step: &Step, state: State) {
        self.set(state, |write| write.name.number == step.name.number);
    }

    fn set(&mut self, state: State, is_meant: impl Fn(&Write) -> bool) {
        for write in self.0.iter_mut().filter(|write| is_meant(write)) {
            write.state = state;
        }
    }
}

impl StagedWrite {
    /// Rolls the SQL back because of this failure, and adds to it which steps were made.
    pub async fn roll_back(mut self, failure: Failure, call: &Call<'_>) -> Failure {
        self.transaction = None;
        self.writes
            .note_rollback(call.route.operation(), call)
            .await;
        self.writes.explain(failure)
    }

    pub async fn commit(mut self) -> Result<(), Failure> {
        let Some(transaction) = self.transaction.take() else {
            return Ok(());
        };
        transaction.commit().await.map_err(|failure| {
            if matches!(failure, Failure::AfterWrite { .. }) {
                self.writes.set(State::Unknown, |write| !write.is_request);
            }
            self.writes.explain(failure)
        })
    }
}
