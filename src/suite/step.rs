//! Runs one step of a test: makes the call and checks what is expected of it.

use std::sync::Arc;

use serde_json::Value;

use super::compare::{Mismatch, compare, excerpt};
use super::mocks::{SentRequest, parse_request_line};
use super::sandbox::Sandbox;
use super::undo;
use crate::call::{Argument, ArgumentLocation, ArgumentValue, CallResult, Failure, Reply};
use crate::diagnostic::{Span, Spanned, nearest, quoted_list};
use crate::map::NodeKind;
use crate::map::suite::Step;
use crate::pipeline::{self, Consent, Context};
use crate::plan::{Caller, Origin, Plan};
use crate::runtime::Snapshot;
use crate::store::OK;

/// In a path or as an argument, this stands for the id of the test's latest request for approval.
const LATEST_REQUEST: &str = "{request}";

pub async fn run(
    step: &Step,
    sandbox: &Sandbox,
    latest_request: &mut Option<String>,
) -> Result<(), Mismatch> {
    let snapshot = &sandbox.snapshot;
    let mut cx = Context::new(snapshot, Origin::Absent, None);
    let caller = find_caller(step, &snapshot.plan)?;
    cx.record.caller = Some(caller.clone());
    if let Some(expected) = &step.tools {
        let is_admitted = enter_endpoint(&mut cx).await.is_ok();
        return compare_tools(expected, snapshot, is_admitted.then_some(&*caller));
    }
    let (span, result) = match (&step.call, step.undo) {
        (Some(target), _) => (
            target.span,
            call(&mut cx, target, step, latest_request.as_deref()).await?,
        ),
        (None, Some(span)) => (span, undo::run(&mut cx, span).await?),
        (None, None) => return Ok(()),
    };
    cx.record.end(&result);
    let is_pending = matches!(result, Ok(CallResult::Pending(_)));
    let result = result.and_then(|result| match result {
        CallResult::Done(reply) => Ok(reply),
        CallResult::NeedsInput(_) => Err(Failure::nobody_to_ask()),
        CallResult::Pending(pending) => {
            *latest_request = Some(pending.request.clone());
            Ok(pending.reply())
        }
    });

    let sent = sandbox.upstreams.take_sent();
    if let Some(SentRequest { key, .. }) = sent.iter().find(|sent| !sent.has_answer) {
        return Err(Mismatch::new(
            span,
            format!("it sent `{key}`, which has no canned answer"),
            "add that key under `upstream`",
        ));
    }
    let text = check_outcome(step, span, &result, is_pending, &snapshot.plan)?;
    if let Some(part) = step
        .contains
        .iter()
        .find(|part| !text.contains(part.as_str()))
    {
        return Err(Mismatch::new(
            part.span,
            "the answer does not contain this".into(),
            format!("it is {}", excerpt(&text)),
        ));
    }
    if let Some(expected) = &step.result {
        compare(
            expected,
            &serde_json::from_str(&text).unwrap_or(Value::String(text)),
            "result",
        )?;
    }
    let Some(expected) = &step.sent else {
        return Ok(());
    };
    let redact = |text: String| {
        let services = snapshot.services.iter().flat_map(|services| &services.all);
        let text = services.fold(text, |text, service| service.redact_in(&text));
        let servers = snapshot.servers.iter().flat_map(|servers| &servers.all);
        servers.fold(text, |text, server| server.redact_in(&text))
    };
    let mut sent = sent.into_iter();
    let request = if matches!(expected.kind, NodeKind::List(_)) {
        let writes = sent.filter(|request| request.may_write);
        writes.map(|request| request.json).collect()
    } else {
        sent.next_back().map_or(Value::Null, |request| request.json)
    };
    compare(expected, &request, "sent").map_err(|mismatch| {
        Mismatch::new(
            mismatch.span,
            redact(mismatch.message),
            redact(mismatch.hint),
        )
    })
}

fn find_caller(step: &Step, plan: &Plan) -> Result<Arc<Caller>, Mismatch> {
    let Some(name) = &step.user else {
        return Ok(plan.anonymous.clone());
    };
    let user = plan.user(name).ok_or_else(|| {
        unknown_name(
            "user",
            name,
            plan.users.iter().map(|user| user.name.as_str()),
        )
    })?;
    Ok(user.caller.clone())
}

