//! Decides who may see a request, and what each of them sees.

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

use super::disclosure::{Disclosure, rights_on_objects};
use super::masking::HiddenFields;
use crate::call::{ApprovalError, Failure, Reply, write_json};
use crate::handlers::Call;
use crate::pipeline::idempotency;
use crate::plan::{Caller, Plan, RequestTask, Requirement, Route, digest};
use crate::store::{Hold, Request, RequestStatus, Unreadable, iso_second};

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
    warning: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    user: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    client: Option<&'a str>,
    route: &'a str,
    tool: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Map<String, Value>>,
    created: String,
    expires: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    decided_by: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decided: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<&'a str>,
}

/// The oldest requests that wait for one approver.
pub struct Waiting {
    pub requests: Vec<Request>,
    has_more: bool,
    /// How many others wait that were encrypted with another key.
    unreadable: usize,
}

impl Waiting {
    /// Returns the answer that has these rows for the requests.
    pub fn list(&self, rows: Value) -> Value {
        let mut list = json!({ "rows": null, "truncated": self.has_more });
        list["rows"] = rows;
        if self.unreadable > 0 {
            list["unreadable"] = self.unreadable.into();
        }
        list
    }
}

/// Returns the request, if the caller of `call` is its asker or one of its approvers.
pub async fn find(call: &Call<'_>, id: &str) -> Result<Request, Failure> {
    let store = call.snapshot.state.store();
    let found = store.request(id).await?;
    let plan = &call.snapshot.plan;
    // A request has its route's arguments and result, so a client needs a grant that reaches it.
    let is_in_reach = |request: &Request| {
        let route = plan.routes.iter().find(|route| route.key == request.route);
        !call.caller.has_grant() || route.is_some_and(|route| plan.is_open_to_grants(route))
    };
    let may_see = |request: &Request| {
        (is_asker(request, call.caller) || is_approver(request, call.caller, plan))
            && is_in_reach(request)
    };
    let request = found.filter(may_see).ok_or(ApprovalError::NoRequest)?;
    if request.unreadable == Some(Unreadable::OtherKey) {
        return Err(ApprovalError::OtherKey.into());
    }
    Ok(request)
}

pub async fn waiting_for(call: &Call<'_>) -> Result<Waiting, Failure> {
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
    let unreadable = requests
        .extract_if(.., |request| request.unreadable.is_some())
        .count();
    Ok(Waiting {
        requests,
        has_more,
        unreadable,
    })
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
    if request.unreadable.is_some() {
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
    let objects = rights_on_objects(call, subject);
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
        let (shows_result, shows_error) =
            route.map_or((false, false), |route| shown_parts(request, route, viewer));
        let error = match (&request.error, request.status) {
            _ if request.unreadable.is_some() => Some(own_error(ApprovalError::Edited)),
            (None, RequestStatus::Unknown) => Some(own_error(ApprovalError::Interrupted)),
            (error, _) if shows_error => error.clone(),
            (error, _) => request.shared_error.as_ref().or(error.as_ref()).cloned(),
        };
        let result = request.result.as_ref().filter(|_| shows_result);
        let result = result.and_then(|json| match &hidden {
            Some(hidden) if !hidden.is_empty() && !is_asker(request, viewer.caller) => {
                to_raw_value(&hidden.mask(&serde_json::from_str(json).ok()?)).ok()
            }
            _ => RawValue::from_string(json.clone()).ok(),
        });
        let is_rejected = request.status == RequestStatus::Rejected;
        Self {
            status: request.status,
            id: &request.id,
            request: &request.id,
            warning: request.warning.as_deref().filter(|_| result.is_some()),
            result,
            error,
            reason: is_rejected.then(|| request.reason.as_deref().unwrap_or_default()),
            user: &request.asker,
            client: request.client.as_deref(),
            route: &request.route,
            tool: request.tool.as_deref(),
            summary: Some(&request.summary),
            arguments: Some(request.arguments.iter().map(argument).collect()),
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

    /// A result gets the room of the summary and the arguments, before it is cut itself.
    pub fn reply_within(self, max_bytes: Option<usize>) -> Reply {
        let reply = self.reply();
        if self.result.is_none() || max_bytes.is_none_or(|max| reply.body.len() <= max) {
            return reply;
        }
        self.without_call().reply()
    }

    fn without_call(self) -> Self {
        Self {
            summary: None,
            arguments: None,
            ..self
        }
    }
}

/// Returns the size to which a read must cut its own result, so that the status tool need not. That
/// tool could not move the cursor of a page back to the last row that it keeps.
pub fn room_for_result(request: &Request, call: &Call) -> Option<usize> {
    /// The names `result` and `warning`, with their punctuation.
    const NAMES_BYTES: usize = 32;
    let plan = &call.snapshot.plan;
    let is_paged = call.route.page.is_some() || call.route.upstream_page().is_some();
    let is_for_tool = request.call.as_ref()?.is_through_mcp || is_paged;
    let tool = plan.request_route(RequestTask::StatusTool)?.tool()?;
    let max_bytes = plan
        .mcp
        .max_result_of(tool)
        .filter(|_| is_for_tool && !call.route.writes)?;
    let others = RequestView::of(request, call).without_call().reply();
    Some(max_bytes.saturating_sub(others.body.len() + NAMES_BYTES))
}

/// Returns whether the viewer sees the result, and whether they see the whole error.
fn shown_parts(request: &Request, route: &Route, viewer: &Call) -> (bool, bool) {
    if request.result.is_none() && request.shared_error.is_none() {
        return (false, false);
    }
    let subject = request.subject.as_deref();
    let call = Call {
        route,
        args: viewer.args.clone(),
        ..*viewer
    };
    if !is_asker(request, viewer.caller) {
        let disclosure = Disclosure {
            approver: &call,
            subject,
            asker_view: request.asker_view.as_ref().unwrap_or(&Value::Null),
        };
        return (disclosure.shows_result(), disclosure.shows_all());
    }
    // Reading a result writes nothing, so a read-only credential is enough.
    let is_about_writing = |unmet: &Requirement| {
        matches!(
            unmet,
            Requirement::WritingCaller | Requirement::ReadOnlyMode
        )
    };
    let tool = viewer.snapshot.plan.calling_tool(route);
    let mut routes = tool.map(|(tool, _)| tool).into_iter().chain([route]);
    let has_right = routes.all(|route| {
        route
            .requirements
            .unmet(&viewer.caller.rights)
            .all(is_about_writing)
    });
    let sees_all = has_right && request.result_scope == Some(result_scope(&call, subject));
    (sees_all, sees_all)
}
