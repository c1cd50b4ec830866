//! Reports users who have the same token, because the token alone identifies a caller.

use std::collections::HashMap;
use std::convert::Infallible;

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Plan, token_digest};

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    let mut owners = HashMap::new();
    for user in &plan.users {
        let Some(token) = &user.token else { continue };
        // Each variable and file stays as it is written, so that a shared one is also found.
        let Ok(expanded) = token.expand(|reference| Ok::<_, Infallible>(reference.to_string()));
        let text = expanded.text();
        if text.trim().is_empty() {
            continue;
        }
        let Ok(digest) = token_digest(&text) else {
            continue;
        };
        let first = *owners.entry(digest).or_insert(user);
        if first.name.span != user.name.span {
            user.report_shared_token(first, report);
        }
    }
}
