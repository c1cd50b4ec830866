//! The routes behind the web console.

use super::{Builtin, Plan, Route};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConsoleTask {
    Overview,
    Catalogue,
    Journal,
    JournalCsv,
    Activity,
    Sources,
    Edits,
    Rights,
    Tokens,
    CreateToken,
    RevokeToken,
}

impl ConsoleTask {
    pub const NAMED: [(&'static str, Self); 11] = [
        ("console_overview", Self::Overview),
        ("console_catalogue", Self::Catalogue),
        ("console_journal", Self::Journal),
        ("console_journal_csv", Self::JournalCsv),
        ("console_activity", Self::Activity),
        ("console_sources", Self::Sources),
        ("console_edits", Self::Edits),
        ("console_rights", Self::Rights),
        ("console_tokens", Self::Tokens),
        ("console_create_token", Self::CreateToken),
        ("console_revoke_token", Self::RevokeToken),
    ];
}

impl Plan {
    /// `GET /console`, if it is switched on. Its access is that of every page.
    pub fn served_console(&self) -> Option<&Route> {
        self.console
            .map(|id| self.route(id))
            .filter(|console| console.is_served)
    }

    /// Whether anybody could be signed in to it.
    pub fn has_console_users(&self) -> bool {
        self.served_console().is_some_and(|console| {
            self.jwt.is_some()
                || self
                    .users
                    .iter()
                    .any(|user| console.allows(&user.caller.rights))
        })
    }

    /// The route that a page asks for by this name.
    pub fn console_route(&self, name: &str) -> Option<&Route> {
        match name {
            "undo" => Some(self.route(self.data.as_ref()?.undo)),
            _ => self.routes.iter().find(|route| {
                route.console_task().is_some() && route.key.rsplit('/').next() == Some(name)
            }),
        }
    }
}

impl Route {
    /// Whether the console lists it, and can call it.
    pub fn is_in_console(&self) -> bool {
        self.is_served && !self.is_at_endpoint() && !self.is(Builtin::Console)
    }
}
