//! Calls a route from the console's form. A failure of the route is also a result for the page to
//! show.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::call::{CallResult, Failure, Problem, Reply};
use crate::mcp::RawArguments;
use crate::pipeline::{self, Consent, Context};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TryCall<'a> {
    /// The route's key.
    route: String,
    #[serde(borrow)]
    arguments: &'a RawValue,
    /// `state` and `responses` carry a confirmation, as they do in MCP.
    state: Option<String>,
    #[serde(default)]
    responses: Map<String, Value>,
}

pub async fn run(cx: &mut Context<'_>, body: &[u8]) -> Result<Reply, Failure> {
    let plan = &cx.snapshot.plan;
    let TryCall {
        route,
        arguments,
        state,
        responses,
    } = serde_json::from_slice(body)
        .map_err(|error| Failure::invalid("body", Problem::NotJson(error.to_string())))?;
    let route = plan
        .routes
        .iter()
        .find(|candidate| candidate.key == route && candidate.is_in_console())
        .ok_or(Failure::NoRoute)?;
    cx.consent = Consent::Dialogue { state, responses };
    let result = pipeline::run(cx, route, async |limits| {
        RawArguments::Json(arguments.get()).read(route, &plan.mcp, limits)
    })
    .await;
    cx.record.end(&result);
    let request = match &result {
        Ok(CallResult::Pending(pending)) => Some(pending.request.clone()),
        _ => None,
    };
    let reply = match result {
        Ok(CallResult::NeedsInput(form)) => {
            return Ok(Reply::json(json!({ "question": form }).to_string()));
        }
        Err(failure) => Reply {
            status: failure.status(),
            ..Reply::json(failure.to_json(plan.project.language).to_string())
        },
        Ok(CallResult::Done(reply)) => reply,
        Ok(CallResult::Pending(pending)) => pending.reply(),
    };
    let warning = reply
        .truncation
        .as_ref()
        .map(|truncation| truncation.warning(plan.project.language));
    let mut answer =
        json!({ "status": reply.status, "body": reply.content().resource(""), "warning": warning });
    // A route's own response can look like a pending one, so the page does not go by the body.
    if let Some(request) = request {
        answer["pending"] = request.into();
    }
    Ok(Reply::json(answer.to_string()))
}
