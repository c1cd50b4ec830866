//! Decides whether a call needs approval, and stores its request.

use serde_json::{Map, Value, json};

use super::notify::notify;
use super::restore::fingerprint;
use super::{credential, masking, outdated};
use crate::call::{
    ApprovalError, Args, CallResult, Failure, Pending, abridged, without_zero_fractions,
};
use crate::handlers::{Call, Renderer, canonical_arguments};
use crate::pipeline::{Context, Invocation, idempotency};
use crate::plan::{Approval, CredentialKind, DryRun, Param, Route};
use crate::store::{self, Claim, Hold, Request, StoredCall, WriteOutcome};

const MAX_OPEN_REQUESTS: usize = 250;
/// JSON is read to a depth of 128, and a stored or listed request adds levels of its own.
const MAX_DEPTH: usize = 100;
const MAX_SUMMARY_BYTES: usize = 2000;
/// An attempt to store a request fails only if another call has just changed the state.
const MAX_ATTEMPTS: usize = 5;

/// Returns `None` if the call may run now.
pub async fn hold(
    cx: &mut Context<'_>,
    invocation: &Invocation,
) -> Result<Option<CallResult>, Failure> {
    let call = &invocation.as_call();
    let plan = &call.snapshot.plan;
    let mut holding = Vec::new();
    for (route, approval) in plan.approvals(call.route) {
        if is_needed(route, approval, call).await {
            holding.push((route, approval));
        }
    }
    if holding.is_empty() {
        return Ok(None);
    }
    if cx.record.is_dry_run {
        let sends_nothing = matches!(call.route.operation().dry_run(plan), DryRun::ShowRequest(_));
        if !call.route.writes && !sends_nothing {
            return Err(ApprovalError::NoDryRun.into());
        }
        cx.would_need_approval = true;
        return Ok(None);
    }
    let mut arguments = call.route.argument_values(&call.args);
    if arguments.any(|(_, value)| depth(value) > MAX_DEPTH) {
        return Err(ApprovalError::TooDeep { limit: MAX_DEPTH }.into());
    }
    let key = cx.idempotency_key.as_deref().filter(|_| call.route.writes);
    let claim = key.map(|key| idempotency::claim(key, call)).transpose()?;
    let request = new_request(cx, call, &holding).await;
    let result = store_request(cx, call, request, claim.as_ref()).await?;
    if let CallResult::Pending(pending) = &result {
        cx.record.end_with_request(&pending.request);
    }
    Ok(Some(result))
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// A condition that fails has not shown that the call is harmless.
async fn is_needed(route: &Route, approval: &Approval, call: &Call<'_>) -> bool {
    let Some(when) = &approval.when else {
        return true;
    };
    let Some(args) = canonical_arguments(call, &when.0).await else {
        return true;
    };
    let call = seen_from(route, call, &args);
    let holds = Renderer::for_request(&call).fill(|renderer| renderer.holds(when));
    holds.await.unwrap_or(true)
}

/// Returns the call as the templates of `route` see it. That is the call's own route, or the tool
/// that calls it. A name is spelt as in the map, and a function's arguments are the checked ones.
fn seen_from<'a>(route: &'a Route, call: &Call<'a>, args: &Args) -> Call<'a> {
    let plan = &call.snapshot.plan;
    let is_own = route.id == call.route.id;
    let subject = subject(call);
    let value = |(index, param): (usize, &Param)| match param.name.as_str() {
        "name" if route.data_tool().is_some() && subject.is_some() => Some(json!(subject)),
        _ if is_own => args.given(index).cloned(),
        "args" => Some(by_name(plan.route(call.route.id), args).into()),
        _ => None,
    };
    Call {
        route,
        args: route.params.iter().enumerate().map(value).collect(),
        ..*call
    }
}

/// Returns the name of the call's business object or function, as the map spells it.
fn subject<'a>(call: &Call<'a>) -> Option<&'a str> {
    let export = call.snapshot.plan.calling_tool(call.route);
    let export = export.map(|(_, export)| export.name.as_str());
    export.or(call.object().map(|object| object.name.as_str()))
}

fn by_name(route: &Route, args: &Args) -> Map<String, Value> {
    let values = route.argument_values(args);
    values
        .map(|(param, value)| (param.name.clone(), value.clone()))
        .collect()
}

