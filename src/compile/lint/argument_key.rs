//! Warns of an unusual argument name, which makes some clients refuse the whole tool list.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Plan, is_portable_name};

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    for (written, route) in map.routes.iter().zip(&plan.routes) {
        if route.tool().is_none() {
            continue;
        }
        for param in route
            .sent_params()
            .filter(|param| !is_portable_name(&param.name))
        {
            let message = format!(
                "some MCP clients refuse every tool when one has the argument `{}`",
                param.name
            );
            let hint = "use 1 to 64 Latin letters, digits, `_`, `.` and `-`, \
                        and put the rest in `description`";
            report
                .warning("argument-key", written.span_of(&param.name), message)
                .hint(hint);
        }
    }
}
