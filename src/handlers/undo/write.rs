//! One write that undo can try to take back.

use serde_json::Value;

use super::tables::Recorded;
use super::{handler, is_interrupted};
use crate::call::{Failure, phrase};
use crate::handlers::Call;
use crate::objects::store::VersionedWrite;
use crate::plan::{Plan, SourceId};
use crate::store::{UndoRecord, WriteOutcome};
use crate::writes::undo::report::{SKIP, version_row, with_failure};

const TOO_MANY_REQUESTS: u16 = 429;

pub enum Write {
    /// A write of a business-data tool.
    Version(VersionedWrite),
    /// A call whose changed rows are recorded.
    Recorded(Recorded),
    /// A call that a handler takes back.
    Handled(UndoRecord),
}

impl Write {
    /// The time is in microseconds since 1970. A write on a database takes it while it holds its
    /// locks, so two writes of one row are in their true order if the clocks agree.
    pub fn time(&self) -> i64 {
        match self {
            Self::Version(write) => write.time,
            Self::Recorded(recorded) => recorded.call.time,
            Self::Handled(record) => record.time,
        }
    }

    /// Returns the source in whose transaction or store this write can be tried together with others.
    pub fn source(&self, plan: &Plan) -> Option<SourceId> {
        match self {
            Self::Version(_) => Some(plan.data.as_ref()?.source),
            Self::Recorded(recorded) => Some(SourceId::Database(recorded.database)),
            Self::Handled(record) => {
                let database = plan
                    .own_route(&record.route)?
                    .undo_handler()?
                    .written_database?;
                // Only the engines that can hold business data have savepoints here.
                plan.databases[database].engine.dialect().data()?;
                Some(SourceId::Database(database))
            }
        }
    }

    pub fn is_handled(&self) -> bool {
        matches!(self, Self::Handled(_))
    }

    /// Returns the row of a write whose handler has not succeeded. A refusal is an ordinary skip.
    pub fn refused_or_failed_row(&self, call: &Call, failure: &Failure) -> Value {
        let is_refusal = failure.status() < 500
            && failure.status() != TOO_MANY_REQUESTS
            && !WriteOutcome::of_failure(failure).may_have_changed_data();
        if is_refusal {
            self.skipped_row(describe(call, failure))
        } else {
            self.failed_row(call, failure)
        }
    }

    pub fn failed_row(&self, call: &Call, failure: &Failure) -> Value {
        let language = call.snapshot.plan.project.language;
        let outcome = WriteOutcome::of_failure(failure);
        let advice = if outcome.may_have_changed_data() {
            phrase!(
                language,
                "Its undo may have been made, wholly or in part: check, and finish it by hand.",
                "Отмена могла быть выполнена целиком или частично: проверьте и завершите её вручную."
            )
        } else {
            phrase!(
                language,
                "It was not undone, and you can try again.",
                "Отмена не выполнена, её можно повторить."
            )
        };
        let reason = format!("{} {advice}", describe(call, failure));
        with_failure(self.skipped_row(reason), outcome)
    }

    /// Returns the row of a write that the undo has stopped before.
    pub fn unreached_row(&self, call: &Call) -> Value {
        let language = call.snapshot.plan.project.language;
        let reason = if is_interrupted(call) {
            phrase!(
                language,
                "The undo was interrupted. It was not undone, and you can try again.",
                "Отмена прервана. Эта запись не отменена, отмену можно повторить."
            )
        } else {
            phrase!(
                language,
                "The undo of a later write to its source has failed. It was not undone, and you can try again.",
                "Не удалось отменить более позднюю запись в тот же источник. Эта запись не отменена, отмену можно повторить."
            )
        };
        with_failure(self.skipped_row(reason), WriteOutcome::NotMade)
    }

    /// Returns a row of the report that shows no more than the journal does.
    fn skipped_row(&self, reason: String) -> Value {
        match self {
            Self::Version(write) => version_row(write, None, SKIP, Some(reason)),
            Self::Recorded(recorded) => recorded.skipped_row(reason),
            Self::Handled(record) => handler::skipped_row(record, reason),
        }
    }
}

/// Only the operator is told the cause, which the log would have.
fn describe(call: &Call, failure: &Failure) -> String {
    let message = failure.for_report(call.snapshot.plan.project.language);
    let code = failure.code();
    match failure.cause().filter(|_| call.caller.is_operator) {
        Some(cause) => format!("{code}: {message} ({cause})"),
        None => format!("{code}: {message}"),
    }
}
