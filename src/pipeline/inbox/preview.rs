//! Shows an approver what a waiting call would change.
//!
//! The call runs as its asker and is rolled back. No service gets a request, and the approver is
//! shown only what the approver's own rights allow.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::call::{Failure, Reply};
use crate::handlers::{self, Call, ObjectPreview};
use crate::pipeline::approval::disclosure::{self, Disclosure};
use crate::pipeline::outcome::can_roll_back;
use crate::pipeline::secrets::Secrets;
use crate::pipeline::{Invocation, approval, handler, limits};
use crate::plan::{Caller, DataTool, DryRun};
use crate::store::{Request, RequestStatus};

/// A preview holds the locks of a write, so it gets less time than a call.
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Preview {
    Unavailable {
        reason: Reason,
    },
    Fails {
        code: &'static str,
        /// This is `None` if the approver may not see it.
        message: Option<String>,
    },
    /// A business-data tool would succeed, on an object that the approver may not see.
    Hidden,
    Object {
        object: Option<String>,
        id: Value,
        before: Value,
        after: Value,
    },
    Rows {
        tables: Vec<TableCount>,
        /// The number of requests that the call would also send.
        requests: usize,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<Box<RawValue>>,
    },
}

/// Why there is no preview.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    NotWaiting,
    NoWrite,
    Service,
    NoRollback,
}

#[derive(Serialize)]
pub struct TableCount {
    table: String,
    rows: u64,
}

/// `viewer` is the approver's call. A failure means that no preview could be made now.
pub async fn of(request: &Request, viewer: &Call<'_>) -> Result<Preview, Failure> {
    if request.status != RequestStatus::Pending {
        return Ok(unavailable(Reason::NotWaiting));
    }
    let language = viewer.snapshot.plan.project.language;
    let would_fail = |failure: &Failure, message| Preview::Fails {
        code: failure.code(),
        message,
    };
    // A source that is busy or down says nothing about what the call would do.
    let is_passing = |failure: &Failure| matches!(failure.status(), 429 | 503 | 504);
    let mut invocation = match approval::restore(viewer.snapshot, request).await {
        Ok(invocation) => invocation,
        Err(failure) if is_passing(&failure) => return Err(failure),
        Err(refusal) => return Ok(would_fail(&refusal, Some(refusal.message(language)))),
    };
    invocation.limits.timeout = invocation.limits.timeout.min(TIMEOUT);
    // The asker's own calls must not queue behind the approver's previews.
    invocation.sender = viewer.sender.into();
    let subject = request.subject.as_deref();
    let shows_all = Disclosure {
        approver: &Call {
            caller: viewer.caller,
            ..invocation.as_call()
        },
        subject,
        asker_view: &disclosure::asker_view(&invocation.as_call(), subject),
    }
    .shows_all();
    match attempt(&invocation, viewer.caller, shows_all).await {
        Ok(preview) => Ok(preview),
        Err(failure) if is_passing(&failure) => Err(failure),
        Err(failure) if shows_all => Ok(would_fail(&failure, Some(failure.message(language)))),
        Err(failure) => {
            let message = disclosure::shared_message(invocation.route(), &failure, language);
            Ok(would_fail(&failure, message))
        }
    }
}

async fn attempt(
    invocation: &Invocation,
    approver: &Caller,
    shows_result: bool,
) -> Result<Preview, Failure> {
    let call = invocation.as_call();
    let plan = &call.snapshot.plan;
    let operation = call.route.operation();
    let steps = match operation.dry_run(plan) {
        _ if !call.route.writes => return Ok(unavailable(Reason::NoWrite)),
        DryRun::RunAndRollBack if operation.steps().iter().all(|it| it.outgoing().is_none()) => {
            None
        }
        DryRun::ShowSteps(steps) if steps.written_database.is_some() => Some(steps),
        DryRun::Refuse => return Ok(unavailable(Reason::NoRollback)),
        _ => return Ok(unavailable(Reason::Service)),
    };
    if !can_roll_back(&call, call.limits.timeout).await? {
        return Ok(unavailable(Reason::NoRollback));
    }
    let _permits = limits::acquire_permits(&call).await?;
    if let Some(tool) = call.route.data_tool() {
        return Box::pin(of_object(tool, &call, approver)).await;
    }
    let secrets = Secrets::of(&call);
    if let Some(steps) = steps {
        let tried = Box::pin(handlers::steps::run_without_requests(steps, &call)).await;
        return Ok(match tried.map_err(|failure| secrets.redact_in(failure))? {
            Some(unsent) => of_rows(&unsent.changed_rows, unsent.requests, None),
            None => unavailable(Reason::Service),
        });
    }
    let reply = Box::pin(handler::run(&call)).await?.reply;
    let result = shows_result.then_some(&reply);
    Ok(of_rows(&reply.changed_rows, 0, result))
}

async fn of_object(tool: DataTool, call: &Call<'_>, approver: &Caller) -> Result<Preview, Failure> {
    Ok(
        match handlers::preview_object(tool, call, approver).await? {
            None => Preview::Hidden,
            Some(ObjectPreview { id, before, after }) => Preview::Object {
                object: call.object().map(|object| object.name.value.clone()),
                id,
                before,
                after,
            },
        },
    )
}

fn of_rows(changed_rows: &[(String, u64)], requests: usize, result: Option<&Reply>) -> Preview {
    let count = |(table, rows): &(String, u64)| TableCount {
        table: table.clone(),
        rows: *rows,
    };
    let result = result.map(|reply| approval::result_json(reply, &[]));
    Preview::Rows {
        tables: changed_rows.iter().map(count).collect(),
        requests,
        result: result.and_then(|json| RawValue::from_string(json).ok()),
    }
}

fn unavailable(reason: Reason) -> Preview {
    Preview::Unavailable { reason }
}
