//! The memory budget of a map that names none.

use crate::plan::{Limits, Route, User};

const MIN_BYTES: usize = 256 << 20;
/// A body is read, parsed and copied, and one caller has only a part of the budget.
const PER_LARGEST_SIZE: usize = 16;

/// The budget grows with the sizes that the map allows, so that ordinary calls of those sizes fit.
pub fn default_budget(limits: Limits, routes: &[Route], users: &[User]) -> usize {
    let of_routes = routes.iter().flat_map(|route| {
        // Several built-in routes allow a huge answer, which no map has asked for.
        let is_own = route.handler.builtin().is_none();
        let max_response = route.limits.max_response.filter(|_| is_own);
        [route.limits.max_body, max_response]
    });
    let of_users = users.iter().map(|user| user.caller.limits);
    let of_users = of_users.flat_map(|limits| [limits.max_body, limits.max_response]);
    let sizes = of_routes.chain(of_users).flatten();
    let largest = sizes.fold(limits.max_body.max(limits.max_response), usize::max);
    largest.saturating_mul(PER_LARGEST_SIZE).max(MIN_BYTES)
}
