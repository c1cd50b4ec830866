//! The fixed steps of every call, whichever transport it came through.

pub mod approval;
mod arguments;
mod authenticate;
mod confirm;
mod data_tools;
mod dry_run;
mod handler;
mod handover;
mod idempotency;
mod inbox;
mod invocation;
mod limits;
mod memory;
mod origin;
mod read;
mod request_record;
mod wait_record;
mod write;

pub use arguments::check as check_arguments;
pub use authenticate::{basic_credentials, check_password};
pub use confirm::Consent;
pub use invocation::Invocation;
pub use request_record::{ABANDONED, RecordedOutcome, RequestRecord};
pub use wait_record::WaitRecord;

use std::sync::Arc;
use std::time::Duration;

use self::invocation::PendingConfirmation;
use self::limits::ConcurrencyPermit;
use crate::call::{Argument, CallResult, Failure, Pending, ProgressSender, Reply};
use crate::handlers::{Call, outcome, secrets};
use crate::memory::Account;
use crate::plan::{Builtin, Caller, Limits, Origin, Route, caller_key};
use crate::runtime::Snapshot;

/// What the steps of the pipeline share for one request.
pub struct Context<'a> {
    pub snapshot: &'a Arc<Snapshot>,
    pub origin: Origin,
    /// The `Authorization` header.
    pub authorization: Option<&'a [u8]>,
    pub idempotency_key: Option<String>,
    pub consent: Consent,
    /// Whether the call goes on after a question, within the request that began it. Rate limits
    /// have then counted it already.
    pub is_resumed: bool,
    /// The pipeline sets this, to the route's timeout, if too many calls were running to admit this
    /// one. Nothing has run then.
    pub refused_turn: Option<Duration>,
    /// The pipeline sets this in a dry run of a call that would have to wait for approval.
    pub would_need_approval: bool,
    /// The most text in the result. It is set for the call of a tool.
    pub max_result: Option<usize>,
    /// The transport sets this if the caller has asked for progress.
    pub progress: Option<ProgressSender>,
    /// The request's share of the memory. It is opened once the caller is known.
    pub memory: Account,
    /// It also contains the caller, once the caller is authenticated.
    pub record: RequestRecord<'a>,
}

/// A caller who may call a route now, with the limits that apply to the call.
pub struct Admission {
    pub caller: Arc<Caller>,
    pub limits: Limits,
    concurrency_permit: Option<ConcurrencyPermit>,
}

impl<'a> Context<'a> {
    pub fn new(
        snapshot: &'a Arc<Snapshot>,
        origin: Origin,
        authorization: Option<&'a [u8]>,
    ) -> Self {
        Self {
            snapshot,
            origin,
            authorization,
            idempotency_key: None,
            consent: Consent::default(),
            is_resumed: false,
            refused_turn: None,
            would_need_approval: false,
            max_result: None,
            progress: None,
            memory: Account::UNCOUNTED.clone(),
            record: RequestRecord::begin(snapshot),
        }
    }

    /// Returns the context for another call in the same request. That call has its own record.
    pub fn fork(&self) -> Self {
        let mut fork = Self::new(self.snapshot, self.origin, self.authorization);
        fork.idempotency_key.clone_from(&self.idempotency_key);
        fork.memory = self.memory.clone();
        fork.record.caller.clone_from(&self.record.caller);
        fork.record.route = self.record.route;
        fork.record.address = self.record.address;
        fork
    }
}

/// Runs a call of `route` from start to end.
pub async fn run<'a>(
    cx: &mut Context<'a>,
    route: &'a Route,
    read_arguments: impl AsyncFnOnce(Limits) -> Result<Vec<Argument>, Failure>,
) -> Result<CallResult, Failure> {
    let invocation = prepare(cx, route, read_arguments).await?;
    execute(cx, invocation).await
}

/// Checks the caller and the arguments, and runs nothing. The arguments are read only after the
/// caller has been admitted.
pub async fn prepare<'a>(
    cx: &mut Context<'a>,
    route: &'a Route,
    read_arguments: impl AsyncFnOnce(Limits) -> Result<Vec<Argument>, Failure>,
) -> Result<Invocation, Failure> {
    let admission = admit(cx, route).await?;
    let sent = read_arguments(admission.limits).await?;
    prepare_admitted(cx, route, admission, sent)
}

/// The part of [`prepare`] that comes after the arguments have been read.
pub fn prepare_admitted<'a>(
    cx: &mut Context<'a>,
    route: &'a Route,
    admission: Admission,
    sent: Vec<Argument>,
) -> Result<Invocation, Failure> {
    let mut invocation = new_invocation(cx, route, admission, sent)?;
    data_tools::resolve(cx, &mut invocation)?;
    cx.record.args = Some(invocation.args.clone());
    // This comes before any question, so that nobody is asked about a call that would be refused.
    data_tools::authorize(&invocation)?;
    Ok(invocation)
}

