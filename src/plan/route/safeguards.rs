//! Finds what stands between a writing route and a mistake: a confirmation, an approval or an undo.

use crate::plan::{Plan, Route, Step, UndoMethod};

/// One way to stop a wrong write, or to take it back.
#[derive(Clone, Copy, PartialEq)]
pub enum Safeguard {
    Confirmation,
    Approval,
    Undo,
}

impl Safeguard {
    pub fn name(self) -> &'static str {
        match self {
            Self::Confirmation => "confirmation",
            Self::Approval => "approval",
            Self::Undo => "undo",
        }
    }
}

impl Plan {
    /// Returns the safeguards of the route, or `None` if it changes no source by itself.
    pub fn safeguards(&self, route: &Route) -> Option<Vec<Safeguard>> {
        let undo = route.undo_method(self);
        if !route.writes || undo == UndoMethod::NotNeeded || route.calls_another_route() {
            return None;
        }
        let tool = self.entry_route(route);
        let can_be_undone = match undo {
            UndoMethod::Versions | UndoMethod::Handler => true,
            UndoMethod::Tables => records_all_writes(route),
            UndoMethod::Manual | UndoMethod::NotNeeded => false,
        };
        let present = [
            (Safeguard::Confirmation, !tool.questions().is_empty()),
            (Safeguard::Approval, self.approvals(route).next().is_some()),
            (Safeguard::Undo, can_be_undone),
        ];
        let present = present.into_iter().filter(|(_, is_present)| *is_present);
        Some(present.map(|(safeguard, _)| safeguard).collect())
    }
}

/// Whether `undo.tables` has each table that a statement names as its target, and no step sends a
/// write. Restoring rows does not take back a request.
fn records_all_writes(route: &Route) -> bool {
    route.unrecorded_writes().next().is_none() && !route.steps().any(Step::sends_write)
}
