//! Runs the handler and `respond`, and checks the reply against the size limits and the route's
//! `output` schema.

use serde_json::Value;

use super::approval;
use super::secrets::Secrets;
use crate::call::{Failure, Reply};
use crate::handlers::result_size::{self, Origin};
use crate::handlers::{self, Call, Cursors, Effect, HandlerOutput};
use crate::memory::weight_of_json;
use crate::plan::Builtin;

/// A write to a database is returned uncommitted, so a failure up to here has changed nothing.
pub fn run(call: &Call<'_>) -> impl Future<Output = Result<HandlerOutput, Failure>> {
    run_and_inspect(call, |_, _| {})
}

/// Like [`run`], and shows `inspect` what the handler has returned, before `respond`.
pub async fn run_and_inspect(
    call: &Call<'_>,
    inspect: impl FnOnce(&Reply, &Effect),
) -> Result<HandlerOutput, Failure> {
    let redact = |failure| Secrets::of(call).redact_in(failure);
    let HandlerOutput {
        reply,
        effect,
        cursors,
    } = match call.route.request_task() {
        Some(task) => Box::pin(approval::serve(task, call)).await,
        None => handlers::handle(call).await,
    }
    .map_err(redact)?;
    inspect(&reply, &effect);
    match (shape(call, reply, cursors.as_deref()).await, effect) {
        (Ok(reply), effect) => Ok(HandlerOutput {
            effect,
            ..reply.into()
        }),
        (Err(failure), Effect::Permanent) => Err(redact(failure.after_write(true))),
        (Err(failure), Effect::Uncertain) => Err(redact(failure.after_write(false))),
        (Err(failure), Effect::Staged(write)) => {
            Err(redact(Box::pin(write.roll_back(failure, call)).await))
        }
        (Err(failure), _) => Err(redact(failure)),
    }
}

/// Cuts the reply of a write to the size of a tool's result. This comes last, because an
/// idempotency key stores the whole reply. It cannot fail, because the write has been made.
pub async fn cut_after_write(call: &Call<'_>, reply: Reply) -> Reply {
    let origin = call.route.returns_handler_result().then_some(Origin {
        result: &reply,
        cursors: None,
    });
    match result_size::cut(call, &reply, origin).await {
        Ok(Some(cut)) if check(call, &cut).is_ok() => cut,
        _ => reply,
    }
}

async fn shape(
    call: &Call<'_>,
    result: Reply,
    cursors: Option<&Cursors>,
) -> Result<Reply, Failure> {
    let size_limit = call.max_result.filter(|_| !call.route.writes);
    let uncut = size_limit.map(|limit| (limit, result.clone()));
    let reply = handlers::respond(call, result).await?;
    check(call, &reply)?;
    let Some((limit, result)) = &uncut else {
        return Ok(reply);
    };
    match result_size::cut(call, &reply, Some(Origin { result, cursors })).await? {
        None => Ok(reply),
        Some(cut) if check(call, &cut).is_ok() => Ok(cut),
        // A client would refuse a result that no longer fits `output`.
        Some(_) => Err(Failure::ResponseTooLarge { limit: *limit }),
    }
}

fn check(call: &Call, reply: &Reply) -> Result<(), Failure> {
    // The size of the OpenAPI description, the metrics and readiness depends only on the map, so a caller
    // cannot ask for less.
    if !call.route.is(Builtin::OpenApi)
        && !call.route.is(Builtin::Metrics)
        && !call.route.is(Builtin::Ready)
        && reply.body.len() > call.limits.max_response
    {
        return Err(Failure::ResponseTooLarge {
            limit: call.limits.max_response,
        });
    }
    call.memory.take_for_answer(reply.body.len())?;
    let Some(tool) = &call.route.publication else {
        return Ok(());
    };
    let Some(output) = &tool.output else {
        return Ok(());
    };
    if reply.is_error() {
        return Ok(());
    }
    let misfit = |cause| match call.route.operation().forwards().last() {
        Some(forward) if reply.forwarded.is_some() => {
            Failure::no_answer(&call.snapshot.plan.servers[forward.server].name, cause)
        }
        _ => Failure::Internal { cause },
    };
    let _parsed = call.memory.scope();
    call.memory.take(weight_of_json(&reply.body))?;
    let body: Value = serde_json::from_slice(&reply.body).map_err(|error| {
        misfit(format!(
            "the route has `output`, and its answer is not JSON: {error}"
        ))
    })?;
    output.schema.validator.validate(&body).map_err(|error| {
        misfit(format!(
            "the answer does not fit `output` at `{}`: {}",
            error.instance_path(),
            error.masked()
        ))
    })
}