async fn new_request(
    cx: &Context<'_>,
    call: &Call<'_>,
    holding: &[(&Route, &Approval)],
) -> Request {
    let plan = &call.snapshot.plan;
    let hold = |(route, approval): &(&Route, &Approval)| Hold {
        route: route.key.clone(),
        by: plan
            .approver_groups(approval)
            .into_iter()
            .map(Into::into)
            .collect(),
    };
    let entry = plan.entry_route(call.route);
    let tool = entry.tool().map(|tool| tool.code.clone());
    let subject = subject(call);
    let masked = masking::without_secrets(call.route, &call.args);
    let summary = summary(call, &masked, holding).await.unwrap_or_else(|| {
        let name = tool.as_ref().unwrap_or(&entry.key);
        subject.map_or(name.clone(), |subject| format!("{name} {subject}"))
    });
    let lifetime = holding.iter().map(|(_, approval)| approval.expires).min();
    let created = store::now();
    Request {
        id: store::random_text::<12>(),
        asker: call.caller.name.clone().unwrap_or_default(),
        client: call.caller.client().map(Into::into),
        route: call.route.key.clone(),
        tool,
        subject: subject.map(Into::into),
        holds: holding.iter().map(hold).collect(),
        summary,
        arguments: by_name(call.route, &masked),
        created,
        expires: created + store::micros(lifetime.unwrap_or_default()),
        call: Some(StoredCall {
            arguments: by_name(call.route, &call.args),
            credential: credential::of(cx, call.caller),
            address: cx.record.address,
            is_through_mcp: cx.record.rpc.is_some(),
            fingerprint: fingerprint(call),
        }),
        ..Request::default()
    }
}

/// Every approver reads the same summary, so it is rendered without the fields that `hide` lists.
async fn summary(call: &Call<'_>, args: &Args, holding: &[(&Route, &Approval)]) -> Option<String> {
    let plan = &call.snapshot.plan;
    let (route, template) = holding
        .iter()
        .find_map(|(route, approval)| Some((*route, approval.summary.as_ref()?)))?;
    let hidden = masking::HiddenFields::of(plan, call.route, subject(call), &plan.anonymous);
    let shown = |index| args.given(index).map(|value| hidden.mask(value));
    let args = (0..call.route.params.len()).map(shown).collect();
    let call = seen_from(route, call, &args);
    let text = Renderer::for_request(&call).fill(|renderer| renderer.text(template));
    Some(abridged(text.await.ok()?.trim(), MAX_SUMMARY_BYTES))
}

/// Stores the request, unless the idempotency key has an answer or the same call already waits.
async fn store_request(
    cx: &mut Context<'_>,
    call: &Call<'_>,
    request: Request,
    claim: Option<&Claim>,
) -> Result<CallResult, Failure> {
    let store = call.snapshot.state.store();
    let fingerprint = request.call.as_ref().map(|stored| &stored.fingerprint);
    // A request fails when its grant ends, so two clients of one person do not share one.
    let sender = match &call.caller.credential {
        CredentialKind::Grant { id, .. } => json!([call.sender, id]),
        _ => json!(call.sender),
    };
    let identity = json!([
        sender,
        without_zero_fractions(&call.identity()),
        fingerprint
    ]);
    let digest = hex::encode(store.requests_key().await?.derive("request", &identity));
    for _ in 0..MAX_ATTEMPTS {
        if let Some(claim) = claim
            && let Some(reply) = idempotency::earlier_reply(call, claim).await?
        {
            cx.record.write_outcome = WriteOutcome::Replayed;
            return Ok(
                Pending::from_stored(&reply).map_or(CallResult::Done(reply), CallResult::Pending)
            );
        }
        if let Some(open) = store.open_request(&digest).await? {
            if !outdated::fail_if_revoked(call.snapshot, &open).await?
                && store.join_request(&open.id, claim).await?
            {
                return Ok(CallResult::Pending(Pending { request: open.id }));
            }
        } else if store
            .add_request(&request, &digest, claim, MAX_OPEN_REQUESTS)
            .await?
        {
            notify(call, &request).await;
            return Ok(CallResult::Pending(Pending {
                request: request.id,
            }));
        } else {
            outdated::make_room(call.snapshot, &request.asker).await?;
        }
    }
    let limit = MAX_OPEN_REQUESTS;
    Err(match claim {
        _ if store.open_requests_of(&request.asker).await?.len() >= limit => {
            ApprovalError::TooManyWaiting { limit }.into()
        }
        Some(_) => Failure::KeyUnsettled,
        None => Failure::Overloaded,
    })
}
