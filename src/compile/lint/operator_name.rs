//! Warns of a user who has the operator's name. The journal and the versions could not distinguish
//! the two.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{OPERATOR_NAME, Plan};

pub fn check(_: &RouteMap, plan: &Plan, report: &mut Report) {
    if let Some(user) = plan.user(OPERATOR_NAME) {
        let message = format!("`{OPERATOR_NAME}` is the name of the operator at the command line");
        let hint = "rename the user: the name gives no right, \
                    and the journal and `undo --user` take the two for one";
        report
            .warning("operator-name", user.name.span, message)
            .hint(hint);
    }
}
