//! Warns of a tool that writes with no confirmation, approval or undo. That is often intended, so
//! this rule runs only on request.

use crate::diagnostic::Report;
use crate::plan::Plan;

pub fn check(plan: &Plan, report: &mut Report) {
    for route in &plan.routes {
        let name = match (route.tool(), plan.calling_tool(route)) {
            (Some(tool), _) => &tool.code,
            (None, Some((_, export))) => &export.name.value,
            (None, None) => continue,
        };
        if plan.safeguards(route).is_some_and(|all| all.is_empty()) {
            let message = format!("`{name}` writes with no confirmation, approval or undo");
            let hint = match route.undo {
                Some(_) => {
                    "its `undo` leaves out a table that it writes, or a request that it sends"
                }
                None => "give it `mcp.confirm`, `approve` or `undo`",
            };
            report
                .warning("unguarded-write", route.span, message)
                .hint(hint);
        }
    }
}
