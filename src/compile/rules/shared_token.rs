//! A token is all that tells one caller from another.

use std::collections::HashMap;

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Plan, token_digest};

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    let mut owners = HashMap::new();
    for user in &plan.users {
        let Some(token) = &user.token else { continue };
        // Standing each variable's name in for its value finds a shared variable too.
        let text = token
            .expand(|name| Some(format!("${{{name}}}")))
            .unwrap_or_default();
        let Some(digest) = token_digest(&text).ok().filter(|_| !text.trim().is_empty()) else {
            continue;
        };
        let first = *owners.entry(digest).or_insert(user);
        if first.name.span != user.name.span {
            user.report_shared_token(first, report);
        }
    }
}
