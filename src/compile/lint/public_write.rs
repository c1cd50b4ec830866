//! Warns of a public route that writes, because anyone who can reach the port may call it.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::Plan;

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    let writers = plan
        .routes
        .iter()
        .filter(|route| route.writes && !route.handler.is_respond_only());
    for route in writers.filter(|route| route.is_public()) {
        report
            .warning(
                "public-write",
                route.span,
                format!("anyone may write through `{}`, with no sign-in", route.key),
            )
            .hint("give it `groups`, or `read_only: true` if it only reads");
    }
}
