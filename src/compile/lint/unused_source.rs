//! Warns of a source that nothing uses, because it still needs its secrets at every start.

use std::collections::HashSet;

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::Plan;

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    let failed_to_compile = map.routes.iter().zip(&plan.routes).any(|(written, route)| {
        route.handler.is_respond_only() && (written.has_handler() || written.respond.is_none())
    });
    if !map.complete
        || failed_to_compile
        || report.has_any(&["route-key", "duplicate"])
        || (map.data.is_some() && plan.data.is_none())
    {
        return;
    }
    let used: HashSet<_> = plan
        .routes
        .iter()
        .flat_map(|route| route.operations())
        .flat_map(|operation| operation.sources(plan))
        .map(|source| plan.source_name(source))
        .collect();
    for source in map
        .sources
        .iter()
        .filter(|source| source.body.is_some() && !used.contains(source.name.as_str()))
    {
        report
            .warning(
                "unused-source",
                source.name.span,
                format!("no route uses the source `{}`", source.name.value),
            )
            .hint("name it in `data` or in a route's `sql`, `http` or `forward`, or remove it");
    }
}
