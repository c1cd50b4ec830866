//! Makes a dry run. A write to a database is rolled back, and a request to an upstream is shown and
//! not sent.

use super::approval::disclosure;
use super::outcome::can_roll_back;
use super::secrets::Secrets;
use super::{Context, handler};
use crate::call::{Failure, Reply, TEXT, Variables};
use crate::handlers::{self, Call};
use crate::plan::DryRun;

pub async fn run(cx: &mut Context<'_>, call: &Call<'_>) -> Result<Reply, Failure> {
    let reply = if cx.would_need_approval && !call.caller.is_operator {
        without_result(call).await?
    } else {
        with_result(call).await?
    };
    cx.record.comment = Some("a dry run".into());
    Ok(reply)
}

/// The result of a call may be the very thing that its approval guards, so only counts are shown.
async fn without_result(call: &Call<'_>) -> Result<Reply, Failure> {
    let tried = match call.route.operation().dry_run(&call.snapshot.plan) {
        // This has only what the caller has sent.
        DryRun::ShowRequest(_) => return with_result(call).await,
        DryRun::ShowSteps(steps) => {
            check_rollback(call).await?;
            let tried = handlers::steps::run_without_requests(steps, call).await;
            let tried = tried.map_err(|failure| Secrets::of(call).redact_in(failure));
            tried.map(|unsent| Reply {
                changed_rows: unsent.map(|it| it.changed_rows).unwrap_or_default(),
                ..description(String::new(), "no request was sent")
            })
        }
        _ => with_result(call).await,
    };
    let reply = tried.map_err(|failure| {
        // A tool's error tells only of objects that its caller may read.
        if failure.quotes_source() && call.route.data_tool().is_none() {
            return disclosure::withheld(&failure);
        }
        failure
    })?;
    let mut text = String::from("The result is not shown, because the call needs approval.");
    for (table, rows) in &reply.changed_rows {
        text += &format!("\nChanged rows in {table}: {rows}");
    }
    Ok(Reply {
        content_type: TEXT.into(),
        body: text.into(),
        truncation: None,
        ..reply
    })
}

async fn with_result(call: &Call<'_>) -> Result<Reply, Failure> {
    Ok(match call.route.operation().dry_run(&call.snapshot.plan) {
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
    })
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
