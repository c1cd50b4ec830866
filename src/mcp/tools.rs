//! `tools/call` finds the tool that a request names, and calls it.

use super::error::RpcError;
use super::invoke::RawArguments;
use super::{Exchange, MethodResult, envelope, search, tool_call};
use crate::pipeline::Context;
use crate::plan::PublicationKind;

/// Writes the members of the result.
pub async fn call(
    cx: &mut Context<'_>,
    exchange: &Exchange<'_>,
    out: &mut Vec<u8>,
) -> Result<MethodResult, RpcError> {
    let Exchange { request, view, .. } = exchange;
    let name = request
        .params
        .name
        .and_then(envelope::text)
        .ok_or(RpcError::BadParam("name"))?;
    if view.is_search_mode
        && let Some(tool) = search::SearchTool::named(&name)
    {
        // This is boxed, so that the future of every other call stays small.
        return Box::pin(tool.call(cx, exchange, out)).await;
    }
    let Some(tool) = view.find(&cx.snapshot.plan, PublicationKind::Tool, &name) else {
        cx.record.tool = Some(name.to_string().into());
        return Err(RpcError::UnknownTool(name.into()));
    };
    let arguments = RawArguments::json(request.params.arguments)?;
    tool_call::run(cx, exchange, tool, arguments, out).await
}
