//! Works out what became of a write. The journal, the cache and idempotency keys all follow this one answer.

use crate::call::{Failure, Reply};
use crate::handlers::{Call, Effect, Handled};
use crate::plan::{Builtin, Engine, Handler};
use crate::store::WriteOutcome;

/// When a route's write becomes permanent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Commit {
    /// When the pipeline commits its transaction, after every other step.
    Last,
    /// While its handler runs, which says of each failure whether it came after the write.
    InHandler,
    /// A MySQL procedure may commit at any time, and does not say so.
    InProcedure,
}

impl Commit {
    pub fn of(call: &Call) -> Self {
        match &call.route.handler {
            Handler::Sql(sql) => {
                let calls =
                    sql.statements.iter().any(|statement| !statement.only_queries && statement.target.is_none());
                let is_mysql = call.snapshot.databases[sql.database].engine() == Engine::Mysql;
                if calls && is_mysql { Self::InProcedure } else { Self::Last }
            }
            Handler::Http(_) | Handler::Builtin(Builtin::ConsoleTask(_)) => Self::InHandler,
            Handler::Builtin(_) | Handler::Nothing => Self::Last,
        }
    }

    /// Commits what the handler left open. The outcome goes with the answer for the caller.
    pub async fn finish(self, handled: Result<Handled, Failure>) -> (WriteOutcome, Result<Reply, Failure>) {
        let failure = match handled {
            Ok(Handled { reply, effect: Effect::None }) => return (WriteOutcome::NotMade, Ok(reply)),
            Ok(Handled { reply, effect: Effect::Made }) => return (WriteOutcome::Made, Ok(reply)),
            Ok(Handled { reply, effect: Effect::Uncommitted(transaction) }) => match transaction.commit().await {
                Ok(()) => return (WriteOutcome::Made, Ok(reply)),
                Err(failure) => failure,
            },
            Err(failure) => failure,
        };
        match failure {
            Failure::AfterWrite { is_known_made: true, .. } => (WriteOutcome::Made, Err(failure)),
            Failure::AfterWrite { is_known_made: false, .. } => (WriteOutcome::Unknown, Err(failure)),
            Failure::Timeout { .. } | Failure::AnswerTooLarge { .. } | Failure::Internal { .. }
                if self == Self::InProcedure =>
            {
                (WriteOutcome::Unknown, Err(failure.after_write(false)))
            }
            _ => (WriteOutcome::NotMade, Err(failure)),
        }
    }

    /// The outcome of a write whose caller left while its handler ran.
    pub fn when_abandoned(self) -> WriteOutcome {
        match self {
            Self::Last => WriteOutcome::NotMade,
            Self::InHandler | Self::InProcedure => WriteOutcome::Unknown,
        }
    }
}
