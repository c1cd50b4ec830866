//! Warns of a statement that writes to a table which the route's `undo.tables` does not list.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Plan, Route};

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    for (span, table) in plan.routes.iter().flat_map(Route::unrecorded_writes) {
        let message = format!("this writes to `{table}`, which `undo.tables` does not list");
        report
            .warning("unrecorded-write", span, message)
            .hint(format!(
                "add `{table}`, or undo will leave this write in place"
            ));
    }
}
