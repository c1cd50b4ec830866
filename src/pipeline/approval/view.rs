//! Decides who may see a request, and what each of them sees.

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

use super::masking::{self, HiddenFields};
use crate::call::{ApprovalError, Failure, Reply, write_json};
use crate::handlers::Call;
use crate::pipeline::idempotency;
use crate::plan::{Caller, Object, Plan, Requirement, Route, digest};
use crate::store::{Hold, Request, RequestStatus, iso_second};

/// A request as one caller may see it.
#[derive(Serialize)]
pub struct RequestView<'a> {
    status: RequestStatus,
    id: &'a str,
    /// This repeats `id`, under the name that a pending answer gives it.
    request: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    user: &'a str,
    route: &'a str,
    tool: Option<&'a str>,
    summary: &'a str,
    arguments: Map<String, Value>,
    created: String,
    expires: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    decided_by: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decided: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<&'a str>,
}

/// Returns the request, if the caller of `call` is its asker or one of its approvers.
pub async fn find(call: &Call<'_>, id: &str) -> Result<Request, Failure> {
    let found = call.snapshot.state.store().request(id).await?;
    let may_see = |request: &Request| {
        is_asker(request, call.caller) || is_approver(request, call.caller, &call.snapshot.plan)
    };
    found.filter(may_see).ok_or(ApprovalError::NoRequest.into())
}

/// Returns the oldest requests that wait for the caller of `call`, and whether there are more.
pub async fn waiting_for(call: &Call<'_>) -> Result<(Vec<Request>, bool), Failure> {
    let Call {
        snapshot, caller, ..
    } = call;
    let plan = &snapshot.plan;
    let may_approve = |route: &&Route| {
        let mut approvals = plan.approvals(route);
        approvals.any(|(_, approval)| caller.rights.is_in_any(&approval.by))
    };
    let routes = plan.routes.iter().filter(may_approve);
    let keys: Vec<_> = routes.map(|route| route.key.as_str()).collect();
    if keys.is_empty() {
        return Err(ApprovalError::NotAnApprover.into());
    }
    // The operator decides nothing, and sees all that waits.
    let own_name = caller.name.as_deref().filter(|_| !caller.is_operator);
    let store = snapshot.state.store();
    let (mut requests, has_more) = store
        .pending_requests(&keys, own_name.unwrap_or_default())
        .await?;
    requests.retain(|request| is_approver(request, caller, plan));
    Ok((requests, has_more))
}

pub fn is_asker(request: &Request, caller: &Caller) -> bool {
    caller.name.as_ref() == Some(&request.asker)
}

/// Today's groups count. If an `approve` is gone, its old approvers can still see the request fail.
fn is_approver(request: &Request, caller: &Caller, plan: &Plan) -> bool {
    let today = |key: &str| {
        let approval = plan.guarded_route(key)?.approval.as_ref()?;
        Some(caller.rights.is_in_any(&approval.by))
    };
    if request.is_edited {
        let route = plan.guarded_route(&request.route).into_iter();
        let mut approvals = route.flat_map(|route| plan.approvals(route));
        return approvals.any(|(_, approval)| caller.rights.is_in_any(&approval.by));
    }
    request.holds.iter().all(|Hold { route, by }| {
        today(route).unwrap_or_else(|| by.iter().any(|group| caller.is_in(group)))
    })
}

/// Returns a digest of the caller's values that decide which rows and columns the call gives.
pub fn result_scope(call: &Call, subject: Option<&str>) -> String {
    let objects = masking::objects(&call.snapshot.plan, call.route, subject).into_iter();
    let objects: Value = objects
        .map(|object| {
            (
                object.name.as_str(),
                idempotency::rights_on_object(object, call),
            )
        })
        .collect();
    let mut scope = json!([idempotency::attributes(call), objects]);
    scope.sort_all_objects();
    hex::encode(digest(scope.to_string()))
}

