//! Warns when an MCP client can write although `mcp.read_only` is on. That setting blocks only
//! routes of type `mcp`, and an agent's token also works on the other routes.

use crate::diagnostic::{Report, quoted_list};
use crate::map::RouteMap;
use crate::plan::{Gate, Plan};

/// A warning names at most this many users.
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
        .filter(|route| route.writes && route.is_served && route.request_task().is_none())
    {
        let writers = clients
            .iter()
            .filter(|user| route.allows(&user.caller.rights));
        let names = quoted_list(writers.take(MAX_NAMED).map(|user| user.name.as_str()));
        if !names.is_empty() {
            let message = format!(
                "`mcp.read_only` is on, \
                 but an MCP client can still write through this route: {names}"
            );
            let hint = "give that user `read_only: true`, take it out of the route's groups, \
                        or make the route `type: mcp`";
            report
                .warning("read-only-bypass", route.span, message)
                .hint(hint);
        }
    }
}
