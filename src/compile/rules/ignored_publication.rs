//! An `mcp` section publishes only a route of type `mcp`.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Plan, RouteType};

pub fn check(map: &RouteMap, _: &Plan, report: &mut Report) {
    for route in map
        .routes
        .iter()
        .filter(|route| route.kind != RouteType::Mcp)
    {
        if let Some(publication) = &route.publication {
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
