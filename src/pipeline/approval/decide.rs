//! Approves or rejects a request. The approver who moves it from `pending` runs its call.

use std::convert::Infallible;
use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::view::{self, RequestView};
use super::{disclosure, masking, outdated, restore};
use crate::call::{
    ApprovalError, CallResult, Failure, Language, Reply, abridged, is_json, phrase, redacted,
};
use crate::handlers::{self, Call, Effect, HandlerOutput};
use crate::pipeline::secrets::Secrets;
use crate::pipeline::{self, Context, Invocation};
use crate::plan::{Origin, Route};
use crate::store::{self, Request, RequestStatus, Store, WriteOutcome};
use crate::trace::{self, Span, SpanKind};

const ROUTE_ERROR: &str = "ROUTE_ERROR";
const RENEWAL_INTERVAL: Duration = Duration::from_secs(1);
/// How often the outcome is offered to a store that is down. After that, it reads as unknown.
const SAVE_ATTEMPTS: usize = 5;
const MAX_ERROR_BYTES: usize = 2000;

pub async fn approve(call: &Call<'_>, id: &str) -> Result<HandlerOutput, Failure> {
    let request = find_to_decide(call, id).await?;
    if request.status != RequestStatus::Pending {
        return Ok(output(call, &request, Effect::None));
    }
    // If the approver left half way, the request would be running with nobody to end it.
    let work = async move |call: &Call<'_>| run_once(call, decided(request, call)).await;
    let ended = handlers::run_to_its_end(call, work).await?;
    conclude(call, id, ended).await
}

pub async fn reject(
    call: &Call<'_>,
    id: &str,
    reason: Option<&str>,
) -> Result<HandlerOutput, Failure> {
    let request = find_to_decide(call, id).await?;
    if request.status != RequestStatus::Pending {
        return Ok(output(call, &request, Effect::None));
    }
    let request = Request {
        status: RequestStatus::Rejected,
        reason: reason.map(Into::into),
        ..decided(request, call)
    };
    let store = call.snapshot.state.store();
    let is_first = store
        .change_request(&request, RequestStatus::Pending)
        .await?;
    conclude(call, id, is_first.then_some(request)).await
}

async fn find_to_decide(call: &Call<'_>, id: &str) -> Result<Request, Failure> {
    let request = view::find(call, id).await?;
    check_decider(call, &request)?;
    if request.unreadable.is_some() {
        call.snapshot.state.store().fail_edited_request(id).await?;
    }
    Ok(request)
}

/// Checks that a caller who may see the request may also decide it.
pub fn check_decider(call: &Call, request: &Request) -> Result<(), Failure> {
    if view::is_asker(request, call.caller) {
        return Err(ApprovalError::OwnRequest.into());
    }
    let name = call.caller.name.as_deref().unwrap_or_default();
    if call.caller.is_operator || call.caller.is_client() || call.snapshot.plan.user(name).is_none()
    {
        return Err(ApprovalError::ClientGrant.into());
    }
    Ok(())
}

fn decided(request: Request, call: &Call) -> Request {
    Request {
        decided_by: call.caller.name.clone(),
        decided: Some(store::now()),
        ..request
    }
}

/// `ended` is `None` if another approver came first. The answer then shows what they did.
async fn conclude(
    call: &Call<'_>,
    id: &str,
    ended: Option<Request>,
) -> Result<HandlerOutput, Failure> {
    Ok(match ended {
        Some(request) => output(call, &request, Effect::Permanent),
        None => output(call, &view::find(call, id).await?, Effect::None),
    })
}

fn output(call: &Call, request: &Request, effect: Effect) -> HandlerOutput {
    let reply = Reply {
        summary: Some(format!("request {}: {}", request.id, request.status.name())),
        ..RequestView::of(request, call).reply()
    };
    HandlerOutput {
        effect,
        ..reply.into()
    }
}

/// Returns the request as it ended, or `None` if it was no longer pending.
async fn run_once(approver: &Call<'_>, mut request: Request) -> Result<Option<Request>, Failure> {
    let snapshot = approver.snapshot;
    let store = snapshot.state.store();
    let language = snapshot.plan.project.language;
    let mut invocation = match restore::restore(snapshot, &request).await {
        Ok(invocation) => invocation,
        // The state is down, which says nothing about the request.
        Err(failure @ Failure::SourceUnavailable { .. }) => return Err(failure),
        Err(refusal) => return outdated::fail(snapshot, request, &refusal).await,
    };
    let mut cx = Context::new(snapshot, Origin::Absent, None);
    cx.record.is_silent = true;
    request.status = RequestStatus::Running;
    request.call_id = Some(cx.record.id.clone());
    if !store
        .change_request(&request, RequestStatus::Pending)
        .await?
    {
        return Ok(None);
    }
    describe_call(&mut cx, &invocation, &request);
    let secrets = Secrets::of(&invocation.as_call());
    request.result_scope = Some(view::result_scope(
        &invocation.as_call(),
        request.subject.as_deref(),
    ));
    let subject = request.subject.as_deref();
    request.asker_view = Some(disclosure::asker_view(&invocation.as_call(), subject));
    invocation.max_result = view::room_for_result(&request, &invocation.as_call());
    let route = snapshot.plan.route(invocation.route_id);
    cx.record.span = Span::child(SpanKind::Internal, || format!("approved {}", route.key));
    let span = cx.record.span.clone();
    let result = tokio::select! {
        // A call's future contains this one, so this one must not contain it.
        result = Box::pin(trace::run(span, pipeline::execute(&mut cx, invocation), Span::record)) => result,
        never = keep_lease(store, &request.id) => match never {},
    };
    cx.record.end(&result);
    drop(cx);
    let result = result.and_then(|result| match result {
        CallResult::Done(reply) => Ok(reply),
        CallResult::NeedsInput(_) | CallResult::Pending(_) => {
            Err(Failure::internal("an approved call was held again"))
        }
    });
    record_outcome(&mut request, route, result, &secrets.0, language);
    for _ in 0..SAVE_ATTEMPTS {
        if store
            .change_request(&request, RequestStatus::Running)
            .await
            .is_ok()
        {
            break;
        }
        tokio::time::sleep(RENEWAL_INTERVAL).await;
    }
    Ok(Some(request))
}

