//! Warns of a route that gets the requests for one of the paths of `auth.sign_in`.

use std::collections::HashSet;

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{OAuthEndpoint, Plan};

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    let Some(sign_in) = &plan.sign_in else {
        return;
    };
    let mut reported = HashSet::new();
    for endpoint in OAuthEndpoint::ALL {
        let path = endpoint.path();
        if let Some(found) = plan.router.find(endpoint.method(), path)
            && reported.insert(found.route)
        {
            let route = plan.route(found.route);
            let message = format!("`{}` takes `{path}`, which signing in needs", route.key);
            report
                .warning("hidden-sign-in-path", route.span, message)
                .related(sign_in.url.span, "signing in is switched on here")
                .hint("give the route another path, or set `api.base_path`");
        }
    }
}
