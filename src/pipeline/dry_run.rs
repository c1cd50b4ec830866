//! A dry run: a database's write is made and rolled back, and a request is shown and not sent.

use super::outcome::can_roll_back;
use super::secrets::Secrets;
use super::{Context, answer};
use crate::call::{Failure, Reply, TEXT};
use crate::handlers::{self, Call};
use crate::plan::Handler;

pub async fn run(cx: &mut Context<'_>, call: &Call<'_>) -> Result<Reply, Failure> {
    let reply = match &call.route.handler {
        Handler::Http(upstream) => {
            let request = handlers::describe_request(upstream, call, &Secrets::of(call).0).await?;
            Reply {
                content_type: TEXT.into(),
                summary: Some("nothing was sent".into()),
                ..Reply::json(request)
            }
        }
        Handler::Sql(_)
            if call.route.writes && !can_roll_back(call, call.limits.timeout).await? =>
        {
            return Err(Failure::NoDryRun);
        }
        _ => answer::produce(call).await?.reply,
    };
    cx.entry.comment = Some("a dry run".into());
    Ok(reply)
}
