//! Keeps web pages of other sites from acting through a visitor's browser.

use super::{Context, authenticate};
use crate::call::Failure;
use crate::plan::{Origin, Route};

pub fn check(cx: &Context, route: &Route) -> Result<(), Failure> {
    // A browser adds a remembered Basic password to a form that any site submits. It never adds a
    // token.
    let may_be_forged = || route.writes && cx.authorization.is_some_and(authenticate::is_basic);
    match cx.origin {
        Origin::Foreign if route.is_at_endpoint() => Err(Failure::ForeignOrigin),
        Origin::Foreign | Origin::Wildcard if may_be_forged() => Err(Failure::ForeignOrigin),
        _ => Ok(()),
    }
}
