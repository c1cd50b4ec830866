//! Tests other MCP servers behind the map.

mod long_calls;
pub mod mock;

mod diff;
pub mod drift;
mod drift_console;
mod driver;
mod forwarding;
mod map_tools;
mod mock_server;
mod outdated;
mod results;
mod steps;
mod suites;
