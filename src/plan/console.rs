//! The routes behind the web console.

use super::{
    Builtin, Caller, ConsoleTask, InboxTask, Plan, Profile, RequestTask, Requirement, Rights,
    Route, RouteId,
};

/// The console's `client_id` when a person signs in to it through the provider.
pub const CONSOLE_CLIENT_ID: &str = "console";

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
    "provider.js",
    "exact.js",
    "changes.js",
    "undoing.js",
    "waiting.js",
    "pages/overview.js",
    "pages/catalogue.js",
    "pages/trial.js",
    "pages/journal.js",
    "pages/activity.js",
    "pages/edits.js",
    "pages/drift.js",
    "pages/rights.js",
    "pages/tokens.js",
    "pages/clients.js",
    "pages/history.js",
    "pages/undo.js",
    "pages/inbox.js",
    "pages/request.js",
    "pages/preview.js",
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
    /// The route that approves a request, or the one that rejects it.
    Decision(RouteId),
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
            self.has_outsiders()
                || self
                    .users
                    .iter()
                    .map(|user| &user.caller.rights)
                    .any(|rights| console.allows(rights) || self.admits_as_approver(rights))
        })
    }

    /// Whether requests for approval can wait for a caller with these rights.
    pub fn has_inbox(&self, rights: &Rights) -> bool {
        let list = self.request_route(RequestTask::List);
        let mut approvals = self
            .routes
            .iter()
            .filter_map(|route| route.approval.as_ref());
        list.is_some_and(|list| list.allows(rights))
            && approvals.any(|approval| rights.is_in_any(&approval.by))
    }

    /// Whether the caller may use the inbox without a profile. The inbox gives an approver nothing
    /// to decide that `/requests` does not.
    pub fn admits_as_approver(&self, rights: &Rights) -> bool {
        self.console_has_default_access() && self.has_inbox(rights)
    }

    /// Whether the caller may see and revoke its own grants without a profile. Whoever can allow a
    /// client must be able to take that back.
    pub fn admits_as_grant_owner(&self, caller: &Caller) -> bool {
        self.may_connect_clients(&caller.rights)
            && self.console_has_default_access()
            && !caller.is_client()
    }

    /// Whether the console has any page for the caller.
    pub fn admits_to_console(&self, caller: &Caller) -> bool {
        self.served_console()
            .is_some_and(|console| console.allows(&caller.rights))
            || self.admits_as_approver(&caller.rights)
            || self.admits_as_grant_owner(caller)
    }

    /// A map that restricts the console also restricts the pages that need no profile.
    fn console_has_default_access(&self) -> bool {
        self.served_console().is_some_and(|console| {
            let mut requirements = console.requirements.iter();
            requirements.all(|requirement| *requirement == Requirement::Profile(Profile::User))
        })
    }

    /// Whether this target belongs to a page that the caller may use without a profile, or to the
    /// frame around such a page.
    pub fn admits_without_profile(&self, target: ConsoleTarget, caller: &Caller) -> bool {
        let is_approver = self.admits_as_approver(&caller.rights);
        match target {
            ConsoleTarget::Task(id) => match self.route(id).console_task() {
                Some(ConsoleTask::Overview) => is_approver || self.admits_as_grant_owner(caller),
                Some(ConsoleTask::Inbox(_)) => is_approver,
                Some(ConsoleTask::Grants | ConsoleTask::RevokeGrant) => {
                    self.admits_as_grant_owner(caller)
                }
                _ => false,
            },
            ConsoleTarget::Decision(_) => is_approver,
            ConsoleTarget::Page | ConsoleTarget::Asset(_) | ConsoleTarget::TryCall => false,
        }
    }

    /// Returns the first route that has this task as its handler.
    pub fn console_route(&self, task: ConsoleTask) -> Option<&Route> {
        self.routes
            .iter()
            .find(|route| route.is(Builtin::ConsoleTask(task)))
    }
}

impl Route {
    pub fn inbox_task(&self) -> Option<InboxTask> {
        match self.console_task()? {
            ConsoleTask::Inbox(task) => Some(task),
            _ => None,
        }
    }

    /// Whether the console lists the route, and can call it.
    pub fn is_in_console(&self) -> bool {
        self.is_served && !self.is_at_endpoint() && !self.is(Builtin::Console)
    }
}