/// The outer error is a mistake in the test. The inner error is what the caller would get.
async fn call(
    cx: &mut Context<'_>,
    target: &Spanned<String>,
    step: &Step,
    latest_request: Option<&str>,
) -> Result<Result<CallResult, Failure>, Mismatch> {
    let plan = &cx.snapshot.plan;
    let given = step.args.iter().flat_map(|args| args.entries());
    let mut arguments: Vec<_> = given
        .map(|entry| Argument {
            name: entry.key.to_string(),
            location: None,
            value: ArgumentValue::Json(match latest_request {
                Some(id) if entry.value.text() == Some(LATEST_REQUEST) => id.into(),
                _ => entry.value.to_json(),
            }),
        })
        .collect();
    let line = target.replace(LATEST_REQUEST, latest_request.unwrap_or(LATEST_REQUEST));
    let route = match parse_request_line(&line) {
        Some((method, path, query)) => {
            let Some(found) = plan
                .router
                .find(method, &format!("{}{path}", plan.base_path))
            else {
                return Ok(Err(Failure::NoRoute));
            };
            let route = plan.route(found.route);
            let placeholders = route.placeholders.iter().zip(found.values);
            let in_path = placeholders.map(|(index, value)| {
                (
                    route.params[*index].name.clone(),
                    ArgumentLocation::Path,
                    String::from_utf8_lossy(&value).into(),
                )
            });
            let texts = in_path.chain(
                query
                    .into_iter()
                    .map(|(name, value)| (name, ArgumentLocation::Query, value)),
            );
            arguments.extend(texts.map(|(name, location, value)| Argument {
                name,
                location: Some(location),
                value: ArgumentValue::Text(value),
            }));
            route
        }
        None => {
            let (route, publication) = plan.published(target).ok_or_else(|| {
                unknown_name("tool", target, plan.codes.keys().map(String::as_str))
            })?;
            if let Err(refusal) = enter_endpoint(cx).await {
                return Ok(Err(refusal));
            }
            arguments.retain(|argument| !plan.mcp.ignores(route, argument));
            cx.max_result = plan.mcp.max_result_of(publication);
            cx.consent = if step.confirms {
                Consent::Given
            } else {
                Consent::NobodyToAsk
            };
            route
        }
    };
    Ok(pipeline::run(cx, route, async |_| Ok(arguments)).await)
}

async fn enter_endpoint(cx: &mut Context<'_>) -> Result<(), Failure> {
    let endpoint = cx.snapshot.plan.served_endpoint().ok_or(Failure::NoRoute)?;
    pipeline::admit(cx, endpoint).await.map(drop)
}

/// Checks the step's `expect`, and returns the body that a caller over HTTP would get.
fn check_outcome(
    step: &Step,
    span: Span,
    result: &Result<Reply, Failure>,
    is_pending: bool,
    plan: &Plan,
) -> Result<String, Mismatch> {
    let (status, code, text) = match result {
        Ok(reply) => (
            reply.status,
            if reply.is_error() {
                "an error"
            } else if is_pending {
                "pending"
            } else {
                OK
            },
            String::from_utf8_lossy(&reply.body).into(),
        ),
        Err(failure) => (
            failure.status(),
            failure.code(),
            failure.to_json(plan.project.language).to_string(),
        ),
    };
    let (span, expected) = step
        .expect
        .as_ref()
        .map_or((span, OK), |expect| (expect.span, expect));
    if expected == code || expected == status.to_string() {
        return Ok(text);
    }
    let hint = match result {
        Ok(_) => format!("the answer is {}", excerpt(&text)),
        Err(failure) => failure.for_operator(),
    };
    Err(Mismatch::new(
        span,
        format!("expected {expected}, got {code} ({status})"),
        hint,
    ))
}

fn compare_tools(
    expected: &Spanned<Vec<String>>,
    snapshot: &Snapshot,
    caller: Option<&Caller>,
) -> Result<(), Mismatch> {
    let plan = &snapshot.plan;
    let allowed = plan
        .routes
        .iter()
        .filter(|route| caller.is_some_and(|caller| route.allows(&caller.rights)));
    let shown: Vec<_> = allowed
        .filter_map(|route| Some(route.tool()?.code.clone()))
        .collect();
    let difference = |all: &[String], others: &[String]| {
        quoted_list(
            all.iter()
                .filter(|code| !others.contains(code))
                .map(String::as_str),
        )
    };
    let message = match (difference(&shown, expected), difference(expected, &shown)) {
        (extra, _) if !extra.is_empty() => format!("the caller is also shown {extra}"),
        (_, missing) if !missing.is_empty() => format!("the caller is not shown {missing}"),
        _ => return Ok(()),
    };
    Err(Mismatch::new(
        expected.span,
        message,
        format!("the list is [{}]", shown.join(", ")),
    ))
}

fn unknown_name<'a>(
    what: &str,
    name: &Spanned<String>,
    known: impl Iterator<Item = &'a str>,
) -> Mismatch {
    let hint = nearest(name, known).map_or_else(
        || "correct the name".into(),
        |meant| format!("did you mean `{meant}`?"),
    );
    Mismatch::new(
        name.span,
        format!("the map has no {what} `{}`", name.value),
        hint,
    )
}
