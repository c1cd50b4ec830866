//! Shows an admin the status of the sources, the latest edits of the map, and every caller's
//! rights.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::call::Failure;
use crate::handlers::Call;
use crate::plan::Deadline;
use crate::review::{self, Policy, RightsReport};
use crate::runtime::{Snapshot, gate_now};
use crate::sources::sql::InternalQuery;
use crate::store::{OK, iso_time};

const DATABASE_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_RIGHTS_ENTRIES: usize = 100;

/// Returns the status of each source. A database gets a test query. Any other source is judged by
/// its last call, because any request to it may cost money or change something.
pub async fn sources(call: &Call<'_>) -> Value {
    let snapshot = call.snapshot;
    let entry = |name: &str, kind: &str, outcome: Option<&str>| {
        let running = snapshot.state.traffic(name).queue.len();
        json!({ "name": name, "kind": kind, "outcome": outcome, "running": running })
    };
    let databases = snapshot.plan.databases.iter().zip(&snapshot.databases);
    let probes = databases.map(async |(source, database)| {
        let query = InternalQuery::new("SELECT 1 AS one", []);
        let result = database.select::<IgnoredAny>(query, DATABASE_TIMEOUT).await;
        let outcome = result.map_or_else(|failure| failure.code(), |_| OK);
        entry(&source.name, "database", Some(outcome))
    });
    let mut entries = join_all(probes).await;
    for source in &snapshot.plan.services {
        let outcome = snapshot.state.traffic(&source.name).last_outcome();
        entries.push(entry(&source.name, "service", outcome));
    }
    for source in &snapshot.plan.servers {
        let outcome = snapshot.state.traffic(&source.name).last_outcome();
        entries.push(entry(&source.name, "server", outcome));
    }
    json!({ "sources": entries })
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
