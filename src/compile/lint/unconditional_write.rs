//! Warns of an UPDATE or a DELETE with no condition, which changes the whole table.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::Plan;

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    let writing_routes = plan.routes.iter().filter(|route| route.writes);
    for sql in writing_routes.flat_map(|route| route.sql()) {
        let unguarded = sql
            .statements
            .iter()
            .filter(|statement| statement.max_affected.or(sql.max_affected).is_none());
        for statement in unguarded.filter(|statement| statement.changes_every_row) {
            report
                .warning(
                    "unconditional-write",
                    statement.span,
                    "this has no WHERE, so it changes every row",
                )
                .hint("add a condition, or say with `max_affected` how many rows it may change");
        }
    }
}
