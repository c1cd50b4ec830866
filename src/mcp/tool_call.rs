//! Runs one tool's route through the pipeline, and writes its result.

use std::borrow::Cow;
use std::sync::Arc;

use super::era::Era;
use super::error::RpcError;
use super::invoke::{self, RawArguments};
use super::{Exchange, MethodResult, envelope};
use crate::call::{
    Advice, CallResult, Cut, ELLIPSIS, Failure, ForwardedKind, Language, Pending, Reply, Shortener,
    phrase, write_json,
};
use crate::pipeline::Context;
use crate::plan::{Output, Plan, Publication, RequestTask, Route, RouteId};
use crate::trace::{Span, TOOL_ERROR};

const MAX_WORKER_BYTES: usize = 256 << 10;

pub async fn run<'a>(
    cx: &mut Context<'a>,
    exchange: &Exchange<'_>,
    (route, tool): (&'a Route, &'a Publication),
    sent: RawArguments<'_>,
    out: &mut Vec<u8>,
) -> Result<MethodResult, RpcError> {
    if let Some(key) = exchange.request.meta.idempotency_key {
        cx.idempotency_key = Some(
            envelope::text(key)
                .ok_or(RpcError::BadParam("routegate/idempotencyKey"))?
                .into(),
        );
    }
    let language = cx.snapshot.plan.project.language;
    match invoke::for_request(cx, exchange, (route, tool), sent).await? {
        Ok(CallResult::NeedsInput(form)) => return Ok(MethodResult::InputRequired(form)),
        Ok(CallResult::Pending(pending)) => write_pending(&pending, tool, &cx.snapshot.plan, out),
        Ok(CallResult::Done(reply)) => {
            let is_error = reply.is_error();
            if reply.body.len() > MAX_WORKER_BYTES {
                let plan = cx.snapshot.plan.clone();
                Box::pin(write_long_reply(reply, plan, route.id, exchange.era, out)).await?
            } else {
                write_reply(&reply, (route, tool), exchange.era, language, out)
            }
            write_is_error(is_error, out);
        }
        Err(failure) => write_plain(
            &failure.to_tool_text(&tool.code, language),
            true,
            &cx.snapshot.plan,
            out,
        ),
    }
    Ok(MethodResult::Complete)
}

fn write_reply(
    reply: &Reply,
    (route, tool): (&Route, &Publication),
    era: Era,
    language: Language,
    out: &mut Vec<u8>,
) {
    let warning = reply.truncation.as_ref().map(|it| it.warning(language));
    write_content(reply, route, tool, warning, out);
    write_structured(reply, tool, era, out);
}

/// Escaping a long reply takes milliseconds, so it happens on another thread.
async fn write_long_reply(
    reply: Reply,
    plan: Arc<Plan>,
    route: RouteId,
    era: Era,
    out: &mut Vec<u8>,
) -> Result<(), RpcError> {
    let language = plan.project.language;
    let mut buffer = out.clone();
    let write = move || {
        let route = plan.route(route);
        let tool = route.publication.as_ref()?;
        buffer.reserve(reply.body.len() + reply.body.len() / 8);
        write_reply(&reply, (route, tool), era, language, &mut buffer);
        Some(buffer)
    };
    let written = tokio::task::spawn_blocking(write).await.ok().flatten();
    let lost =
        || RpcError::from_failure(&Failure::internal("the result was not written"), language);
    *out = written.ok_or_else(lost)?;
    Ok(())
}

/// Writes a result that is one text of the gateway's own, within `mcp.max_result`.
pub fn write_plain(text: &str, is_error: bool, plan: &Plan, out: &mut Vec<u8>) {
    out.extend_from_slice(b"\"content\":[");
    match plan.mcp.max_result.filter(|size| text.len() > *size) {
        None => write_text(text, out),
        Some(max_bytes) if is_error => write_text(&without_middle(text, max_bytes), out),
        Some(max_bytes) => {
            let language = plan.project.language;
            let shortener = Shortener {
                max_bytes,
                language,
                marks_lists: false,
            };
            let cut = Cut::new(Advice::Narrow);
            let (text, cut) = shortener
                .json(text, &cut)
                .unwrap_or_else(|| (shortener.text(text, &cut).into(), cut));
            write_text(&text, out);
            out.push(b',');
            write_text(&cut.warning(language), out);
        }
    }
    out.push(b']');
    write_is_error(is_error, out);
}

