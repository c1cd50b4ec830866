//! Sends `approvals.notify` for a new request.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::Semaphore;

use super::RequestView;
use crate::call::{Failure, Variables};
use crate::handlers::{self, Call};
use crate::memory::Account;
use crate::pipeline::secrets::Secrets;
use crate::pipeline::{Invocation, arguments};
use crate::sources::BACKGROUND;
use crate::store::Request;
use crate::trace::{self, Span};

/// A service that hangs holds no more threads than this.
static THREADS: Semaphore = Semaphore::const_new(8);
/// The asker waits this long for the notification, which then goes on by itself.
const ASKER_PATIENCE: Duration = Duration::from_secs(1);

/// A failure is only logged, because the request is stored and the inbox shows it.
pub async fn notify(call: &Call<'_>, request: &Request) {
    let snapshot = call.snapshot.clone();
    let Some(route) = snapshot.plan.notification() else {
        return;
    };
    // Whoever reads the message may have no rights, so it has no hidden field.
    let reader = Call {
        caller: &snapshot.plan.anonymous,
        args: call.args.clone(),
        ..*call
    };
    let view = serde_json::to_value(RequestView::of(request, &reader)).unwrap_or_default();
    let pinned = arguments::check(&route.params, call.caller, &snapshot.pins, Vec::new());
    let invocation = pinned.map(|args| Invocation {
        snapshot: snapshot.clone(),
        route_id: route.id,
        caller: call.caller.clone().into(),
        sender: call.sender.into(),
        args,
        limits: snapshot.plan.limits.overridden_by(route.limits),
        max_result: None,
        memory: Account::UNCOUNTED.clone(),
        confirmation: None,
        is_approved: false,
        concurrency_permit: None,
    });
    let id = request.id.clone();
    let parent = Span::parent();
    let sending = call.snapshot.state.detach(async move {
        let _permit = THREADS.acquire().await;
        // The future of a handler is not `Send`.
        let send = || BACKGROUND.block_on(trace::within(parent, send(&invocation?, view)));
        let sent = tokio::task::spawn_blocking(send).await;
        if let Err(failure) = sent.map_err(Failure::internal).flatten() {
            let cause = failure.for_operator();
            let notice = format!("`approvals.notify` failed for the request {id}: {cause}");
            snapshot.state.log.notice(&notice);
        }
    });
    let _ = tokio::time::timeout(ASKER_PATIENCE, sending).await;
}

async fn send(invocation: &Invocation, request: Value) -> Result<(), Failure> {
    let call = invocation.as_call();
    let Some(steps) = call.route.handler.steps() else {
        return Ok(());
    };
    let variables = Variables {
        request: Some(request),
        ..Variables::default()
    };
    let sent = handlers::steps::run(steps, &call, variables).await;
    sent.map(drop)
        .map_err(|failure| Secrets::of(&call).redact_in(failure))
}
