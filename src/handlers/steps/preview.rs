//! Tries the SQL and the checks of steps for an approver, and sends no request at all.

use super::run::Run;
use crate::call::{Failure, Variables};
use crate::handlers::Call;
use crate::plan::{LATEST_RESULT, Step, Steps};

/// What the steps would do.
pub struct Unsent {
    pub changed_rows: Vec<(String, u64)>,
    /// The number of requests that a real call would send.
    pub requests: usize,
}

/// Runs the steps and rolls them back. Returns `None`, and runs nothing, if a step reads from a
/// service or may need the answer to a request.
pub async fn run_without_requests(
    steps: &Steps,
    call: &Call<'_>,
) -> Result<Option<Unsent>, Failure> {
    if steps.all.iter().any(|step| needs_answer(steps, step)) {
        return Ok(None);
    }
    let mut run = Run::new(steps, call, Variables::default());
    let mut requests = 0;
    for step in &steps.all {
        if !run.is_due(step).await? {
            continue;
        }
        if step.outgoing().is_some() {
            requests += 1;
        } else {
            run.perform(step).await?;
        }
    }
    Ok(Some(Unsent {
        changed_rows: run.changed_rows,
        requests,
    }))
}

fn needs_answer(steps: &Steps, step: &Step) -> bool {
    let is_read_by = |later: &Step| {
        let mut names = step.name.id.as_deref().into_iter().chain([LATEST_RESULT]);
        names.any(|name| later.may_read(name))
    };
    let later = &steps.all[step.name.number..];
    step.outgoing().is_some() && (!step.writes || later.iter().any(is_read_by))
}