/// Writes the pending answer, and a second text that tells the agent how to go on.
fn write_pending(pending: &Pending, tool: &Publication, plan: &Plan, out: &mut Vec<u8>) {
    let language = plan.project.language;
    let mut advice = phrase!(
        language,
        "Nothing has run yet: another person must approve this call. Do not repeat it.",
        "Пока ничего не выполнено: вызов должен согласовать другой человек. Не повторяйте его."
    );
    let status_tool = plan
        .request_route(RequestTask::StatusTool)
        .and_then(Route::tool);
    if let Some(Publication { code, .. }) = status_tool {
        let id = &pending.request;
        advice += &phrase!(
            language,
            " To get the outcome, call `{code}` later with the argument `id` set to `{id}`.",
            " Чтобы узнать итог, позже вызовите `{code}` с аргументом `id`, равным `{id}`."
        );
    }
    let body = pending.reply().body;
    out.extend_from_slice(b"\"content\":[");
    write_text(&String::from_utf8_lossy(&body), out);
    out.push(b',');
    write_text(&advice, out);
    out.push(b']');
    if tool.output.is_some() {
        out.extend_from_slice(b",\"structuredContent\":");
        out.extend_from_slice(&body);
    }
    write_is_error(false, out);
}

/// A failure starts with its code, and ends with what the caller should do.
fn without_middle(text: &str, max_bytes: usize) -> String {
    let half = max_bytes.saturating_sub(ELLIPSIS.len()) / 2;
    let start = &text[..text.floor_char_boundary(half)];
    let end = &text[text.ceil_char_boundary(text.len() - half)..];
    format!("{start}{ELLIPSIS}{end}")
}

fn write_content(
    reply: &Reply,
    route: &Route,
    tool: &Publication,
    warning: Option<String>,
    out: &mut Vec<u8>,
) {
    out.extend_from_slice(b"\"content\":[");
    let content = reply.content();
    match (items(reply, route, ForwardedKind::Tool), content.as_text()) {
        (Some(blocks), _) => out.extend_from_slice(&blocks),
        (None, Some(text)) => write_text(text, out),
        (None, None) => write_json(out, &content.block(&tool.code)),
    }
    if let Some(warning) = warning {
        if !out.ends_with(b"[") {
            out.push(b',');
        }
        write_text(&warning, out);
    }
    out.push(b']');
}

/// Returns the content blocks or the messages with commas between them, if `respond` or another
/// server has made the reply of them.
pub fn items<'r>(reply: &'r Reply, route: &Route, kind: ForwardedKind) -> Option<Cow<'r, [u8]>> {
    if let Some(forwarded) = reply.forwarded_as(&kind) {
        return Some(forwarded.joined().into_bytes().into());
    }
    let start: &[u8] = match kind {
        _ if !route.responds_with_items() => return None,
        ForwardedKind::Prompt => b"{\"messages\":[",
        _ => b"{\"content\":[",
    };
    Some(reply.body.strip_prefix(start)?.strip_suffix(b"]}")?.into())
}

/// The pipeline has checked that the body is JSON which fits the schema. Without a schema, only
/// another server's structured content is sent. Clients of 2025 take it only if it is an object.
fn write_structured(reply: &Reply, tool: &Publication, era: Era, out: &mut Vec<u8>) {
    let is_forwarded = reply.forwarded.as_ref().is_some_and(|it| it.is_structured);
    let is_wrapped = match &tool.output {
        _ if reply.is_error() => return,
        Some(output) => output.wrapped,
        None if is_forwarded && (era == Era::Modern || reply.body.starts_with(b"{")) => false,
        None => return,
    };
    out.extend_from_slice(b",\"structuredContent\":");
    if is_wrapped {
        out.extend_from_slice(format!("{{\"{}\":", Output::WRAPPER).as_bytes());
    }
    out.extend_from_slice(&reply.body);
    if is_wrapped {
        out.push(b'}');
    }
}

fn write_is_error(is_error: bool, out: &mut Vec<u8>) {
    if is_error && let Some(span) = Span::current() {
        span.fail(TOOL_ERROR);
    }
    out.extend_from_slice(if is_error {
        b",\"isError\":true"
    } else {
        b",\"isError\":false"
    });
}

fn write_text(text: &str, out: &mut Vec<u8>) {
    out.extend_from_slice(b"{\"type\":\"text\",\"text\":");
    write_json(out, text);
    out.push(b'}');
}
