//! Warns of a `user_claim` that people can change in their own profile, and so become any user.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::Plan;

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

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    for claim in plan.outsiders().flat_map(|it| &it.mapping.user_claim) {
        if let Some(name) = claim.literal()
            && PROFILE_CLAIMS.contains(&name.as_str())
        {
            let message =
                format!("a person who can edit their own `{name}` can become any user of the map");
            report
                .warning("editable-claim", claim.span, message)
                .hint("use `email`, `sub`, or a claim that only an administrator sets");
        }
    }
}
