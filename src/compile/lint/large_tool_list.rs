//! Warns of a tool list that is too large. Every tool in it takes up space in each request that an
//! agent sends to its model.

use std::collections::HashSet;

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Outsiders, Plan};

/// Common clients accept no more tools than this.
const MAX_TOOLS: usize = 128;
/// This is about 25,000 tokens.
const MAX_BYTES: usize = 100_000;

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    let Some(endpoint) = plan.served_endpoint() else {
        return;
    };
    if plan.mcp.search {
        return;
    }
    let outsiders: Vec<_> = plan.outsiders().map(Outsiders::with_every_group).collect();
    let callers = plan
        .users
        .iter()
        .map(|user| &*user.caller)
        .chain([&*plan.anonymous])
        .chain(&outsiders);
    let mut seen = HashSet::new();
    for caller in callers {
        if !endpoint.allows(&caller.rights) || !seen.insert(&caller.rights) {
            continue;
        }
        let shown = plan
            .routes
            .iter()
            .filter_map(|route| Some((route, route.tool()?)));
        let mut count = 0;
        let mut bytes = 0;
        let mut first_over_limit = None;
        for (route, tool) in shown.filter(|(route, _)| route.allows(&caller.rights)) {
            count += 1;
            bytes += tool.descriptor.len();
            if first_over_limit.is_none() && (count > MAX_TOOLS || bytes > MAX_BYTES) {
                first_over_limit = Some(route.span);
            }
        }
        if let Some(span) = first_over_limit {
            let name = caller.name.as_deref().unwrap_or("anyone");
            let message = format!(
                "{name} is shown {count} tools in {} kB, \
                 and from here on that is too much for many agents",
                bytes / 1000
            );
            let hint = format!(
                "keep each caller under {MAX_TOOLS} tools and {} kB, with narrower groups, \
                 or set `mcp.search: true`",
                MAX_BYTES / 1000
            );
            report.warning("large-catalogue", span, message).hint(hint);
            return;
        }
    }
}
