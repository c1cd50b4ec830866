//! A user who has a route's groups and its attribute is meant to call it, so a value that it refuses is a mistake.

use std::collections::HashSet;

use crate::diagnostic::Report;
use crate::map::{Definition, RouteMap};
use crate::plan::{Plan, Requirement};

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    let written = map
        .users
        .iter()
        .filter_map(|Definition { body, .. }| body.as_ref());
    for (written, user) in written
        .zip(&plan.users)
        .filter(|(_, user)| !user.caller.rights.broken_rules.is_empty())
    {
        let rights = &user.caller.rights;
        let mut reported = HashSet::new();
        for route in plan.routes.iter().filter(|route| {
            !route
                .requirements
                .unmet(rights)
                .any(Requirement::is_membership)
        }) {
            let lacking = route
                .requirements
                .unmet(rights)
                .filter_map(Requirement::attribute);
            for name in lacking
                .filter(|name| user.caller.attributes.contains_key(*name) && reported.insert(*name))
            {
                let span = written
                    .attribute_spans
                    .get(name)
                    .copied()
                    .unwrap_or(user.name.span);
                let message = format!(
                    "`{}` refuses `{}`, whose `{name}` it cannot use",
                    route.key, user.name.value
                );
                report.warning("unusable-attribute", span, message).hint(
                    "the value must fit the schema of the `from` argument, and must not be empty if it is sent to a service",
                );
            }
        }
    }
}
