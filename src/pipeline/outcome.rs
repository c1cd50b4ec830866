//! Works out what became of a write. The journal, the cache and idempotency keys all follow this one answer.

use std::time::Duration;

use serde::de::IgnoredAny;

use crate::call::{Failure, Reply};
use crate::handlers::{Call, Effect, Handled};
use crate::plan::{Builtin, Engine, Handler};
use crate::sources::sql::{Database, InternalQuery};
use crate::store::WriteOutcome;

const WITHOUT_TRANSACTIONS: &str = "
SELECT 1 AS one FROM information_schema.tables JOIN information_schema.engines USING (engine)
WHERE table_schema = database() AND transactions <> 'YES' LIMIT 1";
/// How long a failure waits to learn whether its write was rolled back.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);

/// Commits what the handler left open. The outcome goes with the answer for the caller.
pub async fn finish(handled: Result<Handled, Failure>) -> (WriteOutcome, Result<Reply, Failure>) {
    let failure = match handled {
        Ok(Handled {
            reply,
            effect: Effect::None,
        }) => return (WriteOutcome::NotMade, Ok(reply)),
        Ok(Handled {
            reply,
            effect: Effect::Made,
        }) => return (WriteOutcome::Made, Ok(reply)),
        Ok(Handled {
            reply,
            effect: Effect::Uncommitted(transaction),
        }) => match transaction.commit().await {
            Ok(()) => return (WriteOutcome::Made, Ok(reply)),
            Err(failure) => failure,
        },
        Err(failure) => failure,
    };
    match failure {
        Failure::AfterWrite {
            is_known_made: true,
            ..
        } => (WriteOutcome::Made, Err(failure)),
        Failure::AfterWrite {
            is_known_made: false,
            ..
        } => (WriteOutcome::Unknown, Err(failure)),
        _ => (WriteOutcome::NotMade, Err(failure)),
    }
}

/// The outcome of a write whose caller left while its handler ran.
pub fn when_abandoned(call: &Call) -> WriteOutcome {
    if commits_last(call) {
        WriteOutcome::NotMade
    } else {
        WriteOutcome::Unknown
    }
}

/// Whether nothing is permanent until the pipeline commits, after every other step.
fn commits_last(call: &Call) -> bool {
    match &call.route.handler {
        // A MySQL procedure may commit at any time, and does not say so.
        Handler::Sql(sql) => !(sql.may_commit() && mysql_of(call).is_some()),
        Handler::Http(_) | Handler::Builtin(Builtin::ConsoleTask(_)) => false,
        Handler::Builtin(_) | Handler::Nothing => true,
    }
}

/// On MySQL a procedure may commit, and some engines keep a write whatever happens.
pub async fn can_roll_back(call: &Call<'_>, limit: Duration) -> Result<bool, Failure> {
    let Some(database) = mysql_of(call) else {
        return Ok(true);
    };
    Ok(commits_last(call)
        && database
            .select::<IgnoredAny>(InternalQuery::new(WITHOUT_TRANSACTIONS, []), limit)
            .await?
            .is_empty())
}

/// The driver reports on a statement that fails. It knows nothing of a timeout, or of an answer that fails later.
pub async fn with_doubt(call: &Call<'_>, failure: Failure) -> Failure {
    let may_follow_write = matches!(
        failure,
        Failure::Timeout { .. } | Failure::ResponseTooLarge { .. } | Failure::Internal { .. }
    );
    if may_follow_write && !can_roll_back(call, LOOKUP_TIMEOUT).await.unwrap_or(false) {
        return failure.after_write(false);
    }
    failure
}

fn mysql_of<'a>(call: &Call<'a>) -> Option<&'a Database> {
    let Handler::Sql(sql) = &call.route.handler else {
        return None;
    };
    Some(&*call.snapshot.databases[sql.database])
        .filter(|database| database.engine() == Engine::Mysql)
}
