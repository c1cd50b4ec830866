//! The journal and the versions give one name to whoever runs a command, and a user should not share it.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{LOCAL, Plan};

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    if let Some(user) = plan.user(LOCAL) {
        let message = format!("`{LOCAL}` is the name of the operator at the command line");
        report
            .warning("operator-name", user.name.span, message)
            .hint("rename the user: the name gives no right, and the journal and `undo --user` take the two for one");
    }
}
