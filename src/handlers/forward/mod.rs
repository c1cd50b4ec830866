//! The `forward` handler, which asks another MCP server for a tool, a resource or a prompt.

mod answer;
mod request;

use serde_json::{Map, Value};

use self::request::Request;
use super::{Call, HandlerOutput};
use crate::call::{Failure, ProgressUpdate, redacted};
use crate::plan::{Forward, SourceId, caller_key};
use crate::sources::mcp::{Response, Server, Terms};

pub async fn run(forward: &Forward, call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    let server = call.snapshot.servers[forward.server].of(call.caller)?;
    // The request keeps a copy of the arguments until it is answered.
    call.memory.reserve(call.memory.used());
    let Request {
        method,
        params,
        kind,
    } = Request::build(forward, call).await?;
    let response = send(forward, server, method, params, call).await?;
    Ok(HandlerOutput {
        effect: call.effect_of_request(),
        ..answer::into_reply(response, kind, server, call)?.into()
    })
}

pub async fn describe(
    forward: &Forward,
    call: &Call<'_>,
    secrets: &[String],
) -> Result<String, Failure> {
    let server = call.snapshot.servers[forward.server].of(call.caller)?;
    let Request { method, params, .. } = Request::build(forward, call).await?;
    let params = Value::Object(params);
    let text = format!("{method} at {}\n\n{params:#}", server.name());
    Ok(server.redact_in(&redacted(&text, secrets)))
}

async fn send(
    forward: &Forward,
    server: &Server,
    method: &'static str,
    params: Map<String, Value>,
    call: &Call<'_>,
) -> Result<Response, Failure> {
    // An undo is sent by an admin, but belongs in the session of the call's author.
    let author = call.caller.name.as_deref();
    let author = author.map(|name| caller_key(Some(name), None));
    let relay = call.progress.map(|sender| {
        let shows_words = answer::passes_result_on(call);
        let position = call.step.map(|step| step.position);
        move |mut update: ProgressUpdate| {
            update.message.take_if(|_| !shows_words);
            sender.send(match position {
                Some(position) => position.progress_within(&update),
                None => update,
            });
        }
    });
    let terms = Terms {
        caller: author.as_deref().unwrap_or(call.sender),
        writes: call.writes(),
        max_bytes: call.limits.max_response,
        deadline: call.deadline,
        memory: call.memory,
        progress: relay.as_ref().map(|relay| relay as _),
    };
    let response = server.request(method, params, terms).await;
    if let Some(traffic) = call.traffic_of(SourceId::Server(forward.server)) {
        traffic.record_outcome(response.as_ref().err());
    }
    response
}
