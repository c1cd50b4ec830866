//! `mcp.read_only` guards routes of type `mcp` only, and an agent's token works on the others too.

use crate::diagnostic::{Report, quoted_list};
use crate::map::RouteMap;
use crate::plan::{Gate, Plan};

const MAX_NAMED: usize = 5;

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    let Some(endpoint) = plan.endpoint.map(|id| plan.route(id)) else {
        return;
    };
    if !plan.mcp.read_only || !matches!(plan.gate, Gate::Enabled(_)) {
        return;
    }
    let clients: Vec<_> = plan
        .users
        .iter()
        .filter(|user| endpoint.allows(&user.caller.rights))
        .collect();
    for route in plan
        .routes
        .iter()
        .filter(|route| route.writes && route.is_served)
    {
        let writers = clients
            .iter()
            .filter(|user| route.allows(&user.caller.rights));
        let names = quoted_list(writers.take(MAX_NAMED).map(|user| user.name.as_str()));
        if !names.is_empty() {
            let message = format!(
                "`mcp.read_only` is on, but an MCP client can still write through this route: {names}"
            );
            report.warning("read-only-bypass", route.span, message).hint(
                "give that user `read_only: true`, take it out of the route's groups, or make the route `type: mcp`",
            );
        }
    }
}
