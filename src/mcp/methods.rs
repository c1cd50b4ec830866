//! The methods of the endpoint. Each writes its result straight into the response.

use serde::Serialize;
use serde_json::json;

use super::era::{Era, MODERN, SUPPORTED};
use super::error::RpcError;
use super::{
    Exchange, MethodResult, ResponseBody, completion, elicitation, envelope, negotiation, prompts,
    resources, tools,
};
use crate::call::{Form, write_json};
use crate::pipeline::Context;
use crate::plan::{List, McpSettings, Plan, PublicationKind};

/// A list depends on who asks, and a reload may change it at any moment.
const NOT_CACHEABLE: &[u8] = b",\"ttlMs\":0,\"cacheScope\":\"private\"";

#[derive(Serialize)]
struct ServerInfo<'a> {
    name: &'a str,
    version: &'static str,
}

/// Returns the form, if a client of 2025 must be asked before there is a result.
pub async fn dispatch(
    cx: &mut Context<'_>,
    exchange: &Exchange<'_>,
    out: &mut ResponseBody,
) -> Result<Option<Box<Form>>, RpcError> {
    let settings = &cx.snapshot.plan.mcp;
    out.buffer.push(b'{');
    let result = match list_of_method(&exchange.request.method) {
        Some((key, which)) => {
            list(key, which, cx, exchange, out)?;
            MethodResult::Complete
        }
        None => write_members(cx, exchange, &mut out.buffer).await?,
    };
    let out = &mut out.buffer;
    let result_type = match result {
        MethodResult::Complete => "complete",
        MethodResult::InputRequired(form) if exchange.era == Era::Legacy => return Ok(Some(form)),
        MethodResult::InputRequired(form) => {
            write_question(&form, out);
            "input_required"
        }
    };
    if exchange.era == Era::Modern {
        write_field(",\"resultType\":", result_type, out);
        out.extend_from_slice(b",\"_meta\":{");
        write_server_info(settings, out);
        out.push(b'}');
    }
    out.push(b'}');
    Ok(None)
}

/// The rarer methods are boxed, so that the future of every other request stays small.
async fn write_members(
    cx: &mut Context<'_>,
    exchange: &Exchange<'_>,
    out: &mut Vec<u8>,
) -> Result<MethodResult, RpcError> {
    let plan = &cx.snapshot.plan;
    let Exchange { request, era, .. } = exchange;
    let serves = |kind| plan.published_kinds.contains(&kind);
    match (&*request.method, era) {
        ("tools/call", _) => return tools::call(cx, exchange, out).await,
        ("resources/read", _) if serves(PublicationKind::Resource) => {
            let result = Box::pin(resources::read(cx, exchange, out)).await?;
            if matches!(result, MethodResult::Complete) {
                forbid_caching(*era, out);
            }
            return Ok(result);
        }
        ("prompts/get", _) if serves(PublicationKind::Prompt) => {
            return Box::pin(prompts::get(cx, exchange, out)).await;
        }
        ("completion/complete", _) if offers_completions(plan) => {
            Box::pin(completion::complete(cx, exchange, out)).await?
        }
        ("ping", Era::Legacy) => {}
        ("initialize", Era::Legacy) => {
            write_field("\"protocolVersion\":", negotiation::negotiate(request), out);
            write_field(",\"serverInfo\":", &server_info(&plan.mcp), out);
            describe_server(plan, exchange.announces_changes, out);
        }
        ("server/discover", Era::Modern) => {
            write_field("\"supportedVersions\":", &SUPPORTED, out);
            describe_server(plan, true, out);
            forbid_caching(*era, out);
        }
        (unknown, _) => return Err(RpcError::UnknownMethod(unknown.into())),
    }
    Ok(MethodResult::Complete)
}

/// Some clients ask for each of these lists, even if the server does not offer it.
fn list_of_method(method: &str) -> Option<(&'static str, List)> {
    match method {
        "tools/list" => Some(("tools", List::Tools)),
        "resources/list" => Some(("resources", List::Resources)),
        "resources/templates/list" => Some(("resourceTemplates", List::ResourceTemplates)),
        "prompts/list" => Some(("prompts", List::Prompts)),
        _ => None,
    }
}

/// A list always has one page, because some clients never follow a cursor.
fn list(
    key: &str,
    list: List,
    cx: &Context,
    exchange: &Exchange,
    out: &mut ResponseBody,
) -> Result<(), RpcError> {
    let Exchange {
        request,
        caller,
        view,
        era,
        ..
    } = exchange;
    if request
        .params
        .cursor
        .is_some_and(|cursor| envelope::text(cursor).is_none_or(|cursor| !cursor.is_empty()))
    {
        return Err(RpcError::BadParam("cursor"));
    }
    let listings = cx.snapshot.listings(&caller.rights, view.toolset);
    write_json(&mut out.buffer, key);
    out.buffer.push(b':');
    out.add_shared(view.list(&listings, list));
    forbid_caching(*era, &mut out.buffer);
    Ok(())
}

fn write_question(form: &Form, out: &mut Vec<u8>) {
    write_field("\"requestState\":", &form.state, out);
    let requests = json!({ &form.key: elicitation::request(form, MODERN) });
    write_field(",\"inputRequests\":", &requests, out);
}

fn describe_server(plan: &Plan, announces_changes: bool, out: &mut Vec<u8>) {
    let list = json!({ "listChanged": announces_changes });
    let mut capabilities = json!({ "tools": list });
    for kind in &plan.published_kinds {
        capabilities[format!("{}s", kind.name())] = list.clone();
    }
    if offers_completions(plan) {
        capabilities["completions"] = json!({});
    }
    write_field(",\"capabilities\":", &capabilities, out);
    if let Some(instructions) = &plan.mcp.instructions {
        write_field(",\"instructions\":", instructions, out);
    }
}

fn offers_completions(plan: &Plan) -> bool {
    plan.published_kinds
        .iter()
        .any(|kind| *kind != PublicationKind::Tool)
}

fn forbid_caching(era: Era, out: &mut Vec<u8>) {
    if era == Era::Modern {
        out.extend_from_slice(NOT_CACHEABLE);
    }
}

/// Writes the server's name and version as a member of `_meta`.
pub fn write_server_info(settings: &McpSettings, out: &mut Vec<u8>) {
    write_field(
        "\"io.modelcontextprotocol/serverInfo\":",
        &server_info(settings),
        out,
    );
}

fn server_info(settings: &McpSettings) -> ServerInfo<'_> {
    ServerInfo {
        name: &settings.server_name,
        version: env!("CARGO_PKG_VERSION"),
    }
}

fn write_field(opening: &str, value: &(impl Serialize + ?Sized), out: &mut Vec<u8>) {
    out.extend_from_slice(opening.as_bytes());
    write_json(out, value);
}
