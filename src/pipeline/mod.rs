//! The fixed steps of every call, whether it came as plain HTTP, as a tool call or from the command line.

mod answer;
mod arguments;
mod authenticate;
mod gate;
mod origin;

pub use gate::check as check_gate;

use std::sync::Arc;

use crate::call::{Argument, Failure, Reply};
use crate::handlers::{self, Call, Effect, Handled};
use crate::plan::{Caller, Deadline, Limits, Origin, Route};
use crate::runtime::{Entry, Snapshot};

/// One request on its way through the steps.
pub struct Context<'a> {
    pub snapshot: &'a Snapshot,
    pub origin: Origin,
    /// The `Authorization` header.
    pub authorization: Option<&'a [u8]>,
    /// Its log line, which also holds the caller once that is known.
    pub entry: Entry<'a>,
}

impl<'a> Context<'a> {
    pub fn new(snapshot: &'a Snapshot, origin: Origin, authorization: Option<&'a [u8]>) -> Self {
        Self { snapshot, origin, authorization, entry: Entry::begin(&snapshot.state.log) }
    }

    /// A further call of the same request, with a log line of its own.
    pub fn fork(&self) -> Self {
        let mut fork = Self::new(self.snapshot, self.origin, self.authorization);
        fork.entry.caller.clone_from(&self.entry.caller);
        fork.entry.route.clone_from(&self.entry.route);
        fork
    }
}

/// Runs `route`. Its arguments are read only after the caller has been let in.
pub async fn run<'a>(
    cx: &mut Context<'a>,
    route: &'a Route,
    read_arguments: impl AsyncFnOnce(Limits) -> Result<Vec<Argument>, Failure>,
) -> Result<Reply, Failure> {
    let (caller, limits) = admit(cx, route).await?;
    let args = arguments::check(route, &caller, read_arguments(limits).await?)?;
    let deadline = Deadline::after(limits.timeout);
    let call = Call { snapshot: cx.snapshot, route, caller: &caller, args, limits, deadline };
    perform(&call).await.map_err(|failure| arguments::conceal_secrets(&call, failure))
}

/// The steps that decide whether this caller may call `route` at all.
pub async fn admit<'a>(cx: &mut Context<'a>, route: &'a Route) -> Result<(Arc<Caller>, Limits), Failure> {
    let plan = &cx.snapshot.plan;
    cx.entry.route = route.key.as_str().into();
    gate::check(cx.snapshot, route)?;
    origin::check(cx, route)?;
    let caller = authenticate::caller(cx).await?;
    plan.authorize(route, &caller.rights)?;
    let limits = plan.limits_for(route, &caller);
    Ok((caller, limits))
}

/// A database's write is committed last, so a caller who is told of a failure can trust that nothing changed.
async fn perform(call: &Call<'_>) -> Result<Reply, Failure> {
    let Handled { reply, effect } = handlers::handle(call).await?;
    let reply = handlers::respond(call, reply).and_then(|reply| answer::check(call, &reply).map(|()| reply));
    match (reply, effect) {
        (Ok(reply), Effect::Uncommitted(transaction)) => transaction.commit().await.map(|()| reply),
        (Err(failure), Effect::Made) => Err(failure.after_write(true)),
        (reply, _) => reply,
    }
}
