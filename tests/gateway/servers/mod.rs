//! Tests other MCP servers behind the map.

#[allow(dead_code, reason = "no test needs every part of the mock")]
pub mod mock;

mod diff;
mod forwarding;
mod map_tools;
mod mock_server;
mod results;
mod steps;
