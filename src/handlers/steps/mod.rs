//! The `steps` handler, which runs statements, requests and checks in order.

mod describe;
mod position;
mod preview;
mod references;
mod run;
mod transactions;
mod writes;

pub use describe::{describe, describe_within};
pub(super) use position::Position;
pub use preview::run_without_requests;
pub use writes::StagedWrite;

use std::sync::Arc;

use self::run::Run;
use super::result_view::ResultView;
use super::{Call, Effect, HandlerOutput};
use crate::call::{Failure, Reply, StepResult, Variables};
use crate::memory::{Account, weight_of_json};
use crate::plan::Steps;

/// In the journal's comment, this comes before each step that has sent a write.
pub const SENT: &str = "sent: ";

/// Runs the steps. Their SQL is returned uncommitted.
///
/// `earlier` is what the first step can read. If it has a `result`, no step replaces that.
pub async fn run(
    steps: &Steps,
    call: &Call<'_>,
    earlier: Variables,
) -> Result<HandlerOutput, Failure> {
    let mut run = Run::new(steps, call, earlier.clone());
    let mut ended = run.all_steps().await;
    // A table was altered under the attempt, and a new one would repeat no write.
    if run.has_met_changed_table && !run.writes.may_have_made_any() {
        run = Run::new(steps, call, earlier);
        ended = run.all_steps().await;
    }
    let Run {
        transactions,
        variables,
        reply,
        writes,
        summaries,
        changed_rows,
        evidence,
        ..
    } = run;
    if let Err(failure) = ended {
        return Err(writes.explain(failure));
    }
    let transaction = transactions.into_written();
    let effect = if writes.may_have_made_any() {
        Effect::Staged(Box::new(StagedWrite {
            transaction,
            writes,
        }))
    } else {
        transaction.map_or(Effect::None, Effect::Uncommitted)
    };
    let is_read_later = call.route.respond.is_some() || call.route.writes;
    let reply = Reply {
        summary: (!summaries.is_empty()).then(|| summaries.join("; ")),
        changed_rows,
        evidence,
        variables: is_read_later.then(|| Arc::new(variables)),
        ..reply
    };
    Ok(HandlerOutput {
        effect,
        ..reply.into()
    })
}

impl Variables {
    /// Returns the `result`, the `steps` and the `response` of a handler's reply, for the handler that undoes it.
    pub fn of_reply(reply: &Reply) -> Result<Self, Failure> {
        let mut variables = reply.variables.as_deref().cloned().unwrap_or_default();
        if variables.result.is_none() {
            variables.result = Some(result_of(reply, Account::UNCOUNTED)?);
        }
        let response = reply
            .response
            .clone()
            .map(minijinja::Value::from_dyn_object);
        variables.response = response.map(|response| serde_json::json!(response));
        Ok(variables)
    }
}

/// Reads a reply as data. XML becomes a tree, and any other body that is not JSON becomes text.
fn result_of(reply: &Reply, memory: &Account) -> Result<StepResult, Failure> {
    memory.take(weight_of_json(&reply.body))?;
    let _template_value = memory.scope();
    let value = ResultView::of_data(reply).value(reply, memory)?;
    Ok(StepResult {
        value: serde_json::to_value(value).map_err(Failure::internal)?,
        decimals: Vec::new(),
    })
}
