//! Shows an admin the status of the sources, the latest edits of the map, and every caller's
//! rights.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::call::Failure;
use crate::handlers::{Call, health};
use crate::observe::Health;
use crate::plan::{Deadline, SourceId};
use crate::review::{self, Policy, RightsReport};
use crate::runtime::{Snapshot, gate_now};
use crate::store::{OK, iso_time};

const DATABASE_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_RIGHTS_ENTRIES: usize = 100;

/// Returns whether each source is up. The `outcome` is that of a database's test query, and of the
/// last call to any other source.
pub async fn sources(call: &Call<'_>) -> Value {
    let snapshot = call.snapshot;
    let entry = |(source, health): (SourceId, Health)| {
        let name = snapshot.plan.source_name(source);
        let traffic = snapshot.state.traffic(name);
        let (kind, outcome) = match source {
            SourceId::Database(_) => ("database", health.err().or(Some(OK))),
            SourceId::Service(_) => ("service", traffic.last_outcome()),
            SourceId::Server(_) => ("server", traffic.last_outcome()),
        };
        json!({
            "name": name,
            "kind": kind,
            "up": health.is_ok(),
            "outcome": outcome,
            "running": traffic.queue.len(),
        })
    };
    let sources = health::of_sources(snapshot).await;
    json!({ "sources": sources.into_iter().map(entry).collect::<Value>() })
}

/// Returns the diagnostics of the latest refused edit, and the changes of the latest reload.
pub async fn edits(call: &Call<'_>) -> Result<Value, Failure> {
    let latest = call.snapshot.state.reloads.latest();
    run_blocking(move || {
        let refusal = latest
            .refusal
            .map(|(time, text)| json!({ "time": iso_time(time), "diagnostics": &*text }));
        let reload = latest.reload.map(|(time, before, after)| {
            let [before, after] = [&before, &after].map(|plan| Policy::new(plan, gate_now(plan)));
            json!({ "time": iso_time(time), "diff": review::diff(&before, &after).to_json() })
        });
        json!({ "refusal": refusal, "reload": reload })
    })
    .await
}

pub async fn rights(call: &Call<'_>) -> Result<Value, Failure> {
    let plan = call.snapshot.plan.clone();
    let gate = call.snapshot.gate();
    let search = call.text("search").unwrap_or_default().to_owned();
    let unwritable = unwritable_objects(call.snapshot).await.unwrap_or_default();
    run_blocking(move || {
        let mut policy = Policy::new(&plan, gate);
        policy.unwritable_objects = unwritable;
        let (report, total) = RightsReport::matching(&policy, &search, MAX_RIGHTS_ENTRIES);
        json!({ "rights": report.rights, "total": total })
    })
    .await
}

/// Returns the indices of the objects that the database cannot write. Returns `None` if the
/// database is unavailable, and the page then shows what follows from the map alone.
async fn unwritable_objects(snapshot: &Arc<Snapshot>) -> Option<Vec<usize>> {
    let deadline = Deadline::after(DATABASE_TIMEOUT);
    let model = snapshot.data_model(&snapshot.plan.anonymous, deadline);
    let model = model.await.ok()?;
    Some(model.unwritable_objects())
}

/// Runs the work on another thread. On a large map it takes long enough to delay a worker's other
/// callers.
pub async fn run_blocking(work: impl FnOnce() -> Value + Send + 'static) -> Result<Value, Failure> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(Failure::internal)
}
