//! `routegate stdio`: serves MCP over standard input and output.

use std::path::Path;

use super::state::StateFolder;
use super::tools::{ToolSelection, endpoint_problem};
use super::{CommandResult, Exit, caller_named, serve};
use crate::observe::Log;
use crate::server;

/// Serve MCP over standard input and output, for a desktop client
///
/// The map is reloaded whenever it is saved. Standard output carries only the protocol, and the log
/// goes to standard error.
#[derive(clap::Args)]
pub struct Stdio {
    /// The user whose rights the client gets. No token is asked for
    #[arg(long = "as", value_name = "USER")]
    user: String,
    #[command(flatten)]
    selection: ToolSelection,
    #[command(flatten)]
    state: StateFolder,
}

impl Stdio {
    pub fn run(self, map: &Path) -> CommandResult {
        let log = Log::start(false);
        let loaded = server::load_first(map, self.state.location(map), log.clone(), false);
        log.diagnostics(&loaded.report);
        log.flush();
        let plan = &loaded.snapshot.as_ref().ok_or(Exit::Findings)?.plan;
        let choice = self.selection.choice(plan)?;
        if let Some(problem) = endpoint_problem(plan, Some(&*caller_named(plan, &self.user)?)) {
            return Err(Exit::Failure(problem.into()));
        }
        let served = server::serve_stdio(map, loaded, self.user, choice);
        log.flush();
        served
            .map_err(|error| serve::start_failure(error, |error| format!("cannot serve: {error}")))
    }
}
