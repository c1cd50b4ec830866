//! Reports an address of `auth.sign_in` that binding would refuse, if the map itself shows that.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Plan, issuer_url};

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    let Some(sign_in) = &plan.sign_in else {
        return;
    };
    let of_provider = sign_in.provider.iter().map(|it| ("issuer", &it.issuer));
    for (key, address) in of_provider.chain([("url", &sign_in.url)]) {
        if let Some(Err(problem)) = address.fixed_text().as_deref().map(issuer_url) {
            let message = format!("this `{key}` cannot be used: {problem}");
            report
                .error("invalid-value", address.span, message)
                .hint("write an address such as https://host.example, or http://127.0.0.1:8080");
        }
    }
}
