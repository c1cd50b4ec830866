//! Holds an answer to what its route promises: its size and its `output` schema.

use serde_json::Value;

use crate::call::{Failure, Reply};
use crate::handlers::Call;
use crate::plan::Builtin;

pub fn check(call: &Call, reply: &Reply) -> Result<(), Failure> {
    // The description is as large as the map makes it, and a caller cannot ask for less of it.
    if !call.route.is(Builtin::OpenApi) && reply.body.len() > call.limits.max_response {
        return Err(Failure::AnswerTooLarge { limit: call.limits.max_response });
    }
    let output = call.route.tool.as_ref().and_then(|tool| tool.output.as_ref());
    let Some(output) = output.filter(|_| !reply.is_error()) else { return Ok(()) };
    let answer: Value = serde_json::from_slice(&reply.body)
        .map_err(|error| Failure::internal(format!("the route has `output`, and its answer is not JSON: {error}")))?;
    output.schema.validator.validate(&answer).map_err(|error| {
        Failure::internal(format!(
            "the answer does not fit `output` at `{}`: {}",
            error.instance_path(),
            error.masked()
        ))
    })
}
