//! Warns of a name that a template reads and that nothing defines. Templates are strict, so such a
//! name makes the route return 500.

use std::collections::BTreeSet;

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Plan, Route, Template};

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    let attributes = plan
        .users
        .iter()
        .flat_map(|user| user.caller.attributes.keys().map(String::as_str));
    let caller_members: BTreeSet<_> = attributes.chain(["name", "groups", "attrs"]).collect();
    let knows_every_caller = plan.jwt.is_none() && map.complete;
    let environment = Template::environment();
    let globals: Vec<_> = environment.globals().map(|(name, _)| name).collect();
    for (written, route) in map.routes.iter().zip(&plan.routes) {
        let in_request = route.request_templates().map(|template| (template, false));
        let in_response = route
            .response_templates()
            .into_iter()
            .map(|template| (template, written.has_handler()));
        for (template, has_result) in in_request.chain(in_response) {
            for name in template.names.iter() {
                let mut parts = name.split('.');
                let root = parts.next().unwrap_or_default();
                let member = parts.next();
                let (used, known): (_, Vec<_>) = match (root, member) {
                    ("args", Some(member)) => (member, arguments(route)),
                    ("project", Some(member)) => (member, vec!["name", "language"]),
                    ("caller", Some(member)) if knows_every_caller => {
                        (member, caller_members.iter().copied().collect())
                    }
                    // One template may set a name for another that it includes.
                    _ if globals.contains(&root) || template.sources().len() > 1 => continue,
                    _ if has_result => (root, vec!["args", "caller", "project", "result"]),
                    _ => (root, vec!["args", "caller", "project"]),
                };
                if !known.contains(&used) && (root == "args" || !template.handles_undefined(name)) {
                    let fallback_hint = "a template sees `args`, `caller`, `project` and, \
                                     after `sql` or `http`, `result`";
                    let message = format!(
                        "nothing gives `{}` to this template of `{}`",
                        name.value, route.key
                    );
                    report
                        .warning("unknown-template-name", name.span, message)
                        .suggest(used, known, fallback_hint);
                }
            }
        }
    }
}

fn arguments(route: &Route) -> Vec<&str> {
    route
        .params
        .iter()
        .map(|param| param.name.as_str())
        .collect()
}
