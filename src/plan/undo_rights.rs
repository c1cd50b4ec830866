//! Which writes a caller may undo, as far as the map alone decides. The operator has the sources
//! themselves, and so may undo any write.

use super::{Caller, Object, Plan, Route};

impl Plan {
    /// Whether the caller may undo what `author` has written to this object. Its scope is not checked.
    pub fn may_undo_object(&self, object: &Object, caller: &Caller, author: &str) -> bool {
        let tools = object.writing_tools().into_iter();
        let mut routes = tools.filter_map(|tool| self.data_route(tool));
        caller.is_operator
            || object.writing.are_met(&caller.rights)
                && routes.all(|route| needs_no_other_approver(route, caller, author))
    }
}

/// An undo waits for nobody. So where a call may need approval, only a caller who could approve the
/// author's call may undo it.
fn needs_no_other_approver(route: &Route, caller: &Caller, author: &str) -> bool {
    route.approval.as_ref().is_none_or(|approval| {
        caller.rights.is_in_any(&approval.by) && caller.name.as_deref() != Some(author)
    })
}
