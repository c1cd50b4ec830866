//! `routegate call`: calls one tool without a server.

use std::path::Path;

use serde_json::{Map, Value};

use super::state::StateFolder;
use super::{
    CommandResult, Exit, caller_named, local, print, print_to_stderr, tools, unknown_name,
};
use crate::call::{CallResult, Failure};
use crate::mcp::{self, RawArguments};
use crate::pipeline::Consent;

/// Call one tool, with no server
///
/// The call passes the same checks as an agent's, read-only mode included, and works on the real
/// data. Exits with 1 if the tool fails.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  routegate call find_tasks '{\"text\":\"map\"}' --as agent")]
pub struct Call {
    /// The code of the tool, resource or prompt, as `routegate tools` lists it
    tool: String,

    /// The arguments, as a JSON object
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,

    /// Call with this user's rights [default: a local caller who is in every group]
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,

    /// Say yes to the tool's `confirm`. Give what it would ask for among the arguments
    #[arg(long)]
    yes: bool,

    /// Roll back what it writes to a database, and print the requests that it would send to an HTTP or OData service
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    state: StateFolder,
}

impl Call {
    pub fn run(self, map: &Path) -> CommandResult {
        serde_json::from_str::<Map<String, Value>>(&self.arguments).map_err(|error| {
            Exit::Usage(format!(
                "the arguments must be one JSON object in quotes, such as '{{\"id\":7}}': {error}"
            ))
        })?;
        let snapshot = local::load(map, &self.state)?;
        let plan = &snapshot.plan;
        let (route, tool) = plan.published(&self.tool).ok_or_else(|| {
            unknown_name("tool", &self.tool, plan.codes.keys().map(String::as_str))
        })?;
        let caller = match &self.user {
            Some(name) => caller_named(plan, name)?,
            None => plan.operator.clone(),
        };
        if let Some(problem) = tools::endpoint_problem(plan, Some(&caller)) {
            return Err(Exit::Failure(problem.into()));
        }

        let result = local::call(&snapshot, caller, async |cx| {
            cx.record.is_dry_run = self.dry_run;
            cx.consent = if self.yes {
                Consent::Given
            } else {
                Consent::NobodyToAsk
            };
            let result = mcp::call(cx, route, tool, RawArguments::Json(&self.arguments)).await?;
            if cx.would_need_approval {
                print_to_stderr("A real call would wait for approval.\n");
            }
            match result {
                CallResult::Done(reply) => Ok(reply),
                CallResult::NeedsInput(_) => Err(Failure::nobody_to_ask()),
                CallResult::Pending(pending) => {
                    let id = &pending.request;
                    print_to_stderr(&format!(
                        "Nothing has run. Another user must approve it: routegate approve {id} --as USER\n"
                    ));
                    Ok(pending.reply())
                }
            }
        })?;
        let language = plan.project.language;
        let reply =
            result.map_err(|failure| Exit::Failure(failure.to_tool_text(&tool.code, language)))?;
        if reply.is_error() {
            return Err(Exit::Failure(String::from_utf8_lossy(&reply.body).into()));
        }
        print(&reply.body)?;
        let is_text = reply.content().as_text().is_some();
        print(if is_text { "\n" } else { "" })?;
        if let Some(truncation) = &reply.truncation {
            print_to_stderr(&(truncation.warning(language) + "\n"));
        }
        if self.dry_run {
            print_to_stderr(&format!(
                "A dry run: {}. Nothing was kept.\n",
                reply
                    .summary
                    .as_deref()
                    .unwrap_or("no row was inserted, updated or deleted")
            ));
        }
        Ok(())
    }
}
