//! What the commands that run the pipeline with no server share.

use std::path::Path;
use std::sync::Arc;

use super::state::StateFolder;
use super::{Exit, or_print_errors};
use crate::observe::Log;
use crate::pipeline::Context;
use crate::plan::{Caller, Origin};
use crate::runtime::Snapshot;
use crate::server;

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
    // Its own, because dropping it waits for a stopped SQLite write to roll back.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let runtime = runtime.map_err(|error| Exit::Failure(error.to_string()))?;
    let result = runtime.block_on(async {
        let mut cx = Context::new(snapshot, Origin::Absent, None);
        cx.record.caller = Some(caller);
        call(&mut cx).await
    });
    snapshot.state.close();
    Ok(result)
}
