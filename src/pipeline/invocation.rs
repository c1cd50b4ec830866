//! A call that has been prepared and has not run yet.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::limits::ConcurrencyPermit;
use crate::call::Args;
use crate::handlers::Call;
use crate::memory::Account;
use crate::plan::{Caller, Deadline, Limits, Route, RouteId};
use crate::runtime::Snapshot;

/// A call whose caller is allowed to make it, and whose arguments are checked.
///
/// It borrows nothing from its request, so it can outlive the request or move to another task.
pub struct Invocation {
    pub(super) snapshot: Arc<Snapshot>,
    /// The route that runs. For a business function, this is the function's own route.
    pub(super) route_id: RouteId,
    pub(super) caller: Arc<Caller>,
    /// The caller's name, or the address of an anonymous caller.
    pub(super) sender: String,
    pub(super) args: Args,
    pub(super) limits: Limits,
    pub(super) max_result: Option<usize>,
    pub(super) memory: Account,
    /// It is boxed because few routes ask for a confirmation.
    pub(super) confirmation: Option<Box<PendingConfirmation>>,
    /// Whether another person has approved the call.
    pub(super) is_approved: bool,
    pub(super) concurrency_permit: Option<ConcurrencyPermit>,
}

// This does not compile if a field ties an invocation to one request or one thread.
const _: () = {
    const fn assert_owned<T: Send + 'static>() {}
    assert_owned::<Invocation>();
};

impl Invocation {
    pub(super) fn route(&self) -> &Route {
        self.snapshot.plan.route(self.route_id)
    }

    pub(super) fn may_need_approval(&self) -> bool {
        !self.is_approved && self.snapshot.plan.approvals(self.route()).next().is_some()
    }

    /// Returns the borrowed view that handlers work with. Its timeout starts now.
    pub(super) fn as_call(&self) -> Call<'_> {
        Call {
            snapshot: &self.snapshot,
            route: self.route(),
            caller: &self.caller,
            sender: &self.sender,
            request_id: "",
            args: self.args.clone(),
            limits: self.limits,
            max_result: self.max_result,
            memory: &self.memory,
            source_permit: None,
            is_dry_run: false,
            progress: None,
            step: None,
            deadline: Deadline::after(self.limits.timeout),
        }
    }
}

/// The call that a person must confirm, as the caller sent it. For a business function, this is
/// the call of the tool, and not that of the function's own route.
pub struct PendingConfirmation {
    pub route_id: RouteId,
    pub args: Args,
    /// The answers that came among the arguments, when the caller is the person.
    pub answers: Map<String, Value>,
}

impl PendingConfirmation {
    /// Returns `None` if the route has no questions.
    pub fn of(route: &Route, args: &Args, answers: Map<String, Value>) -> Option<Box<Self>> {
        if route.questions().is_empty() {
            return None;
        }
        Some(Box::new(Self {
            route_id: route.id,
            args: args.clone(),
            answers,
        }))
    }
}
