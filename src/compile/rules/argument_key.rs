//! One argument with an unusual name makes some clients refuse the whole list of tools.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Plan, is_portable_name};

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    for (written, route) in map
        .routes
        .iter()
        .zip(&plan.routes)
        .filter(|(_, route)| route.tool().is_some())
    {
        for param in route
            .sent_params()
            .filter(|param| !is_portable_name(&param.name))
        {
            let message = format!(
                "some MCP clients refuse every tool when one has the argument `{}`",
                param.name
            );
            report
                .warning("argument-key", written.span_of(&param.name), message)
                .hint("use 1 to 64 Latin letters, digits, `_`, `.` and `-`, and put the rest in `description`");
        }
    }
}
