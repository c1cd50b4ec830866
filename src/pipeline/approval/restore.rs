//! Turns a stored request back into a call, if it may still run.

use std::sync::Arc;

use super::credential;
use crate::call::{ApprovalError, Args, Failure};
use crate::handlers::Call;
use crate::memory::Account;
use crate::pipeline::{Invocation, arguments, data_tools};
use crate::plan::{Param, caller_key, digest};
use crate::review;
use crate::runtime::Snapshot;
use crate::store::Request;

/// Returns a digest of what the call's route does.
pub fn fingerprint(call: &Call) -> String {
    let meaning = review::meaning(&call.snapshot.plan, call.route, call.object());
    hex::encode(digest(meaning.to_string()))
}

/// Checks a pending request under today's map, with the rights that its asker has now. The
/// invocation counts as approved, so `execute` runs it. It is charged to no limit, because the
/// asker's call was.
pub async fn restore(snapshot: &Arc<Snapshot>, request: &Request) -> Result<Invocation, Failure> {
    let plan = &snapshot.plan;
    let stored = request.call.as_ref().ok_or(ApprovalError::Edited)?;
    let route = plan
        .guarded_route(&request.route)
        .ok_or(ApprovalError::RouteChanged)?;
    let caller = credential::caller(snapshot, &request.asker, &stored.credential).await?;
    let entry = plan.entry_route(route);
    if stored.is_through_mcp {
        let endpoint = plan.served_endpoint().ok_or(Failure::NoRoute)?;
        endpoint.authorize(snapshot.gate(), &caller.rights)?;
    }
    entry.authorize(snapshot.gate(), &caller.rights)?;
    route.requirements.check(&caller.rights)?;

    let value = |param: &Param| stored.arguments.get(&param.name).cloned();
    let invocation = Invocation {
        snapshot: snapshot.clone(),
        route_id: route.id,
        sender: caller_key(Some(&request.asker), None),
        args: route.params.iter().map(value).collect::<Args>(),
        limits: plan.limits_for(entry, &caller),
        caller,
        max_result: None,
        // A refusal for want of memory would spend the approval.
        memory: Account::UNCOUNTED.clone(),
        confirmation: None,
        is_approved: true,
        concurrency_permit: None,
    };
    if fingerprint(&invocation.as_call()) != stored.fingerprint {
        return Err(ApprovalError::RouteChanged.into());
    }
    for param in &route.params {
        if let Some(today) = arguments::filled(param, &invocation.caller, &snapshot.pins)?
            && stored.arguments.get(&param.name) != Some(&today)
        {
            return Err(ApprovalError::ValueChanged(param.name.clone()).into());
        }
    }
    data_tools::authorize(&invocation)?;
    Ok(invocation)
}
