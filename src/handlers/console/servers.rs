//! Shows an admin how the MCP servers differ from the map. Nothing here waits for a server.

use serde_json::{Value, json};

use super::oversight::run_blocking;
use crate::call::Failure;
use crate::drift::{self, Finding, Latest};
use crate::handlers::Call;
use crate::runtime::Snapshot;
use crate::store::iso_time;

/// The most findings that are listed for one server.
const MAX_FINDINGS: usize = 200;

/// With the argument `compare`, this also has each server asked in the background.
pub async fn run(call: &Call<'_>) -> Result<Value, Failure> {
    let snapshot = call.snapshot.clone();
    if call.argument("compare") == true {
        snapshot.state.comparisons.request_all(&snapshot.plan);
    }
    run_blocking(move || comparisons(&snapshot)).await
}

/// Returns the findings of each server, from what it offered when it was last asked.
fn comparisons(snapshot: &Snapshot) -> Value {
    let plan = &snapshot.plan;
    let describe = |index: usize| {
        let Latest {
            offer,
            failure,
            is_requested,
        } = snapshot.state.comparisons.latest(plan, index);
        let servers = &snapshot.servers[index].all;
        let findings = offer
            .as_ref()
            .map(|(_, offer)| drift::compare(plan, index, offer, servers));
        let findings = findings.unwrap_or_default();
        json!({
            "name": plan.servers[index].name,
            "compared": offer.map(|(time, _)| iso_time(time)),
            "failure": failure.map(|(time, cause)| json!({ "time": iso_time(time), "cause": cause })),
            "is_comparing": is_requested,
            "total": findings.len(),
            "findings": findings.iter().take(MAX_FINDINGS).map(finding).collect::<Value>(),
        })
    };
    json!({ "servers": (0..plan.servers.len()).map(describe).collect::<Value>() })
}

fn finding(finding: &Finding) -> Value {
    json!({
        "severity": finding.severity.name(),
        "route": finding.route,
        "message": finding.message,
        "hint": finding.hint,
    })
}
