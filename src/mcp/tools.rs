//! `tools/call`: a tool's route run through the pipeline, in process.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use serde_json::{Map, Value, json};

use super::envelope::{self, Request};
use super::error::RpcError;
use crate::call::{Argument, Failure, Given, Problem, TEXT, are_all_exact, write_json};
use crate::pipeline::{self, Context};
use crate::plan::{Limits, McpSettings, Output, Route, Tool};

pub struct ToolResult {
    /// The body of the route's HTTP answer, or what went wrong.
    pub text: Bytes,
    pub content_type: Cow<'static, str>,
    pub warning: Option<String>,
    pub summary: Option<String>,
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
                summary: reply.summary,
                text: reply.body,
                content_type: reply.content_type,
            }
        }
        Err(failure) => {
            cx.entry.fail(&failure);
            ToolResult {
                text: failure.to_tool_text(&tool.code, language).into(),
                content_type: TEXT.into(),
                warning: None,
                summary: None,
                is_error: true,
            }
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
    if let Some(key) = request.meta.idempotency_key {
        cx.idempotency_key = Some(envelope::text(key).ok_or(RpcError::BadParam("routegate/idempotencyKey"))?.into());
    }
    let result = call_tool(cx, route, tool, arguments).await;
    write_result(&result, tool, out);
    Ok(())
}

fn read_arguments(json: &str, settings: &McpSettings, limits: Limits) -> Result<Vec<Argument>, Failure> {
    if json.len() > limits.max_body {
        return Err(Failure::BodyTooLarge { limit: limits.max_body });
    }
    if !are_all_exact(json.as_bytes()) {
        return Err(Failure::invalid("arguments", Problem::Inexact));
    }
    let members: Map<String, Value> = serde_json::from_str(json)
        .map_err(|error| Failure::invalid("arguments", Problem::NotJson(error.to_string())))?;
    let read = members.into_iter().filter(|(name, _)| !settings.ignore_arguments.contains(name));
    Ok(read.map(|(name, value)| Argument { name, place: None, value: Given::Json(value) }).collect())
}

fn write_result(result: &ToolResult, tool: &Tool, out: &mut Vec<u8>) {
    out.extend_from_slice(b"\"content\":[");
    match str::from_utf8(&result.text) {
        Ok(text) => write_text(text, out),
        Err(_) => write_json(out, &binary_content(result, tool)),
    }
    if let Some(warning) = &result.warning {
        out.push(b',');
        write_text(warning, out);
    }
    out.push(b']');
    // The pipeline has checked that the text is JSON which fits the schema.
    if let Some(output) = tool.output.as_ref().filter(|_| !result.is_error) {
        out.extend_from_slice(b",\"structuredContent\":");
        if output.wrapped {
            out.extend_from_slice(format!("{{\"{}\":", Output::WRAPPER).as_bytes());
        }
        out.extend_from_slice(&result.text);
        out.extend(output.wrapped.then_some(b'}'));
    }
    out.extend_from_slice(if result.is_error { b",\"isError\":true" } else { b",\"isError\":false" });
}

fn write_text(text: &str, out: &mut Vec<u8>) {
    out.extend_from_slice(b"{\"type\":\"text\",\"text\":");
    write_json(out, text);
    out.push(b'}');
}

/// Bytes that are no text, in the block that MCP has for their kind.
fn binary_content(result: &ToolResult, tool: &Tool) -> Value {
    let (data, media_type) = (BASE64_STANDARD.encode(&result.text), &result.content_type);
    match media_type.split('/').next() {
        Some(kind @ ("image" | "audio")) => json!({ "type": kind, "data": data, "mimeType": media_type }),
        _ => {
            let uri = format!("routegate://results/{}", tool.code);
            json!({ "type": "resource", "resource": { "uri": uri, "mimeType": media_type, "blob": data } })
        }
    }
}
