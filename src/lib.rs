//! routegate compiles one YAML route map into guarded REST routes and MCP tools.
//!
//! Its public surface is the map, the routes and the command line, so the library exports only
//! [`run`]. Each module imports only from those listed after it.

#[cfg(any(fuzzing, test))]
pub mod fuzz;

mod cli;

mod server;

mod http;
mod suite;

mod mcp;

mod pipeline;

mod handlers;

mod runtime;

mod import;

mod data;

mod catalogue;
mod store;

mod backends;

mod review;

mod compile;
mod export;

mod map;

mod plan;

mod call;
mod diagnostic;

use std::process::ExitCode;

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    cli::run()
}