impl<'a> RequestView<'a> {
    /// `viewer` is the call in which the request is read.
    pub fn of(request: &'a Request, viewer: &Call) -> Self {
        let plan = &viewer.snapshot.plan;
        let mut routes = plan.routes.iter();
        let route = plan.guarded_route(&request.route);
        let route = route.or_else(|| routes.find(|route| route.key == request.route));
        let subject = request.subject.as_deref();
        let hidden = route.map(|route| HiddenFields::of(plan, route, subject, viewer.caller));
        let argument = |(name, value): (&String, &Value)| match &hidden {
            _ if is_asker(request, viewer.caller) => (name.clone(), value.clone()),
            Some(hidden) => (name.clone(), hidden.mask(value)),
            // Without its route, nothing says which fields are hidden.
            None if subject.is_some() => (name.clone(), "***".into()),
            None => (name.clone(), value.clone()),
        };
        let own_error = |error: ApprovalError| {
            Failure::from(error).to_json(plan.project.language)["error"].take()
        };
        let error = match (&request.error, request.status) {
            _ if request.is_edited => Some(own_error(ApprovalError::Edited)),
            (None, RequestStatus::Unknown) => Some(own_error(ApprovalError::Interrupted)),
            (error, _) => error.clone(),
        };
        let is_rejected = request.status == RequestStatus::Rejected;
        Self {
            status: request.status,
            id: &request.id,
            request: &request.id,
            result: route
                .zip(hidden.as_ref())
                .and_then(|(route, hidden)| result(request, route, hidden, viewer)),
            error,
            reason: is_rejected.then(|| request.reason.as_deref().unwrap_or_default()),
            user: &request.asker,
            route: &request.route,
            tool: request.tool.as_deref(),
            summary: &request.summary,
            arguments: request.arguments.iter().map(argument).collect(),
            created: iso_second(request.created),
            expires: iso_second(request.expires),
            decided_by: request.decided_by.as_deref(),
            decided: request.decided.map(iso_second),
            call: request.call_id.as_deref(),
        }
    }

    pub fn reply(&self) -> Reply {
        let mut body = Vec::new();
        write_json(&mut body, self);
        Reply::json(body)
    }
}

/// Returns the result, if the viewer may see it.
fn result(
    request: &Request,
    route: &Route,
    hidden: &HiddenFields,
    viewer: &Call,
) -> Option<Box<RawValue>> {
    let json = request.result.as_ref()?;
    let plan = &viewer.snapshot.plan;
    let subject = request.subject.as_deref();
    let call = Call {
        route,
        args: viewer.args.clone(),
        ..*viewer
    };
    let has_same_scope = request.result_scope == Some(result_scope(&call, subject));
    if is_asker(request, viewer.caller) {
        // Reading a result writes nothing, so a read-only credential is enough.
        let is_about_writing = |unmet: &Requirement| {
            matches!(
                unmet,
                Requirement::WritingCaller | Requirement::ReadOnlyMode
            )
        };
        let mut routes = plan
            .calling_tool(route)
            .map(|(tool, _)| tool)
            .into_iter()
            .chain([route]);
        let has_right = routes.all(|route| {
            route
                .requirements
                .unmet(&viewer.caller.rights)
                .all(is_about_writing)
        });
        return RawValue::from_string(json.clone())
            .ok()
            .filter(|_| has_right && has_same_scope);
    }
    // A query can give a hidden column another name, and a scope cannot be applied to its rows.
    if route.data_tool().is_some() && !route.writes {
        let is_open = |object: &&Object| {
            object.is_readable(&viewer.caller.rights) && object.layout.scope.is_empty()
        };
        let sees_all =
            hidden.is_empty() && masking::objects(plan, route, subject).iter().all(is_open);
        if !sees_all && !has_same_scope {
            return None;
        }
    }
    if hidden.is_empty() {
        return RawValue::from_string(json.clone()).ok();
    }
    to_raw_value(&hidden.mask(&serde_json::from_str(json).ok()?)).ok()
}
