//! Makes a dry run. A write to a database is rolled back, and a request to an upstream is shown and
//! not sent.

use super::outcome::can_roll_back;
use super::secrets::Secrets;
use super::{Context, handler};
use crate::call::{Failure, Reply, TEXT, Variables};
use crate::handlers::{self, Call};
use crate::plan::DryRun;

pub async fn run(cx: &mut Context<'_>, call: &Call<'_>) -> Result<Reply, Failure> {
    let reply = match call.route.operation().dry_run(&call.snapshot.plan) {
        DryRun::ShowRequest(upstream) => {
            let request = handlers::describe_request(upstream, call, &Secrets::of(call).0).await?;
            description(request, "nothing was sent")
        }
        DryRun::ShowSteps(steps) => {
            check_rollback(call).await?;
            let secrets = Secrets::of(call);
            let text = handlers::steps::describe(steps, call, Variables::default(), &secrets.0);
            let text = text.await.map_err(|failure| secrets.redact_in(failure))?;
            description(text, "no write was sent")
        }
        DryRun::RunAndRollBack => {
            check_rollback(call).await?;
            handler::run(call).await?.reply
        }
        DryRun::RunWithoutSending => {
            let call = Call {
                is_dry_run: true,
                args: call.args.clone(),
                ..*call
            };
            handler::run(&call).await?.reply
        }
        DryRun::Refuse => return Err(Failure::NoDryRun),
    };
    cx.record.comment = Some("a dry run".into());
    Ok(reply)
}

async fn check_rollback(call: &Call<'_>) -> Result<(), Failure> {
    if call.route.writes && !can_roll_back(call, call.limits.timeout).await? {
        return Err(Failure::NoDryRun);
    }
    Ok(())
}

fn description(text: String, summary: &str) -> Reply {
    Reply {
        content_type: TEXT.into(),
        summary: Some(summary.into()),
        ..Reply::json(text)
    }
}
