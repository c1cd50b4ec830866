//! Warns of a `user_claim` that people can change in their own profile, and so become any user.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Plan, claim_parts};

/// OpenID Connect promises of none of these that it is unique or checked.
const PROFILE_CLAIMS: [&str; 9] = [
    "name",
    "given_name",
    "family_name",
    "middle_name",
    "nickname",
    "preferred_username",
    "profile",
    "picture",
    "website",
];

/// Some providers keep what people write about themselves in an object of this name.
const OWN_DATA: &str = "user_metadata";

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    for claim in plan.outsiders().flat_map(|it| &it.mapping.user_claim) {
        if let Some(name) = claim.literal()
            && is_editable(&name)
        {
            let message =
                format!("a person who can edit their own `{name}` can become any user of the map");
            report
                .warning("editable-claim", claim.span, message)
                .hint("use `sub`, a claim that only an administrator sets, or `email` if the provider sends `email_verified`");
        }
    }
}

fn is_editable(path: &str) -> bool {
    let own_name = claim_parts(path).next_back().unwrap_or_default();
    PROFILE_CLAIMS.contains(&own_name) || claim_parts(path).any(|part| part == OWN_DATA)
}
