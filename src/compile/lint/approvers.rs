//! Warns of an `approve` that nobody could approve, and of an approver whose token an agent may
//! hold.

use std::collections::HashSet;

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Approval, Plan, RequestTask, Requirement, Route, User};

const AGENTS: &str = "NATIVE_MCP_CLIENT";

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    if !map.complete || report.has_errors() {
        return;
    }
    let mut reported = HashSet::new();
    for route in &plan.routes {
        let Some(approval) = &route.approval else {
            continue;
        };
        if let Some((problem, hint)) = why_nobody_approves(plan, route, approval) {
            let message = format!("nobody can approve a call of `{}`: {problem}", route.key);
            report
                .warning("no-approver", approval.span, message)
                .hint(hint);
        }
        for user in plan.approvers(approval) {
            if user.token.is_some()
                && user.caller.is_in(AGENTS)
                && reported.insert(&user.name.value)
            {
                report_agent(user, approval, report);
            }
        }
    }
}

fn why_nobody_approves(
    plan: &Plan,
    route: &Route,
    approval: &Approval,
) -> Option<(&'static str, &'static str)> {
    if plan.request_route(RequestTask::Approve).is_none() {
        let problem = "`POST /requests/{id}/approve` is switched off";
        return Some((problem, "remove its `enabled: false`"));
    }
    let mut approvers: Vec<_> = plan.approvers(approval).collect();
    if approvers.is_empty() {
        let hint = "put a user who is not read-only in one of them; a JWT cannot approve";
        return Some(("no user who may write is in the groups of `by`", hint));
    }
    for (_, other) in plan.approvals(route) {
        approvers.retain(|user| user.caller.rights.is_in_any(&other.by));
    }
    let may_ask = |user: &&User| route.allows(&user.caller.rights);
    let askers: Vec<_> = plan.users.iter().filter(may_ask).take(2).collect();
    // An outsider may have any attribute, so only the groups decide.
    let has_outside_asker = plan.outsiders().any(|outsiders| {
        let rights = outsiders.with_every_group().rights;
        let mut unmet = route.requirements.unmet(&rights);
        !unmet.any(Requirement::is_membership)
    });
    match (&approvers[..], &askers[..]) {
        ([], _) => Some((
            "its tool has `approve` too, and no user is in the groups of both",
            "put a user in a group of each `by`",
        )),
        ([approver], [asker]) if approver.name == asker.name && !has_outside_asker => Some((
            "its only approver is its only caller",
            "put another user in one of the groups of `by`",
        )),
        _ => None,
    }
}

fn report_agent(user: &User, approval: &Approval, report: &mut Report) {
    let message = format!(
        "the approver `{}` has a token and is in `{AGENTS}`, so an agent that holds the token can approve",
        user.name.value
    );
    report
        .warning("agent-approver", user.name.span, message)
        .related(approval.span, "approves this")
        .hint("give the person's agent a user of its own, or give the person only a password");
}
