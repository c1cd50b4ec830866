//! Tests other MCP servers behind the map.

#[allow(dead_code, reason = "no test needs every part of the mock")]
mod long_calls;
pub mod mock;

mod diff;
mod drift;
mod drift_console;
mod driver;
mod forwarding;
mod map_tools;
mod mock_server;
mod outdated;
mod results;
mod steps;
mod suites;
