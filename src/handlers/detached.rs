//! Runs a write of several requests apart from its request.

use tokio::sync::Semaphore;

use super::Call;
use crate::call::Failure;
use crate::sources::BACKGROUND;
use crate::trace::{self, Span};

/// Each write has a thread, because the futures of undo are not `Send`. The limit counts the writes
/// whose callers have left too, and leaves threads for the state database that they all need.
static THREADS: Semaphore = Semaphore::const_new(128);

/// Runs a write even if its caller leaves. Half of one could leave a posted document with the
/// movements of its old content, or a payment with no order.
pub async fn run_to_its_end<T: Send + 'static>(
    call: &Call<'_>,
    work: impl AsyncFnOnce(&Call<'_>) -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let waiting = async { THREADS.acquire().await.map_err(Failure::internal) };
    let permit = call.deadline.bound(waiting).await?;
    let (snapshot, route) = (call.snapshot.clone(), call.route.id);
    let (caller, sender, args) = (
        call.caller.clone(),
        call.sender.to_owned(),
        call.args.clone(),
    );
    let request_id = call.request_id.to_owned();
    let progress = call.progress.cloned();
    let memory = call.memory.clone();
    let Call {
        limits,
        deadline,
        max_result,
        ..
    } = *call;
    let parent = Span::parent();
    let run = move || {
        let _permit = permit;
        let call = Call {
            snapshot: &snapshot,
            route: snapshot.plan.route(route),
            caller: &caller,
            sender: &sender,
            request_id: &request_id,
            args,
            limits,
            deadline,
            memory: &memory,
            max_result,
            source_permit: None,
            is_dry_run: false,
            progress: progress.as_ref(),
            step: None,
        };
        BACKGROUND.block_on(trace::within(parent, work(&call)))
    };
    let task = call
        .snapshot
        .state
        .detach(async { tokio::task::spawn_blocking(run).await });
    let ended = task.await.and_then(|ended| ended);
    ended.map_err(|error| Failure::internal(error).after_write(false))?
}
