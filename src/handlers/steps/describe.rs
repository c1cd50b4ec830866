//! Tries steps without sending a write, and says what each would do.

use super::run::Run;
use crate::call::{Failure, Variables, WriteEvidence};
use crate::handlers::{Call, describe_request};
use crate::plan::{LATEST_RESULT, Step, Steps};
use crate::sources::sql::Transaction;

/// What the steps would do. A request that writes counts as sent.
pub struct Description {
    pub text: String,
    pub changed_rows: Vec<(String, u64)>,
    pub evidence: WriteEvidence,
}

/// Runs the reads, the checks and the SQL, which is rolled back. A request that writes is shown with
/// its `secrets` redacted. The run ends at the first step that needs the answer to such a request.
pub async fn describe(
    steps: &Steps,
    call: &Call<'_>,
    earlier: Variables,
    secrets: &[String],
) -> Result<String, Failure> {
    Ok(describe_within(steps, call, earlier, secrets, &mut None)
        .await?
        .text)
}

/// Like [`describe`], but works in `transaction` if there is one. That must be on the database that
/// the steps write. It is given back with their changes in it, even after a failure.
pub async fn describe_within(
    steps: &Steps,
    call: &Call<'_>,
    earlier: Variables,
    secrets: &[String],
    transaction: &mut Option<Transaction>,
) -> Result<Description, Failure> {
    let mut run = Run::new(steps, call, earlier);
    run.transactions.adopt(transaction.take());
    let described = describe_all(steps, &mut run, secrets).await;
    *transaction = run.transactions.into_written();
    Ok(Description {
        text: described?,
        changed_rows: run.changed_rows,
        evidence: run.evidence,
    })
}

async fn describe_all(
    steps: &Steps,
    run: &mut Run<'_>,
    secrets: &[String],
) -> Result<String, Failure> {
    let has_fixed_result = run.variables.result.is_some();
    let mut unanswered: Vec<&str> = Vec::new();
    let mut lines = Vec::new();
    for step in &steps.all {
        let name = &step.name;
        if let Some(needed) = unanswered.iter().find(|id| step.may_read(id)) {
            lines.push(format!(
                "{name}: the run ends here, because this step needs `{needed}`, which was not sent"
            ));
            break;
        }
        if !run.is_due(step).await? {
            lines.push(format!("{name}: skipped, because its `when` does not hold"));
        } else if let Some(request) = step.outgoing().filter(|_| step.writes) {
            let request = describe_request(request, &run.call_of(step), secrets).await?;
            lines.push(format!("{name}: not sent\n\n{}\n", request.trim_end()));
            run.evidence.has_sent_write = true;
            unanswered.extend(name.id.as_deref());
            unanswered.extend((!has_fixed_result).then_some(LATEST_RESULT));
        } else {
            run.perform(step).await?;
            lines.push(format!("{name}: {}", outcome(step, run.summaries.pop())));
            if step.operation().is_some() {
                unanswered.retain(|id| *id != LATEST_RESULT);
            }
        }
    }
    Ok(lines.join("\n") + "\n")
}

/// No result is shown, because a real call might not show it either.
fn outcome(step: &Step, summary: Option<String>) -> String {
    match summary {
        Some(summary) => format!("{summary} (rolled back)"),
        None if step.writes => "ran (rolled back)".into(),
        None if step.operation().is_some() => "read".into(),
        None => "holds".into(),
    }
}
