//! Someone who can sign in.

use std::sync::Arc;

use super::{Caller, Setting};
use crate::diagnostic::{Report, Spanned};

pub struct User {
    pub name: Spanned<String>,
    pub caller: Arc<Caller>,
    pub token: Option<Spanned<Setting>>,
    pub password: Option<Spanned<Setting>>,
}

impl User {
    /// The map's text can show this, and so can the variables once they are expanded.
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
