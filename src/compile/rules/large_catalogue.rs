//! Every tool that an agent is shown takes room in each of its requests.

use std::collections::HashSet;

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::Plan;

/// Common clients take no more.
const MAX_TOOLS: usize = 128;
/// About 25,000 tokens.
const MAX_BYTES: usize = 100_000;

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    let Some(endpoint) = plan.served_endpoint().filter(|_| !plan.mcp.search) else {
        return;
    };
    let every_group = plan.jwt.as_ref().map(|_| {
        plan.groups.caller(
            "a JWT with every group",
            plan.groups.ids().collect(),
            Default::default(),
        )
    });
    let callers = plan
        .users
        .iter()
        .map(|user| &*user.caller)
        .chain([&*plan.anonymous])
        .chain(&every_group);
    let mut seen = HashSet::new();
    for caller in
        callers.filter(|caller| endpoint.allows(&caller.rights) && seen.insert(&caller.rights))
    {
        let shown = plan
            .routes
            .iter()
            .filter_map(|route| Some((route, route.tool()?)));
        let (mut count, mut bytes, mut first_too_many) = (0, 0, None);
        for (route, tool) in shown.filter(|(route, _)| route.allows(&caller.rights)) {
            (count, bytes) = (count + 1, bytes + tool.descriptor.len());
            first_too_many =
                first_too_many.or((count > MAX_TOOLS || bytes > MAX_BYTES).then_some(route.span));
        }
        if let Some(span) = first_too_many {
            let name = caller.name.as_deref().unwrap_or("anyone");
            report
                .warning(
                    "large-catalogue",
                    span,
                    format!(
                        "{name} is shown {count} tools in {} kB, and from here on that is too much for many agents",
                        bytes / 1000
                    ),
                )
                .hint(format!(
                    "keep each caller under {MAX_TOOLS} tools and {} kB, with narrower groups, or set `mcp.search: true`",
                    MAX_BYTES / 1000
                ));
            return;
        }
    }
}