/// Fills in the journal's record, as that of a call by the asker.
fn describe_call(cx: &mut Context, invocation: &Invocation, request: &Request) {
    let plan = &cx.snapshot.plan;
    let (id, approver) = (
        &request.id,
        request.decided_by.as_deref().unwrap_or_default(),
    );
    let record = &mut cx.record;
    record.is_silent = false;
    record.route = Some(plan.route(invocation.route_id));
    record.tool = request.tool.clone().map(Into::into);
    record.caller = Some(invocation.caller.clone());
    record.address = request.call.as_ref().and_then(|call| call.address);
    record.args = Some(invocation.args.clone());
    record.subject = plan
        .data
        .as_ref()
        .and_then(|data| data.subject(request.subject.as_ref()?));
    record.approval = Some(
        phrase!(
            plan.project.language,
            "Request {id}, approved by {approver}.",
            "Заявка {id}, согласована: {approver}."
        )
        .into(),
    );
}

async fn keep_lease(store: &Store, id: &str) -> Infallible {
    loop {
        tokio::time::sleep(RENEWAL_INTERVAL).await;
        // While the store is down, the request reads as unknown. That ends with the next success.
        let _ = store.renew_request(id).await;
    }
}

/// Approvers read the outcome too, and it is kept for days, so it has none of the call's secrets.
fn record_outcome(
    request: &mut Request,
    route: &Route,
    result: Result<Reply, Failure>,
    secrets: &[String],
    language: Language,
) {
    let (status, error) = match result {
        Ok(reply) if !reply.is_error() => {
            request.result = Some(result_json(&reply, secrets));
            let warning = reply.truncation.map(|cut| cut.warning(language));
            request.warning = warning.map(|warning| redacted(&warning, secrets));
            (RequestStatus::Done, None)
        }
        Ok(reply) => {
            let text = redacted(&String::from_utf8_lossy(&reply.body), secrets);
            let error = |message: String| {
                let details = json!({ "status": reply.status });
                json!({ "code": ROUTE_ERROR, "message": message, "details": details })
            };
            let withheld = Failure::from(ApprovalError::Withheld(reply.status, ROUTE_ERROR));
            request.shared_error = Some(error(withheld.message(language)));
            (
                RequestStatus::Failed,
                Some(error(abridged(&text, MAX_ERROR_BYTES))),
            )
        }
        Err(mut failure) => {
            failure.redact(secrets);
            request.shared_error = Some(disclosure::shared_error(route, &failure, language));
            let error = failure.to_json(language)["error"].take();
            let status = match WriteOutcome::of_failure(&failure) {
                WriteOutcome::Unknown => RequestStatus::Unknown,
                _ => RequestStatus::Failed,
            };
            (status, Some(error))
        }
    };
    request.status = status;
    request.error = error;
}

pub fn result_json(reply: &Reply, secrets: &[String]) -> String {
    let content = reply.content();
    let json = match content.as_text() {
        _ if reply.body.is_empty() => Value::Null.to_string(),
        Some(text)
            if is_json(&reply.content_type) && serde_json::from_str::<IgnoredAny>(text).is_ok() =>
        {
            text.into()
        }
        Some(text) => json!(text).to_string(),
        None => {
            let mut resource = content.resource("");
            // Base64 would hide a secret from the search below.
            let bytes = String::from_utf8_lossy(&reply.body);
            if redacted(&bytes, secrets) != bytes {
                resource["blob"] = masking::MASK.into();
            }
            return resource.to_string();
        }
    };
    if secrets.is_empty() {
        return json;
    }
    // JSON that is too deep to be searched is left out.
    let Ok(mut value) = serde_json::from_str(&json) else {
        return Value::Null.to_string();
    };
    // The text may also have a secret in a repeated member, which `value` has lost.
    if masking::redact(&mut value, secrets) || redacted(&json, secrets) != json {
        value.to_string()
    } else {
        json
    }
}