/// Runs a prepared call, unless a person must first answer a question or approve it. `cx` must
/// have the snapshot that the call was prepared with.
pub async fn execute(
    cx: &mut Context<'_>,
    mut invocation: Invocation,
) -> Result<CallResult, Failure> {
    if let Some(form) = confirm::next_question(cx, &mut invocation).await? {
        return Ok(CallResult::NeedsInput(form));
    }
    let concurrency_permit = invocation.concurrency_permit.take();
    if invocation.may_need_approval()
        && let Some(held) = Box::pin(approval::hold(cx, &invocation)).await?
    {
        limits::release(concurrency_permit).await;
        return Ok(held);
    }
    let call = invocation.as_call();
    let request_id = cx.record.id.clone();
    let progress = cx.progress.clone();
    let (source_permit, _other_permits) = limits::acquire_permits(&call).await?;
    let call = Call {
        request_id: &request_id,
        source_permit: source_permit.as_ref(),
        progress: progress.as_ref(),
        ..call
    };
    let result = match memory::begin_answer(&call) {
        Ok(()) => memory::end_answer(&call, dispatch(cx, &call).await),
        Err(refusal) => Err(refusal),
    };
    limits::release(concurrency_permit).await;
    let mut reply = result?;
    // The first call with this idempotency key needed approval, although this one does not.
    if let Some(pending) = Pending::from_stored(&reply) {
        cx.record.end_with_request(&pending.request);
        return Ok(CallResult::Pending(pending));
    }
    if call.route.writes && call.max_result.is_some() {
        reply = Box::pin(handler::cut_after_write(&call, reply)).await;
    }
    Ok(CallResult::Done(reply))
}

fn new_invocation(
    cx: &Context,
    route: &Route,
    admission: Admission,
    mut sent: Vec<Argument>,
) -> Result<Invocation, Failure> {
    memory::take_for_texts(&cx.memory, &route.params, &sent)?;
    let answers = cx.consent.take_answers(route, &mut sent);
    let args = check_arguments(&route.params, &admission.caller, &cx.snapshot.pins, sent)?;
    Ok(Invocation {
        snapshot: cx.snapshot.clone(),
        route_id: route.id,
        sender: caller_key(admission.caller.name.as_deref(), cx.record.address),
        caller: admission.caller,
        confirmation: PendingConfirmation::of(route, &args, answers),
        is_approved: false,
        args,
        limits: admission.limits,
        max_result: cx.max_result,
        memory: cx.memory.clone(),
        concurrency_permit: admission.concurrency_permit,
    })
}

/// The rarer paths are boxed, so that the future of a read stays small.
async fn dispatch(cx: &mut Context<'_>, call: &Call<'_>) -> Result<Reply, Failure> {
    if cx.record.is_dry_run {
        Box::pin(dry_run::run(cx, call)).await
    } else if call.route.writes {
        Box::pin(write::run(cx, call)).await
    } else if let Some(task) = call.route.inbox_task() {
        Box::pin(inbox::serve(task, call)).await
    } else {
        read::run(cx, call).await
    }
}

/// Decides whether the caller may call `route` now, and charges the call to its limits.
pub async fn admit<'a>(cx: &mut Context<'a>, route: &'a Route) -> Result<Admission, Failure> {
    let caller = check_access(cx, route).await?;
    let admission = charge(cx, route, caller).await;
    if let (Err(Failure::TooManyRunning), Some(caller)) = (&admission, &cx.record.caller) {
        cx.refused_turn = Some(cx.snapshot.plan.limits_for(route, caller).timeout);
    }
    admission
}

/// Charges the call of a caller who has access to `route` to its limits.
pub async fn charge(
    cx: &Context<'_>,
    route: &Route,
    caller: Arc<Caller>,
) -> Result<Admission, Failure> {
    let limits = cx.snapshot.plan.limits_for(route, &caller);
    let concurrency_permit = limits::charge(cx, route, &caller, limits).await?;
    Ok(Admission {
        caller,
        limits,
        concurrency_permit,
    })
}

/// Authenticates the caller and checks the access to `route`. It charges nothing to any limit.
pub async fn check_access<'a>(
    cx: &mut Context<'a>,
    route: &'a Route,
) -> Result<Arc<Caller>, Failure> {
    cx.record.route = Some(route);
    route.check_gate(cx.snapshot.gate())?;
    origin::check(cx, route)?;
    let caller = if route.is(Builtin::Ready) && route.is_public() {
        Box::pin(authenticate::caller_of_probe(cx, route)).await
    } else {
        authenticate::caller(cx, route).await?
    };
    route.requirements.check(&caller.rights)?;
    memory::open_account(cx, &caller);
    Ok(caller)
}
