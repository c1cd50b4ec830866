//! Warns of a name that a template reads and that nothing defines. Templates are strict, so such a
//! name makes the route return 500.

use std::collections::BTreeSet;

use crate::call::ResponseHead;
use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{ErrorRule, Plan, Route, Step, Template};

const BEFORE_HANDLER: &[&str] = &["args", "caller", "project"];
const AFTER_HANDLER: &[&str] = &["args", "caller", "project", "result"];
const AFTER_REQUEST: &[&str] = &["args", "caller", "project", "result", "response"];
const UNDO_OF_REQUEST: &[&str] = &["args", "caller", "project", "response"];
#[rustfmt::skip]
const REQUEST_MEMBERS: &[&str] = &[
    "id", "request", "status", "user", "route", "tool", "summary", "arguments", "created", "expires",
];

/// The names that one template can read.
struct Scope<'a> {
    /// What the template belongs to.
    owner: &'a str,
    roots: &'a [&'a str],
    /// Whether it sees `steps` and `result`, whose uses the compiler checks.
    has_steps: bool,
    has_request: bool,
    is_of_undo: bool,
    arguments: &'a [&'a str],
    /// This is `None` if some callers are not in the map.
    caller_members: Option<&'a [&'a str]>,
}

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    let attributes = plan
        .users
        .iter()
        .flat_map(|user| user.caller.attributes.keys().map(String::as_str));
    let caller_members: BTreeSet<_> = attributes.chain(["name", "groups", "attrs"]).collect();
    let caller_members = Vec::from_iter(caller_members);
    let caller_members = (!plan.has_outsiders() && map.complete).then_some(&caller_members[..]);
    for (written, route) in map.routes.iter().zip(&plan.routes) {
        let mut scope = Scope {
            owner: if route.is_notification() {
                "approvals.notify"
            } else {
                &route.key
            },
            roots: BEFORE_HANDLER,
            has_request: route.is_notification(),
            is_of_undo: false,
            has_steps: false,
            arguments: &arguments(route),
            caller_members,
        };
        let is_one_request =
            route.handler.steps().is_none() && !route.operation().requests().is_empty();
        let of_steps: Vec<_> = route.steps().flat_map(Step::templates).collect();
        for template in route.request_templates() {
            scope.has_steps = of_steps.iter().any(|it| std::ptr::eq(*it, template));
            scope.is_of_undo = route.undo_templates().any(|it| std::ptr::eq(it, template));
            scope.roots = if scope.is_of_undo && is_one_request {
                UNDO_OF_REQUEST
            } else {
                BEFORE_HANDLER
            };
            scope.check(template, report);
        }
        scope.is_of_undo = false;
        scope.roots = BEFORE_HANDLER;
        scope.has_steps = written.has_steps();
        if written.has_handler() {
            // A handler that did not compile may be `http`.
            let may_send =
                route.handler.is_respond_only() || !route.operation().requests().is_empty();
            scope.roots = if may_send {
                AFTER_REQUEST
            } else {
                AFTER_HANDLER
            };
        }
        let rules = route.requests().flat_map(|request| &request.errors);
        let in_rules = rules.flat_map(ErrorRule::templates);
        for template in in_rules.chain(route.response_templates()) {
            scope.check(template, report);
        }
    }
    for (index, service) in plan.services.iter().enumerate() {
        let uses_service =
            |route: &&Route| route.requests().any(|request| request.service == index);
        let routes = plan.routes.iter().filter(uses_service);
        let scope = Scope {
            owner: &service.name,
            roots: AFTER_REQUEST,
            has_request: false,
            is_of_undo: false,
            has_steps: false,
            arguments: &routes.flat_map(arguments).collect::<Vec<_>>(),
            caller_members,
        };
        for template in service.errors.iter().flat_map(ErrorRule::templates) {
            scope.check(template, report);
        }
    }
}

impl Scope<'_> {
    fn check(&self, template: &Template, report: &mut Report) {
        let environment = Template::environment();
        for name in template.names.iter() {
            let mut parts = name.split('.');
            let root = parts.next().unwrap_or_default();
            // One template may set a name for another that it includes.
            let may_be_set = || template.sources().len() > 1;
            let (used, known): (_, &[_]) = match (root, parts.next()) {
                ("args", Some(member)) => (member, self.arguments),
                ("project", Some(member)) => (member, &["name", "language"]),
                ("caller", Some(member)) if let Some(known) = self.caller_members => {
                    (member, known)
                }
                ("steps" | "result", _) if self.has_steps => continue,
                ("request", None) if self.has_request => continue,
                ("request", Some(member)) if self.has_request => (member, REQUEST_MEMBERS),
                _ if environment.globals().any(|(global, _)| global == root) => continue,
                _ if may_be_set() => continue,
                ("response", Some(member)) if self.roots.contains(&root) => {
                    (member, &ResponseHead::MEMBERS)
                }
                _ => (root, self.roots),
            };
            if !known.contains(&used) && (root == "args" || !template.handles_undefined(name)) {
                let fallback_hint = if self.is_of_undo {
                    "an undo handler sees `args`, `caller`, `project`, `result` and `steps`; \
                     that of an `http` route also sees `response`"
                } else {
                    "a template sees `args`, `caller` and `project`; \
                     after `sql` also `result`, and after `http` also `response`"
                };
                let message = format!(
                    "nothing gives `{}` to this template of `{}`",
                    name.value, self.owner
                );
                report
                    .warning("unknown-template-name", name.span, message)
                    .suggest(used, known.iter().copied(), fallback_hint);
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
