//! Finds the route for a request's method and path.

use std::borrow::Cow;
use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use super::{ConsoleTarget, Method, RouteId};

#[derive(Default)]
pub struct Router {
    /// Each method has its own tree, so `POST /a/new` does not hide `GET /a/{id}`.
    routes: [matchit::Router<RouteId>; Method::ALL.len()],
    /// The console's paths, for each method. They are not in the trees, because they match only in
    /// their exact spelling, and a request with another method gets 404 and not 405.
    console: [BTreeMap<String, ConsoleTarget>; Method::ALL.len()],
}

/// What serves a request.
pub enum Resolution {
    Route(Match),
    Console(ConsoleTarget),
}

/// The route that a path matches.
pub struct Match {
    pub route: RouteId,
    /// The decoded value of each placeholder, in the path's order.
    pub values: Vec<Vec<u8>>,
}

impl Router {
    /// Adds a route. If an earlier route would match the same requests, the error contains its
    /// pattern.
    pub fn insert(
        &mut self,
        method: Method,
        pattern: &str,
        route: RouteId,
    ) -> Result<(), matchit::InsertError> {
        self.routes[method as usize].insert(normalize(pattern), route)
    }

    /// Gives exactly this path to the console, even if a route also matches it.
    pub fn insert_console(&mut self, method: Method, path: String, target: ConsoleTarget) {
        self.console[method as usize].insert(path, target);
    }

    /// Finds what serves a request: the console or a route.
    pub fn resolve(&self, method: Method, path: &str) -> Option<Resolution> {
        match self.console[method as usize].get(path) {
            Some(target) => Some(Resolution::Console(*target)),
            None => self.find(method, path).map(Resolution::Route),
        }
    }

    /// Finds the route that matches a request, and ignores the console's paths.
    pub fn find(&self, method: Method, path: &str) -> Option<Match> {
        let path = normalize(path);
        let found = self.routes[method as usize].at(&path).ok()?;
        let values = found
            .params
            .iter()
            .map(|(_, value)| percent_decode_str(value).collect())
            .collect();
        Some(Match {
            route: *found.value,
            values,
        })
    }

    /// Returns the routes at `path`, whatever their method.
    pub fn all_at(&self, path: &str) -> Vec<RouteId> {
        Method::ALL
            .into_iter()
            .filter_map(|method| self.find(method, path))
            .map(|found| found.route)
            .collect()
    }
}

/// Normalizes a path. The result has no trailing slash, and only the escapes that are necessary.
fn normalize(path: &str) -> Cow<'_, str> {
    let path = path
        .strip_suffix('/')
        .filter(|rest| !rest.is_empty())
        .unwrap_or(path);
    if !path.contains('%') {
        return path.into();
    }
    let segments = path
        .split('/')
        .map(|segment| match percent_decode_str(segment).decode_utf8() {
            Ok(text) => text.replace('%', "%25").replace('/', "%2F"),
            Err(_) => segment.to_owned(),
        });
    segments.collect::<Vec<_>>().join("/").into()
}
