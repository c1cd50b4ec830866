//! Approves or rejects a request from the inbox, through the same route as any other client.

use crate::call::{CallResult, Failure, Problem, Reply};
use crate::mcp::RawArguments;
use crate::pipeline::{self, Context};
use crate::plan::Route;

/// `body` has the route's arguments, which include those of its path.
pub async fn run<'a>(
    cx: &mut Context<'a>,
    route: &'a Route,
    body: &[u8],
) -> Result<Reply, Failure> {
    let mcp = &cx.snapshot.plan.mcp;
    let arguments: &serde_json::value::RawValue = serde_json::from_slice(body)
        .map_err(|error| Failure::invalid("body", Problem::NotJson(error.to_string())))?;
    let read = async |limits| RawArguments::Json(arguments.get()).read(route, mcp, limits);
    match pipeline::run(cx, route, read).await? {
        CallResult::Done(reply) => Ok(reply),
        CallResult::NeedsInput(_) | CallResult::Pending(_) => Err(Failure::nobody_to_ask()),
    }
}
