//! Templates are strict, so a name that nothing supplies makes the route answer 500.

use std::collections::BTreeSet;

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Plan, Route, Template};

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    let attributes = plan
        .users
        .iter()
        .flat_map(|user| user.caller.attributes.keys().map(String::as_str));
    let of_caller: BTreeSet<_> = attributes.chain(["name", "groups", "attrs"]).collect();
    let knows_every_caller = plan.jwt.is_none() && map.complete;
    let environment = Template::environment();
    let globals: Vec<_> = environment.globals().map(|(name, _)| name).collect();
    for (written, route) in map.routes.iter().zip(&plan.routes) {
        let answers = route
            .answer_templates()
            .into_iter()
            .map(|template| (template, written.has_handler()));
        for (template, has_result) in route
            .request_templates()
            .map(|template| (template, false))
            .chain(answers)
        {
            for name in template.names.iter() {
                let mut parts = name.split('.');
                let (root, member) = (parts.next().unwrap_or_default(), parts.next());
                let (wrong, known): (_, Vec<_>) = match (root, member) {
                    ("args", Some(member)) => (member, arguments(route)),
                    ("project", Some(member)) => (member, vec!["name", "language"]),
                    ("caller", Some(member)) if knows_every_caller => {
                        (member, of_caller.iter().copied().collect())
                    }
                    // One template may set a name for another that it includes.
                    _ if globals.contains(&root) || template.sources().len() > 1 => continue,
                    _ => (
                        root,
                        ["args", "caller", "project"]
                            .into_iter()
                            .chain(has_result.then_some("result"))
                            .collect(),
                    ),
                };
                if !known.contains(&wrong) && (root == "args" || !template.can_do_without(name)) {
                    let otherwise = "a template sees `args`, `caller`, `project` and, after `sql` or `http`, `result`";
                    let message = format!(
                        "nothing gives `{}` to this template of `{}`",
                        name.value, route.key
                    );
                    report
                        .warning("unknown-template-name", name.span, message)
                        .suggest(wrong, known, otherwise);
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
