//! The handlers of the built-in routes.

use serde_json::json;

use super::{Call, Handled, console, data, metrics};
use crate::call::{Failure, Reply};
use crate::export;
use crate::plan::{Builtin, GateState};

/// The day on which the version in `Cargo.toml` was set.
const VERSION_DATE: &str = "2026-12-25";

/// What `orders_list` counts until a map puts real orders in their place.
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

pub async fn run(builtin: Builtin, call: &Call<'_>) -> Result<Handled, Failure> {
    let snapshot = call.snapshot;
    let (status, body) = match builtin {
        Builtin::Endpoint | Builtin::EndpointRefusal => {
            return Err(Failure::MethodNotAllowed {
                allow: "POST".into(),
            });
        }
        Builtin::Health => (
            200,
            json!({ "status": "ok", "revision": snapshot.plan.revision, "stale": snapshot.is_stale() }),
        ),
        Builtin::GateState => {
            let state = snapshot.gate();
            (
                if state == GateState::Active { 200 } else { 503 },
                json!({ "status": state.name() }),
            )
        }
        Builtin::OpenApi => (
            200,
            export::openapi(&snapshot.plan, snapshot.gate(), Some(&call.caller.rights)),
        ),
        Builtin::Metrics => return Ok(metrics::run(snapshot).into()),
        Builtin::Build => (
            200,
            json!({ "code": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION"), "version_date": VERSION_DATE }),
        ),
        Builtin::DemoOrders => (
            200,
            json!({ "count": count_demo_orders(call), "demo": true }),
        ),
        // Boxed, so that every other call does not carry the room that these need.
        Builtin::Data(tool) => return Box::pin(data::run(tool, call)).await,
        Builtin::ConsoleTask(task) => return Box::pin(console::run(task, call)).await,
        // Its page is public, so the door serves it.
        Builtin::Console => return Ok(Reply::empty().into()),
    };
    Ok(Reply {
        status,
        ..Reply::json(body.to_string())
    }
    .into())
}

fn count_demo_orders(call: &Call) -> usize {
    let [from, to] = ["date_from", "date_to"].map(|name| call.text(name));
    DEMO_ORDERS
        .into_iter()
        .filter(|day| from.is_none_or(|from| from <= *day) && to.is_none_or(|to| *day <= to))
        .count()
}
