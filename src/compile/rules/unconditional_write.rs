//! An UPDATE or DELETE with no condition changes the whole table.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Handler, Plan};

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    for route in plan.routes.iter().filter(|route| route.writes) {
        let Handler::Sql(sql) = &route.handler else {
            continue;
        };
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
