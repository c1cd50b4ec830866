//! Whether the MCP gateway is there to be called.

use crate::call::Failure;
use crate::plan::{GateState, Route, RouteType};
use crate::runtime::Snapshot;

pub fn check(snapshot: &Snapshot, route: &Route) -> Result<(), Failure> {
    if route.kind != RouteType::Mcp {
        return Ok(());
    }
    match snapshot.gate() {
        GateState::Active => Ok(()),
        GateState::Unlicensed => Err(Failure::Unlicensed),
        GateState::NotInstalled | GateState::Disabled => Err(Failure::NoRoute),
    }
}
