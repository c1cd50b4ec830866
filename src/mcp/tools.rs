//! `tools/call`: a tool's route run through the pipeline, in process.

use bytes::Bytes;
use serde_json::{Map, Value};

use super::envelope::{self, Request};
use super::error::RpcError;
use crate::call::{Argument, Failure, Given, Problem, write_json};
use crate::pipeline::{self, Context};
use crate::plan::{Limits, McpSettings, Output, Route, Tool};

pub struct ToolResult {
    /// The body of the route's HTTP answer, or what went wrong.
    pub text: Bytes,
    pub warning: Option<String>,
    pub is_error: bool,
}

/// `arguments` is the text of a JSON object.
pub async fn call_tool<'a>(cx: &mut Context<'a>, route: &'a Route, tool: &'a Tool, arguments: &str) -> ToolResult {
    let plan = &cx.snapshot.plan;
    let language = plan.project.language;
    cx.entry.tool = Some(tool.code.as_str().into());
    match pipeline::run(cx, route, async |limits| read_arguments(arguments, &plan.mcp, limits)).await {
        Ok(reply) => {
            cx.entry.succeed();
            ToolResult {
                is_error: reply.is_error(),
                warning: reply.cut.map(|cut| cut.warning(language)),
                text: reply.body,
            }
        }
        Err(failure) => {
            cx.entry.fail(&failure);
            ToolResult { text: failure.to_tool_text(&tool.code, language).into(), warning: None, is_error: true }
        }
    }
}

/// Writes the members of the result.
pub(super) async fn answer(cx: &mut Context<'_>, request: &Request<'_>, out: &mut Vec<u8>) -> Result<(), RpcError> {
    let name = request.params.name.and_then(envelope::text).ok_or(RpcError::BadParam("name"))?;
    let Some((route, tool)) = cx.snapshot.plan.tool(&name) else {
        cx.entry.tool = Some(name.to_string().into());
        return Err(RpcError::UnknownTool(name.into()));
    };
    let arguments = match request.params.arguments {
        Some(arguments) if envelope::is_object(arguments) => arguments.get(),
        Some(_) => return Err(RpcError::BadParam("arguments")),
        None => "{}",
    };
    let result = call_tool(cx, route, tool, arguments).await;
    write_result(&result, tool.output.as_ref(), out);
    Ok(())
}

fn read_arguments(json: &str, settings: &McpSettings, limits: Limits) -> Result<Vec<Argument>, Failure> {
    if json.len() > limits.max_body {
        return Err(Failure::BodyTooLarge { limit: limits.max_body });
    }
    let members: Map<String, Value> = serde_json::from_str(json)
        .map_err(|error| Failure::invalid("arguments", Problem::NotJson(error.to_string())))?;
    let read = members.into_iter().filter(|(name, _)| !settings.ignore_arguments.contains(name));
    Ok(read.map(|(name, value)| Argument { name, place: None, value: Given::Json(value) }).collect())
}

fn write_result(result: &ToolResult, output: Option<&Output>, out: &mut Vec<u8>) {
    out.extend_from_slice(b"\"content\":[{\"type\":\"text\",\"text\":");
    write_json(out, &String::from_utf8_lossy(&result.text));
    if let Some(warning) = &result.warning {
        out.extend_from_slice(b"},{\"type\":\"text\",\"text\":");
        write_json(out, warning);
    }
    out.extend_from_slice(b"}]");
    // The pipeline has checked that the text is JSON which fits the schema.
    if let Some(output) = output.filter(|_| !result.is_error) {
        out.extend_from_slice(b",\"structuredContent\":");
        if output.wrapped {
            out.extend_from_slice(format!("{{\"{}\":", Output::WRAPPER).as_bytes());
        }
        out.extend_from_slice(&result.text);
        out.extend(output.wrapped.then_some(b'}'));
    }
    out.extend_from_slice(if result.is_error { b",\"isError\":true" } else { b",\"isError\":false" });
}
