//! The handlers of the built-in routes.

use serde_json::json;

use super::{Call, HandlerOutput, console, data, health, metrics, undo};
use crate::call::{Failure, Reply};
use crate::export;
use crate::plan::{Builtin, GateState};

/// The day on which the version in `Cargo.toml` was set.
const VERSION_DATE: &str = "2026-12-25";

/// The dates of the orders that `orders_list` counts until a map replaces it with real orders.
const DEMO_ORDERS: [&str; 12] = [
    "2025-01-09",
    "2025-01-31",
    "2025-02-14",
    "2025-03-03",
    "2025-05-20",
    "2025-08-08",
    "2025-11-27",
    "2025-12-31",
    "2026-01-15",
    "2026-04-02",
    "2026-07-19",
    "2026-10-05",
];

pub async fn run(builtin: Builtin, call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    let snapshot = call.snapshot;
    let (status, body) = match builtin {
        Builtin::Endpoint | Builtin::EndpointRefusal => {
            return Err(Failure::MethodNotAllowed {
                allow: "POST".into(),
            });
        }
        Builtin::Health => {
            let health = json!({
                "status": "ok",
                "revision": snapshot.plan.revision,
                "stale": snapshot.is_stale(),
            });
            (200, health)
        }
        Builtin::GateState => {
            let state = snapshot.gate();
            let status = if state == GateState::Active { 200 } else { 503 };
            (status, json!({ "status": state.name() }))
        }
        Builtin::OpenApi => (
            200,
            export::openapi(&snapshot.plan, snapshot.gate(), Some(&call.caller.rights)),
        ),
        Builtin::Ready => return Ok(Box::pin(health::ready(call)).await.into()),
        Builtin::Metrics => return Ok(Box::pin(metrics::run(snapshot)).await.into()),
        Builtin::Build => {
            let build = json!({
                "code": env!("CARGO_PKG_NAME"),
                "version": env!("CARGO_PKG_VERSION"),
                "version_date": VERSION_DATE,
            });
            (200, build)
        }
        Builtin::DemoOrders => (
            200,
            json!({ "count": count_demo_orders(call), "demo": true }),
        ),
        // These futures are large. Boxing them keeps the future of every other call small.
        Builtin::Data(tool) => return Box::pin(data::run(tool, call)).await,
        Builtin::Undo => return Box::pin(undo::run(call)).await,
        Builtin::ConsoleTask(task) => return Box::pin(console::run(task, call)).await,
        Builtin::Request(_) => return Err(Failure::internal("the pipeline serves this route")),
        // The console's page is public, so the HTTP transport serves it.
        Builtin::Console => return Ok(Reply::empty().into()),
    };
    Ok(Reply {
        status,
        ..Reply::json(body.to_string())
    }
    .into())
}

fn count_demo_orders(call: &Call) -> usize {
    let from = call.text("date_from");
    let to = call.text("date_to");
    DEMO_ORDERS
        .into_iter()
        .filter(|day| from.is_none_or(|from| from <= *day) && to.is_none_or(|to| *day <= to))
        .count()
}
