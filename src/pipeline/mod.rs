//! The fixed steps of every call, whether it came as plain HTTP, as a tool call or from the command line.

mod answer;
mod arguments;
mod authenticate;
mod business_data;
mod confirm;
mod dry_run;
mod limits;
mod origin;
mod outcome;
mod read;
mod replay;
mod request_record;
mod secrets;
mod write;

pub use confirm::Consent;
pub use request_record::{Ending, Entry};

use std::sync::Arc;

use self::limits::Running;
use crate::call::{Argument, Failure, Reply};
use crate::handlers::Call;
use crate::plan::{Caller, Deadline, Limits, Origin, Param, Route, identity};
use crate::runtime::Snapshot;

/// One request on its way through the steps.
pub struct Context<'a> {
    pub snapshot: &'a Snapshot,
    pub origin: Origin,
    /// The `Authorization` header.
    pub authorization: Option<&'a [u8]>,
    pub idempotency_key: Option<String>,
    pub consent: Consent,
    /// Its account, which also holds the caller once that is known.
    pub entry: Entry<'a>,
}

/// A caller who has been let in to a route.
pub struct Admitted {
    pub caller: Arc<Caller>,
    pub limits: Limits,
    running: Option<Running>,
}

impl<'a> Context<'a> {
    pub fn new(snapshot: &'a Snapshot, origin: Origin, authorization: Option<&'a [u8]>) -> Self {
        Self {
            snapshot,
            origin,
            authorization,
            idempotency_key: None,
            consent: Consent::default(),
            entry: Entry::begin(snapshot),
        }
    }

    /// A further call of the same request, with an account of its own.
    pub fn fork(&self) -> Self {
        let mut fork = Self::new(self.snapshot, self.origin, self.authorization);
        fork.idempotency_key.clone_from(&self.idempotency_key);
        fork.entry.caller.clone_from(&self.entry.caller);
        (fork.entry.route, fork.entry.address) = (self.entry.route, self.entry.address);
        fork
    }
}

/// Runs `route`. Its arguments are read only after the caller has been let in.
pub async fn run<'a>(
    cx: &mut Context<'a>,
    route: &'a Route,
    read_arguments: impl AsyncFnOnce(Limits) -> Result<Vec<Argument>, Failure>,
) -> Result<Reply, Failure> {
    let snapshot = cx.snapshot;
    let Admitted {
        caller,
        limits,
        running,
    } = admit(cx, route).await?;
    let mut sent = read_arguments(limits).await?;
    let answers = cx.consent.take_answers(route, &mut sent);
    let (named, given) = (route, arguments::check(route, &caller, sent)?);
    let (route, mut args) = business_data::resolve(cx, named, &caller, given.clone())?;
    cx.entry.args = Some(args.clone());
    let identity = &identity(caller.name.as_deref(), cx.entry.address);
    let call = |route, args| Call {
        snapshot,
        route,
        caller: &caller,
        sender: identity,
        args,
        limits,
        deadline: Deadline::after(limits.timeout),
    };
    if !named.questions().is_empty() {
        // Nobody is asked about a call that would be refused. An answer may name another object, so it is checked again.
        let unconfirmed = call(named, given);
        business_data::authorize(&unconfirmed)?;
        let answered = Box::pin(confirm::obtain(cx, unconfirmed, answers)).await?;
        if named.params.iter().any(Param::is_asked) {
            args = cx.entry.args.insert(answered).clone();
        }
    }
    let call = call(route, args);
    business_data::authorize(&call)?;
    let _place = limits::acquire_permit(&call).await?;
    // Boxed, so that every read does not carry the room that a write needs.
    let result = match (cx.entry.is_dry_run, route.writes) {
        (true, _) => Box::pin(dry_run::run(cx, &call)).await,
        (false, true) => Box::pin(write::run(cx, &call)).await,
        (false, false) => read::run(cx, &call).await,
    };
    if let Some(running) = running {
        running.end().await;
    }
    result
}

/// The steps that decide whether this caller may call `route` now, and count the call.
pub async fn admit<'a>(cx: &mut Context<'a>, route: &'a Route) -> Result<Admitted, Failure> {
    let caller = check_access(cx, route).await?;
    let limits = cx.snapshot.plan.limits_for(route, &caller);
    let running = limits::charge(cx, route, &caller, limits).await?;
    Ok(Admitted {
        caller,
        limits,
        running,
    })
}

pub async fn check_access<'a>(
    cx: &mut Context<'a>,
    route: &'a Route,
) -> Result<Arc<Caller>, Failure> {
    cx.entry.route = Some(route);
    route.check_gate(cx.snapshot.gate())?;
    origin::check(cx, route)?;
    let caller = authenticate::caller(cx).await?;
    route.requirements.check(&caller.rights).map(|()| caller)
}
