//! The methods of the endpoint. Each writes its result straight into the response.

use serde::Serialize;
use serde_json::json;

use super::envelope::{self, Request};
use super::era::{self, Era, SUPPORTED};
use super::error::RpcError;
use super::tools;
use crate::call::write_json;
use crate::pipeline::Context;
use crate::plan::{Caller, McpSettings};

/// A list depends on who asks, and a reload may change it at any moment.
const NOT_CACHEABLE: &[u8] = b",\"ttlMs\":0,\"cacheScope\":\"private\"";

#[derive(Serialize)]
struct ServerInfo<'a> {
    name: &'a str,
    version: &'static str,
}

pub async fn dispatch(
    cx: &mut Context<'_>,
    caller: &Caller,
    request: &Request<'_>,
    era: Era,
    out: &mut Vec<u8>,
) -> Result<(), RpcError> {
    let settings = &cx.snapshot.plan.mcp;
    cx.entry.rpc = Some(request.method.to_string().into());
    out.push(b'{');
    match (&*request.method, era) {
        ("tools/call", _) => tools::answer(cx, request, out).await?,
        ("tools/list", _) => list("tools", &cx.snapshot.catalogue(&caller.rights), request, era, out)?,
        // Some clients ask for these whether or not they are offered.
        ("resources/list", _) => list("resources", "[]", request, era, out)?,
        ("resources/templates/list", _) => list("resourceTemplates", "[]", request, era, out)?,
        ("prompts/list", _) => list("prompts", "[]", request, era, out)?,
        ("ping", Era::Legacy) => {}
        ("initialize", Era::Legacy) => {
            field("\"protocolVersion\":", era::negotiate(request), out);
            field(",\"serverInfo\":", &server_info(settings), out);
            describe_server(settings, out);
        }
        ("server/discover", Era::Modern) => {
            field("\"supportedVersions\":", &SUPPORTED, out);
            describe_server(settings, out);
            out.extend_from_slice(NOT_CACHEABLE);
        }
        (unknown, _) => return Err(RpcError::UnknownMethod(unknown.into())),
    }
    if era == Era::Modern {
        field(
            ",\"resultType\":\"complete\",\"_meta\":{\"io.modelcontextprotocol/serverInfo\":",
            &server_info(settings),
            out,
        );
        out.push(b'}');
    }
    out.push(b'}');
    Ok(())
}

/// Always one page, because some clients never follow a cursor.
fn list(key: &str, items: &str, request: &Request, era: Era, out: &mut Vec<u8>) -> Result<(), RpcError> {
    if request.params.cursor.is_some_and(|cursor| envelope::text(cursor).is_none_or(|cursor| !cursor.is_empty())) {
        return Err(RpcError::BadParam("cursor"));
    }
    out.reserve(items.len() + 256);
    write_json(out, key);
    out.push(b':');
    out.extend_from_slice(items.as_bytes());
    if era == Era::Modern {
        out.extend_from_slice(NOT_CACHEABLE);
    }
    Ok(())
}

fn describe_server(settings: &McpSettings, out: &mut Vec<u8>) {
    field(",\"capabilities\":", &json!({ "tools": { "listChanged": false } }), out);
    if let Some(instructions) = &settings.instructions {
        field(",\"instructions\":", instructions, out);
    }
}

fn server_info(settings: &McpSettings) -> ServerInfo<'_> {
    ServerInfo { name: &settings.server_name, version: env!("CARGO_PKG_VERSION") }
}

fn field(opening: &str, value: &(impl Serialize + ?Sized), out: &mut Vec<u8>) {
    out.extend_from_slice(opening.as_bytes());
    write_json(out, value);
}
