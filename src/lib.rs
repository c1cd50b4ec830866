//! routegate compiles one YAML route map into guarded REST routes and MCP tools.
//!
//! Its public surface is the map, the routes and the command line, so the library exports only
//! [`run`]. `docs/internals/architecture.md` lists the modules as layers.

#[cfg(any(fuzzing, test))]
pub mod fuzz;

mod auth;
mod cache;
mod call;
mod cli;
mod compile;
mod console;
mod diagnostic;
mod dialect;
mod disk;
mod drift;
mod export;
mod handlers;
mod http;
mod import;
mod limits;
mod map;
mod mcp;
mod memory;
mod oauth;
mod objects;
mod observe;
mod pipeline;
mod plan;
mod review;
mod runtime;
mod server;
mod sources;
mod store;
mod suite;
mod tool_index;
mod trace;
mod writes;

use std::process::ExitCode;

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    cli::run()
}
