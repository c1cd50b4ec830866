//! Warns of an `mcp` section that has no effect, because its route is not of type `mcp`.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Plan, RouteType};

pub fn check(map: &RouteMap, _: &Plan, report: &mut Report) {
    for route in &map.routes {
        if route.kind != RouteType::Mcp
            && let Some(publication) = &route.publication
        {
            let message = format!(
                "`{}` is not a tool, because its type is not `mcp`",
                route.key
            );
            report
                .warning("ignored-publication", publication.span, message)
                .hint("add `type: mcp`, or remove this section");
        }
    }
}
