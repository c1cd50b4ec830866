//! A dry run: a database's write is made and rolled back, and a request is shown and not sent.

use super::outcome::Commit;
use super::secrets::Secrets;
use super::{Context, answer};
use crate::backends::{Database, Plain};
use crate::call::{Failure, Reply, TEXT};
use crate::handlers::{self, Call};
use crate::plan::{Engine, Handler};

const WITHOUT_TRANSACTIONS: &str = "
SELECT 1 AS one FROM information_schema.tables JOIN information_schema.engines USING (engine)
WHERE table_schema = database() AND transactions <> 'YES' LIMIT 1";

pub async fn run(cx: &mut Context<'_>, call: &Call<'_>) -> Result<Reply, Failure> {
    let reply = match &call.route.handler {
        Handler::Http(upstream) => {
            let request = handlers::describe_request(upstream, call, &Secrets::of(call).0).await?;
            Reply { content_type: TEXT.into(), summary: Some("nothing was sent".into()), ..Reply::json(request) }
        }
        Handler::Sql(sql)
            if call.route.writes && !can_roll_back(call, &call.snapshot.databases[sql.database]).await? =>
        {
            return Err(Failure::NoDryRun);
        }
        _ => answer::produce(call).await?.reply,
    };
    cx.entry.comment = Some("a dry run".into());
    Ok(reply)
}

/// On MySQL a procedure may commit, and some engines keep a write whatever happens.
async fn can_roll_back(call: &Call<'_>, database: &Database) -> Result<bool, Failure> {
    if database.engine() != Engine::Mysql {
        return Ok(true);
    }
    let limit = call.limits.timeout;
    Ok(Commit::of(call) == Commit::Last
        && database.select::<serde::de::IgnoredAny>(Plain::new(WITHOUT_TRANSACTIONS, []), limit).await?.is_empty())
}
