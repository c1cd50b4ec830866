//! Shows an approver what a waiting call would change.
//!
//! The call runs as its asker and is rolled back. No service gets a request, and the approver is
//! shown only what the approver's own rights allow.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::call::{Failure, Reply};
use crate::handlers::{self, Call, ObjectPreview};
use crate::pipeline::outcome::can_roll_back;
use crate::pipeline::secrets::Secrets;
use crate::pipeline::{Invocation, approval, data_tools, handler, limits};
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
    let approver = viewer.caller;
    let would_fail = |failure: Failure, may_see_it: bool| {
        // A source that is busy or down says nothing about what the call would do.
        if matches!(failure.status(), 429 | 503 | 504) {
            return Err(failure);
        }
        let language = viewer.snapshot.plan.project.language;
        Ok(Preview::Fails {
            code: failure.code(),
            message: may_see_it.then(|| failure.message(language)),
        })
    };
    let mut invocation = match approval::restore(viewer.snapshot, request).await {
        Ok(invocation) => invocation,
        Err(refusal) => return would_fail(refusal, true),
    };
    invocation.limits.timeout = invocation.limits.timeout.min(TIMEOUT);
    // The asker's own calls must not queue behind the approver's previews.
    invocation.sender = viewer.sender.into();
    let failure = match attempt(&invocation, approver).await {
        Ok(preview) => return Ok(preview),
        Err(failure) => failure,
    };
    if invocation.route().data_tool().is_none() {
        return would_fail(failure, could_make(&invocation.as_call(), approver));
    }
    let without_message = would_fail(failure, false)?;
    // A tool's error can name what only the asker may see, so the approver's own call must give it.
    invocation.caller = Arc::new(approver.clone());
    if may_call(&invocation.as_call(), approver)
        && data_tools::authorize(&invocation).is_ok()
        && let Err(own) = attempt(&invocation, approver).await
        && matches!(without_message, Preview::Fails { code, .. } if code == own.code())
    {
        return would_fail(own, true);
    }
    Ok(without_message)
}

async fn attempt(invocation: &Invocation, approver: &Caller) -> Result<Preview, Failure> {
    let call = invocation.as_call();
    let plan = &call.snapshot.plan;
    let operation = call.route.operation();
    let steps = match operation.dry_run(plan) {
        _ if !call.route.writes => return Ok(unavailable(Reason::NoWrite)),
        DryRun::RunAndRollBack if operation.requests().is_empty() => None,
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
    // A result can hold a secret in a form that no search would find.
    let shows_result = secrets.0.is_empty() && could_make(&call, approver);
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

fn may_call(call: &Call, approver: &Caller) -> bool {
    let tool = call.snapshot.plan.calling_tool(call.route);
    let mut routes = tool.map(|(tool, _)| tool).into_iter().chain([call.route]);
    routes.all(|route| {
        route
            .authorize(call.snapshot.gate(), &approver.rights)
            .is_ok()
    })
}

/// Whether the approver's own call with these arguments would be the same call.
fn could_make(call: &Call, approver: &Caller) -> bool {
    let [asker, own] = [call.caller, approver].map(|caller| serde_json::json!(caller.view));
    let flows = call.route.flows();
    let inputs = flows.iter().flat_map(|flow| &flow.inputs);
    let mut values = inputs.filter_map(|input| input.caller_value());
    may_call(call, approver) && values.all(|value| value.within(&asker) == value.within(&own))
}
