//! Warns of an attribute value that a route refuses. A user who has the route's groups and the
//! attribute is meant to call the route, so such a value is a mistake.

use std::collections::HashSet;

use crate::diagnostic::Report;
use crate::map::{Definition, RouteMap};
use crate::plan::{Plan, Requirement};

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    let written = map
        .users
        .iter()
        .filter_map(|Definition { body, .. }| body.as_ref());
    for (written, user) in written.zip(&plan.users) {
        let rights = &user.caller.rights;
        if rights.broken_rules.is_empty() {
            continue;
        }
        let mut reported = HashSet::new();
        for route in &plan.routes {
            let unmet = || route.requirements.unmet(rights);
            if unmet().any(Requirement::is_membership) {
                continue;
            }
            for name in unmet().filter_map(Requirement::attribute) {
                if !user.caller.attributes.contains_key(name) || !reported.insert(name) {
                    continue;
                }
                let span = written
                    .attribute_spans
                    .get(name)
                    .copied()
                    .unwrap_or(user.name.span);
                let message = format!(
                    "`{}` refuses `{}`, whose `{name}` it cannot use",
                    route.key, user.name.value
                );
                let hint = "the value must fit the schema of the `from` argument, \
                            and must not be empty if it is sent to a service";
                report
                    .warning("unusable-attribute", span, message)
                    .hint(hint);
            }
        }
    }
}
