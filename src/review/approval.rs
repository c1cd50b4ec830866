//! Compares which calls of a route need approval, and who may give it.

use std::collections::BTreeSet;

use super::change::{Diff, Impact};
use crate::plan::{Approval, Plan, Route, fingerprint};

pub fn compare((old, before): (&Plan, &Route), (new, after): (&Plan, &Route), diff: &mut Diff) {
    let mut add = |impact, message: String| diff.add(impact, &after.key, message);
    let (earlier, now) = match (before.approval.as_deref(), after.approval.as_deref()) {
        (None, None) => return,
        (Some(_), None) => return add(Impact::Widened, "it no longer needs approval".into()),
        (None, Some(_)) => return add(Impact::Narrowed, "it now needs approval".into()),
        (Some(earlier), Some(now)) => (earlier, now),
    };
    let Approval {
        span: _,
        // `deciders` has these.
        by: _,
        when,
        summary,
        expires,
    } = now;
    let (old_deciders, new_deciders) = (deciders(old, earlier), deciders(new, now));
    for gained in new_deciders.difference(&old_deciders) {
        add(Impact::Widened, format!("{gained} may now approve it"));
    }
    for lost in old_deciders.difference(&new_deciders) {
        add(Impact::Narrowed, format!("{lost} may no longer approve it"));
    }
    match (&earlier.when, when) {
        (None, Some(_)) => add(Impact::Widened, "some calls no longer need approval".into()),
        (Some(_), None) => add(Impact::Narrowed, "every call now needs approval".into()),
        (Some(earlier), Some(now))
            if fingerprint::template(&earlier.0, before)
                != fingerprint::template(&now.0, after) =>
        {
            let message = "its `approve.when` has changed, so fewer calls may need approval";
            add(Impact::Widened, message.into())
        }
        _ => {}
    }
    let old_summary = earlier.summary.as_ref().map(|text| text.tokens());
    let summary_differs = old_summary != summary.as_ref().map(|text| text.tokens());
    diff.add_changed(
        &after.key,
        [
            ("`approve.summary`", summary_differs),
            ("`approve.expires`", earlier.expires != *expires),
        ],
    );
}

/// Describes who approves a call of the route, for `rights`.
pub fn describe<'a>(plan: &'a Plan, route: &'a Route) -> impl Iterator<Item = String> {
    plan.approvals(route).map(|(_, approval)| {
        let calls = if approval.when.is_some() {
            "some calls"
        } else {
            "each call"
        };
        let groups = plan.approver_groups(approval).join(" or ");
        let users: Vec<_> = plan
            .approvers(approval)
            .map(|user| user.name.as_str())
            .collect();
        let users = if users.is_empty() {
            "nobody".into()
        } else {
            users.join(" or ")
        };
        format!("{groups} must approve {calls}: {users}")
    })
}

fn deciders(plan: &Plan, approval: &Approval) -> BTreeSet<String> {
    let groups = plan.approver_groups(approval).into_iter();
    let groups = groups.map(|name| format!("the group `{name}`"));
    let users = plan
        .approvers(approval)
        .map(|user| format!("`{}`", user.name.value));
    groups.chain(users).collect()
}
