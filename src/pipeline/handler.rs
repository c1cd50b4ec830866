//! Runs the handler and `respond`, and checks the reply against the route's size limit and its
//! `output` schema.

use serde_json::Value;

use super::secrets::Secrets;
use crate::call::{Failure, Reply};
use crate::handlers::{self, Call, Effect, HandlerOutput};
use crate::plan::Builtin;

/// A write to a database is returned uncommitted, so a failure up to here has changed nothing.
pub async fn run(call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    let redact = |failure| Secrets::of(call).redact_in(failure);
    let HandlerOutput { reply, effect } = handlers::handle(call).await.map_err(redact)?;
    let shaped = handlers::respond(call, reply)
        .await
        .and_then(|reply| check(call, &reply).map(|()| reply));
    match (shaped, effect) {
        (Ok(reply), effect) => Ok(HandlerOutput { reply, effect }),
        (Err(failure), Effect::Permanent) => Err(redact(failure.after_write(true))),
        (Err(failure), _) => Err(redact(failure)),
    }
}

fn check(call: &Call, reply: &Reply) -> Result<(), Failure> {
    // The size of the OpenAPI description and of the metrics depends only on the map, so a caller
    // cannot ask for less.
    if !call.route.is(Builtin::OpenApi)
        && !call.route.is(Builtin::Metrics)
        && reply.body.len() > call.limits.max_response
    {
        return Err(Failure::ResponseTooLarge {
            limit: call.limits.max_response,
        });
    }
    let Some(tool) = &call.route.publication else {
        return Ok(());
    };
    let Some(output) = &tool.output else {
        return Ok(());
    };
    if reply.is_error() {
        return Ok(());
    }
    let body: Value = serde_json::from_slice(&reply.body).map_err(|error| {
        Failure::internal(format!(
            "the route has `output`, and its answer is not JSON: {error}"
        ))
    })?;
    output.schema.validator.validate(&body).map_err(|error| {
        Failure::internal(format!(
            "the answer does not fit `output` at `{}`: {}",
            error.instance_path(),
            error.masked()
        ))
    })
}
