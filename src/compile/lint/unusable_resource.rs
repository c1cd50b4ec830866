//! Warns of an `audience` that clients cannot use as the address of the resource.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::Plan;

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    let Some(jwt) = plan.jwt.as_ref().filter(|_| plan.sign_in.is_none()) else {
        return;
    };
    // A map with none of these keys may serve only callers who bring a token, and it has always
    // passed `--deny-warnings`. It gets the warning when it is served.
    let is_for_clients =
        !jwt.scopes.is_empty() || jwt.claims.user_claim.is_some() || jwt.claims.groups.is_some();
    if is_for_clients
        && jwt.resource.is_none()
        && let Some(audience) = jwt.audience.fixed_text()
    {
        jwt.check_audience_as_resource(&audience, report);
    }
}
