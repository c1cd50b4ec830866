//! The routes behind the web console.

use super::{Builtin, ConsoleTask, Plan, Route, RouteId};

/// The files that the console's page loads. `console::assets` has their contents.
pub const CONSOLE_ASSETS: &[&str] = &[
    "app.js",
    "api.js",
    "dom.js",
    "words.js",
    "russian.js",
    "form.js",
    "answer.js",
    "chart.js",
    "sign-in.js",
    "pages/overview.js",
    "pages/catalogue.js",
    "pages/trial.js",
    "pages/journal.js",
    "pages/activity.js",
    "pages/edits.js",
    "pages/rights.js",
    "pages/tokens.js",
    "pages/history.js",
    "pages/undo.js",
    "style.css",
];

/// What one of the console's paths leads to.
#[derive(Clone, Copy)]
pub enum ConsoleTarget {
    Page,
    /// One of [`CONSOLE_ASSETS`].
    Asset(&'static str),
    /// A route that has no path of its own, and that a page calls for a signed-in user.
    Task(RouteId),
    /// The form that calls any route by its key.
    TryCall,
}

impl Plan {
    /// Returns `GET /console`, if it is switched on. Its access rule applies to every page.
    pub fn served_console(&self) -> Option<&Route> {
        self.console
            .map(|id| self.route(id))
            .filter(|console| console.is_served)
    }

    /// Whether any user could sign in to the console.
    pub fn has_console_users(&self) -> bool {
        self.served_console().is_some_and(|console| {
            self.jwt.is_some()
                || self
                    .users
                    .iter()
                    .any(|user| console.allows(&user.caller.rights))
        })
    }

    /// Returns the first route that has this task as its handler.
    pub fn console_route(&self, task: ConsoleTask) -> Option<&Route> {
        self.routes
            .iter()
            .find(|route| route.is(Builtin::ConsoleTask(task)))
    }
}

impl Route {
    /// Whether the console lists the route, and can call it.
    pub fn is_in_console(&self) -> bool {
        self.is_served && !self.is_at_endpoint() && !self.is(Builtin::Console)
    }
}
