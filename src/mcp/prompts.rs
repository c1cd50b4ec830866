//! `prompts/get` runs a prompt's route and returns its messages.

use serde_json::{Value, json};

use super::error::RpcError;
use super::invoke::{self, RawArguments};
use super::{Exchange, MethodResult, envelope, tool_call};
use crate::call::{CallResult, ForwardedKind, write_json};
use crate::pipeline::Context;
use crate::plan::PublicationKind;

pub async fn get(
    cx: &mut Context<'_>,
    exchange: &Exchange<'_>,
    out: &mut Vec<u8>,
) -> Result<MethodResult, RpcError> {
    let plan = &cx.snapshot.plan;
    let params = &exchange.request.params;
    let name = params
        .name
        .and_then(envelope::text)
        .ok_or(RpcError::BadParam("name"))?;
    let found = exchange.view.find(plan, PublicationKind::Prompt, &name);
    let (route, prompt) = found.ok_or_else(|| RpcError::UnknownPrompt(name.into()))?;
    let sent = RawArguments::json(params.arguments)?;
    let result = match invoke::for_request(cx, exchange, (route, prompt), sent).await? {
        Ok(CallResult::Done(reply)) => Ok(reply),
        // The compiler refuses `approve` here.
        Ok(CallResult::Pending(pending)) => Ok(pending.reply()),
        Ok(CallResult::NeedsInput(form)) => return Ok(MethodResult::InputRequired(form)),
        Err(failure) => Err(failure),
    };
    let reply = invoke::require_success(result, cx)?;

    let from_user = |content: Value| json!({ "role": "user", "content": content });
    out.extend_from_slice(b"\"description\":");
    write_json(out, &prompt.description);
    out.extend_from_slice(b",\"messages\":[");
    match tool_call::items(&reply, route, ForwardedKind::Prompt) {
        Some(messages) => out.extend_from_slice(&messages),
        None => write_json(out, &from_user(reply.content().block(&prompt.code))),
    }
    if let Some(truncation) = &reply.truncation {
        if !out.ends_with(b"[") {
            out.push(b',');
        }
        let warning = truncation.warning(plan.project.language);
        write_json(out, &from_user(json!({ "type": "text", "text": warning })));
    }
    out.push(b']');
    Ok(MethodResult::Complete)
}
