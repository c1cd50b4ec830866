//! Builds the router from the routes that are switched on, and reports paths that conflict.

use super::Compiler;
use crate::map::{self, RouteMap};
use crate::plan::{
    CONSOLE_ASSETS, ConsoleTarget, ConsoleTask, Gate, Method, Plan, RequestTask, RouteType, Router,
};

impl Compiler<'_> {
    pub(super) fn router(&mut self) -> Router {
        // Conflicts are checked among all routes, so that switching a gate on never breaks a map.
        let full_router = self.build_router(|route| route.has_path);
        let map = self.map;
        let is_on = |route: &map::Route| is_served(map, route);
        if map.routes.iter().filter(|route| route.has_path).all(is_on) {
            full_router
        } else {
            self.build_router(is_on)
        }
    }

    fn build_router(&mut self, is_on: impl Fn(&map::Route) -> bool) -> Router {
        let map = self.map;
        let pattern = |route: &map::Route| format!("{}{}", map.api.base_path, route.served_at);
        let mut router = Router::default();
        for (id, route) in map
            .routes
            .iter()
            .enumerate()
            .filter(|(_, route)| is_on(route))
        {
            let Err(error) = router.insert(route.key.method, &pattern(route), id) else {
                continue;
            };
            let message = format!(
                "`{}` would answer the same requests as another route",
                route.key
            );
            let conflict = self.report.error("route-conflict", route.key.span, message);
            conflict.hint("give one of them another path");
            if let matchit::InsertError::Conflict { with } = error
                && let Some(earlier) = map.routes[..id].iter().find(|other| {
                    other.key.method == route.key.method
                        && pattern(other).trim_end_matches('/') == with
                })
            {
                conflict.related(earlier.key.span, "the other route");
            }
        }
        router
    }
}

/// Adds the console's paths to the plan's router, if the console is served.
pub(super) fn add_console_paths(plan: &mut Plan) {
    let Some(console) = plan.served_console() else {
        return;
    };
    let page = format!("{}{}", plan.base_path, console.path);
    let mut paths = Vec::new();
    for name in CONSOLE_ASSETS {
        let path = format!("{page}/assets/{name}");
        paths.push((Method::Get, path, ConsoleTarget::Asset(name)));
    }
    let has_approve = plan.routes.iter().any(|route| route.approval.is_some());
    let is_needed = |task| match task {
        ConsoleTask::Inbox(_) => has_approve,
        ConsoleTask::Grants | ConsoleTask::RevokeGrant => plan.sign_in.is_some(),
        _ => true,
    };
    for route in &plan.routes {
        if route.console_task().is_some_and(is_needed) {
            let path = format!("{}{}", plan.base_path, route.path);
            paths.push((route.method, path, ConsoleTarget::Task(route.id)));
        }
    }
    for (name, task) in [
        ("approve", RequestTask::Approve),
        ("reject", RequestTask::Reject),
    ] {
        if let Some(route) = plan.request_route(task) {
            let path = format!("{page}/api/{name}");
            paths.push((Method::Post, path, ConsoleTarget::Decision(route.id)));
        }
    }
    if let Some(undo) = plan.undo {
        let path = format!("{page}/api/undo");
        paths.push((Method::Post, path, ConsoleTarget::Task(undo)));
    }
    paths.push((
        Method::Post,
        format!("{page}/api/call"),
        ConsoleTarget::TryCall,
    ));

    // A route of the map keeps a path that it names exactly. A route with a placeholder does not.
    paths.retain(|(method, path, _)| {
        let found = plan.router.find(*method, path);
        found.is_none_or(|found| !plan.route(found.route).placeholders.is_empty())
    });
    paths.push((Method::Get, format!("{page}/"), ConsoleTarget::Page));
    paths.push((Method::Get, page, ConsoleTarget::Page));
    for (method, path, target) in paths {
        plan.router.insert_console(method, path, target);
    }
}

/// Whether the route has a path and the map switches its type on.
pub(super) fn is_served(map: &RouteMap, route: &map::Route) -> bool {
    map.api.enabled
        && route.has_path
        && match route.kind {
            RouteType::Api => true,
            RouteType::Mcp => matches!(map.mcp.gate, Gate::Enabled(_)),
            RouteType::Service => map.api.service_routes,
        }
}
