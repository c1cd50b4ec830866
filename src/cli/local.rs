//! Helpers for the commands that run the pipeline without a server.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::state::StateFolder;
use super::{Exit, or_print_errors, print_to_stderr};
use crate::observe::Log;
use crate::pipeline::Context;
use crate::plan::{Caller, Origin};
use crate::runtime::Snapshot;
use crate::server;
use crate::sources::BACKGROUND;

const INTERRUPTED: &str = "interrupted; a write may have been made";

/// Loads the map and binds it to its real sources.
pub fn load(map: &Path, state: &StateFolder) -> Result<Arc<Snapshot>, Exit> {
    let log = Log::start(false);
    let loaded = server::load_first(map, state.location(map), log.clone(), false);
    log.flush();
    or_print_errors(loaded.snapshot, &loaded.report).map(Arc::new)
}

/// Makes one call, and then closes the snapshot's databases.
pub fn call<'a, T>(
    snapshot: &'a Arc<Snapshot>,
    caller: Arc<Caller>,
    call: impl AsyncFnOnce(&mut Context<'a>) -> T,
) -> Result<T, Exit> {
    run(snapshot, caller, false, call)
}

/// Like [`call`], but the first signal only sets `State::is_interrupted`, so that the call can stop
/// where that is safe.
pub fn interruptible_call<'a, T>(
    snapshot: &'a Arc<Snapshot>,
    caller: Arc<Caller>,
    call: impl AsyncFnOnce(&mut Context<'a>) -> T,
) -> Result<T, Exit> {
    run(snapshot, caller, true, call)
}

fn run<'a, T>(
    snapshot: &'a Arc<Snapshot>,
    caller: Arc<Caller>,
    stops_itself: bool,
    call: impl AsyncFnOnce(&mut Context<'a>) -> T,
) -> Result<T, Exit> {
    // The call gets its own runtime, because dropping that waits for a cancelled SQLite write to
    // roll back.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let runtime = runtime.map_err(|error| Exit::Failure(error.to_string()))?;
    let result = runtime.block_on(async {
        let mut cx = Context::new(snapshot, Origin::Absent, None);
        cx.record.caller = Some(caller);
        // Dying in the middle of a renewal would lose the refresh token for every replica.
        let mut services = snapshot.plan.services.iter();
        let may_renew = services.any(|service| service.oauth.is_some());
        if !may_renew && !stops_itself {
            return Ok(call(&mut cx).await);
        }
        let stop = server::stop_requested().map_err(|error| Exit::Failure(error.to_string()))?;
        let stop = async {
            stop.await;
            if stops_itself && let Ok(second_signal) = server::stop_requested() {
                snapshot.state.is_interrupted.store(true, Relaxed);
                print_to_stderr("note: stopping as soon as that is safe\n");
                second_signal.await;
                if !may_renew {
                    print_to_stderr(&format!("error: {INTERRUPTED}\n"));
                    std::process::exit(1);
                }
            }
        };
        tokio::select! {
            result = call(&mut cx) => Ok(result),
            () = stop => Err(Exit::Failure(INTERRUPTED.into())),
        }
    });
    // A fetch that outlasts every call would otherwise never end.
    BACKGROUND.block_on(snapshot.state.metadata.finish());
    snapshot.state.close();
    result
}
