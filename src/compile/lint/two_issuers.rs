//! Warns of two issuers whose outsiders can get the same name.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::Plan;

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    let provider = plan.sign_in.as_ref().and_then(|it| it.provider.as_ref());
    let Some((jwt, provider)) = plan.jwt.as_ref().zip(provider) else {
        return;
    };
    let key = if jwt.issuer != provider.issuer {
        "issuer"
    } else if jwt.claims.user_claim != provider.claims.user_claim {
        "user_claim"
    } else {
        return;
    };
    let message =
        format!("`jwt` has another `{key}`, and the callers of both share the names `jwt:…`");
    report
        .warning("two-issuers", provider.issuer.span, message)
        .related(jwt.issuer.span, "the other issuer")
        .hint(format!(
            "write one `{key}` in both, or make sure that no two people get the same name"
        ));
}
