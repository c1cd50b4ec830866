//! The state of the sources, of the map on disk, and of everyone's rights.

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

/// A database is asked. An HTTP service is judged by its last call, since any request may cost or change something.
pub async fn sources(Call { snapshot, .. }: &Call<'_>) -> Value {
    let entry = |name: &str, kind: &str, outcome: Option<&str>| json!({ "name": name, "kind": kind, "outcome": outcome, "running": snapshot.state.traffic(name).queue.len() });
    let databases =
        snapshot
            .plan
            .databases
            .iter()
            .zip(&snapshot.databases)
            .map(async |(source, database)| {
                let result = database
                    .select::<IgnoredAny>(
                        InternalQuery::new("SELECT 1 AS one", []),
                        DATABASE_TIMEOUT,
                    )
                    .await;
                entry(
                    &source.name,
                    "database",
                    Some(result.map_or_else(|failure| failure.code(), |_| OK)),
                )
            });
    let services = snapshot.plan.services.iter();
    let services = services.map(|source| {
        entry(
            &source.name,
            "service",
            snapshot.state.traffic(&source.name).last_outcome(),
        )
    });
    json!({ "sources": join_all(databases).await.into_iter().chain(services).collect::<Value>() })
}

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
    let (plan, gate) = (call.snapshot.plan.clone(), call.snapshot.gate());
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

/// Nothing while the database is away. The page then shows what the map alone says.
async fn unwritable_objects(snapshot: &Snapshot) -> Option<Vec<usize>> {
    let data = snapshot.plan.data.as_ref()?;
    let model = snapshot
        .data_model
        .get(&snapshot.plan, data, &snapshot.databases[data.database]);
    Some(
        Deadline::after(DATABASE_TIMEOUT)
            .bound(model)
            .await
            .ok()?
            .unwritable_objects(),
    )
}

/// On a large map these take long enough to hold up a worker's other callers.
async fn run_blocking(work: impl FnOnce() -> Value + Send + 'static) -> Result<Value, Failure> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(Failure::internal)
}
