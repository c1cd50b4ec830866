//! Warns of a group that gives access to nothing. Either it is no longer needed, or a route names
//! another group by mistake.

use std::cell::LazyCell;
use std::collections::HashSet;

use crate::diagnostic::Report;
use crate::map::{RouteMap, is_builtin_group};
use crate::plan::{CallerValue, Plan, Requirements, Variable};

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    if !map.complete
        || report.has_any(&["unknown-group", "missing-access", "route-key", "duplicate"])
        || (map.data.is_some() && plan.data.is_none())
    {
        return;
    }
    let route_requirements = plan.routes.iter().map(|route| &route.requirements);
    let objects = || plan.data.iter().flat_map(|data| &data.objects);
    let object_requirements = objects().map(|object| &object.writing);
    let excepted_groups = objects()
        .flat_map(|object| &object.layout.hide)
        .flat_map(|hidden| &hidden.except)
        .filter_map(|name| plan.groups.id(name));
    let requirements = route_requirements
        .chain(object_requirements)
        .flat_map(Requirements::iter);
    let approvals = plan.routes.iter().flat_map(|route| &route.approval);
    let used_groups: HashSet<_> = requirements
        .filter_map(|requirement| requirement.groups(&plan.groups))
        .flatten()
        .chain(excepted_groups)
        .chain(approvals.flat_map(|approval| approval.by.iter().copied()))
        .collect();
    let is_read_by_a_template = LazyCell::new(|| {
        let mut templates = plan.routes.iter().flat_map(|route| {
            route
                .request_templates()
                .chain(route.error_templates())
                .chain(route.response_templates())
        });
        templates.any(|template| template.may_read(&Variable::Caller(CallerValue::Groups)))
    });
    for (id, group) in map.groups.iter().enumerate() {
        if !used_groups.contains(&id)
            && !is_builtin_group(&group.name)
            && group
                .body
                .as_ref()
                .is_some_and(|group| group.profiles.is_empty())
            && !*is_read_by_a_template
        {
            report
                .warning(
                    "unused-group",
                    group.name.span,
                    format!("the group `{}` opens nothing", group.name.value),
                )
                .hint("name it in a route's `groups`, or remove it");
        }
    }
}
