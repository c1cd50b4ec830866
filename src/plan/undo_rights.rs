//! Which writes a caller may undo, as far as the map alone decides. The operator has the sources
//! themselves, and so may undo any write.

use super::{Builtin, Caller, GateState, Object, Permission, Plan, Route};

impl Plan {
    /// Returns the map's own route with this key. One of them may have the key of `undo`.
    pub fn own_route(&self, key: &str) -> Option<&Route> {
        let mut routes = self.routes.iter();
        routes.find(|route| route.key == key && !route.is(Builtin::Undo))
    }

    /// Whether the caller may undo a call that `author` has made of this route. The values that the
    /// route takes from its caller are not checked.
    pub fn may_undo_route(
        &self,
        route: &Route,
        gate: GateState,
        caller: &Caller,
        author: &str,
    ) -> bool {
        let mut exports = self.data.iter().flat_map(|data| &data.exports);
        let calling = match exports.find(|export| export.route == route.id) {
            Some(export) => Permission::Export(route, export),
            None => Permission::Route(route),
        };
        caller.is_operator
            || self.authorize(calling, gate, &caller.rights).is_ok()
                && self.needs_no_other_approver(route, caller, author)
    }

    /// Whether the caller may undo what `author` has written to this object. Its scope is not checked.
    pub fn may_undo_object(&self, object: &Object, caller: &Caller, author: &str) -> bool {
        let tools = object.writing_tools().into_iter();
        let mut routes = tools.filter_map(|tool| self.data_route(tool));
        caller.is_operator
            || object.writing.are_met(&caller.rights)
                && routes.all(|route| self.needs_no_other_approver(route, caller, author))
    }

    /// An undo waits for nobody. So where a call may need approval, only a caller who could approve
    /// the author's call may undo it.
    fn needs_no_other_approver(&self, route: &Route, caller: &Caller, author: &str) -> bool {
        self.approvals(route).all(|(_, approval)| {
            caller.rights.is_in_any(&approval.by) && caller.name.as_deref() != Some(author)
        })
    }
}
