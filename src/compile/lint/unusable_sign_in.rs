//! Warns of an `auth.sign_in` through which nobody could get a tool.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{IssuerKind, Plan, Route, User};

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    let Some(sign_in) = &plan.sign_in else {
        return;
    };
    if !map.complete || report.has_errors() {
        return;
    }
    let obstacle = match plan.served_endpoint() {
        Some(endpoint) => why_nobody_gets_in(plan, endpoint),
        None => Some((
            "the map serves no MCP endpoint",
            "add `mcp: { enabled: true }`, or remove `sign_in`",
        )),
    };
    if let Some((problem, hint)) = obstacle {
        let message = format!("nobody can get a tool by signing in: {problem}");
        report
            .warning("unusable-sign-in", sign_in.url.span, message)
            .hint(hint);
    }
}

fn why_nobody_gets_in(plan: &Plan, endpoint: &Route) -> Option<(&'static str, &'static str)> {
    let may_use_endpoint = |user: &&User| endpoint.allows(&user.caller.rights);
    let mut users = plan.users.iter().filter(may_use_endpoint);
    let Some(outsiders) = plan.outsiders_of(IssuerKind::Provider) else {
        return (!users.any(|user| user.password.is_some())).then_some((
            "no user with a password may use the MCP endpoint",
            "give a `password` to a user in `NATIVE_MCP_CLIENT`, or add a `provider`",
        ));
    };
    let admits_a_user = outsiders.mapping.user_claim.is_some() && users.next().is_some();
    let admits_an_outsider = endpoint.allows(&outsiders.with_every_group().rights);
    (!admits_a_user && !admits_an_outsider).then_some((
        "nobody from the provider may use the MCP endpoint",
        "give `NATIVE_MCP_CLIENT` to a name under `groups`, or to a user whom `user_claim` names",
    ))
}
