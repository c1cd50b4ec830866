//! The users that the map declares.

use std::sync::Arc;

use super::{Caller, Setting};
use crate::diagnostic::{Report, Spanned};

/// A caller who is declared under `users`, with the credentials for signing in.
pub struct User {
    pub name: Spanned<String>,
    pub caller: Arc<Caller>,
    pub token: Option<Spanned<Setting>>,
    pub password: Option<Spanned<Setting>>,
    /// The values for the sources' `${secret:NAME}`, by name.
    pub secrets: Vec<(String, Spanned<Setting>)>,
}

impl User {
    /// Reports that this user has the same token as `first`. The duplicate can be found in the
    /// map's text, or later when the variables are expanded.
    pub fn report_shared_token(&self, first: &Self, report: &mut Report) {
        let message = format!(
            "`{}` has the same token as `{}`",
            self.name.value, first.name.value
        );
        report
            .error("shared-token", self.name.span, message)
            .related(first.name.span, "the other user")
            .hint("give each user a token of their own");
    }
}
