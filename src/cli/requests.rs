//! `routegate requests`, `approve` and `reject`: lists and decides the calls that wait for approval.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::state::StateFolder;
use super::{CommandResult, Exit, caller_named, local, print, print_to_stderr};
use crate::call::{Argument, ArgumentValue, CallResult, Failure};
use crate::pipeline::{self, approval};
use crate::plan::{Caller, RequestTask};
use crate::runtime::Snapshot;

/// List the calls that wait for approval
#[derive(clap::Args)]
#[command(after_help = "Example:\n  routegate requests --as maria")]
pub struct Requests {
    /// Only those that wait for this user [default: all]
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    state: StateFolder,
}

/// Approve a request, and run its call
///
/// The call runs here, as whoever asked, and works on the real data. Prints the request as JSON.
/// Exits with 1 unless its status is `done`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  routegate approve 5f0c1d2e3a4b5c6d7e8f9a0b --as maria")]
pub struct Approve {
    #[command(flatten)]
    decision: Decision,
}

/// Reject a request
///
/// Prints the request as JSON. Exits with 1 unless its status is `rejected`.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  routegate reject 5f0c1d2e3a4b5c6d7e8f9a0b --as maria --reason 'Already paid'"
)]
pub struct Reject {
    #[command(flatten)]
    decision: Decision,
    /// What the asker is told
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

#[derive(clap::Args)]
struct Decision {
    /// The request, as `routegate requests` lists it
    id: String,
    /// The approver, who cannot be the user who asked
    #[arg(long = "as", value_name = "USER")]
    user: String,
    #[command(flatten)]
    state: StateFolder,
}

impl Requests {
    pub fn run(self, map: &Path) -> CommandResult {
        let snapshot = local::load(map, &self.state)?;
        let caller = match &self.user {
            Some(name) => caller_named(&snapshot.plan, name)?,
            None => snapshot.plan.operator.clone(),
        };
        let json = call(&snapshot, caller, RequestTask::List, Vec::new())?;
        let list: Value = serde_json::from_str(&json).unwrap_or_default();
        let outcome = match list["unreadable"].as_u64() {
            Some(count) => Err(Exit::Failure(format!(
                "requests that wait under another `state.key` are not listed ({count}); \
                 run this with the server's key"
            ))),
            None => Ok(()),
        };
        if self.json {
            return print(&(json + "\n")).and(outcome);
        }
        let rows = list["rows"].as_array().map_or(&[][..], Vec::as_slice);
        print(&rows.iter().map(format_request).collect::<String>())?;
        if rows.is_empty() && outcome.is_ok() {
            print_to_stderr("No request waits.\n");
        } else if list["truncated"] == true {
            print_to_stderr("More requests wait. These are the oldest.\n");
        }
        outcome
    }
}

impl Approve {
    pub fn run(self, map: &Path) -> CommandResult {
        self.decision.run(map, RequestTask::Approve, None, "done")
    }
}

impl Reject {
    pub fn run(self, map: &Path) -> CommandResult {
        self.decision
            .run(map, RequestTask::Reject, self.reason, "rejected")
    }
}

impl Decision {
    fn run(
        self,
        map: &Path,
        task: RequestTask,
        reason: Option<String>,
        wanted: &str,
    ) -> CommandResult {
        let snapshot = local::load(map, &self.state)?;
        let caller = caller_named(&snapshot.plan, &self.user)?;
        let arguments = [("id", Some(self.id)), ("reason", reason)];
        let arguments = arguments.into_iter().filter_map(|(name, value)| {
            Some(Argument {
                name: name.into(),
                location: None,
                value: ArgumentValue::Text(value?),
            })
        });
        let json = call(&snapshot, caller, task, arguments.collect())?;
        print(&format!("{json}\n"))?;
        let request: Value = serde_json::from_str(&json).unwrap_or_default();
        let status = request["status"].as_str().unwrap_or_default();
        if status == wanted {
            return Ok(());
        }
        let cause = request["error"]["message"].as_str().unwrap_or_default();
        Err(Exit::Failure(printable(
            format!("the request's status is `{status}`. {cause}").trim(),
        )))
    }
}

/// Calls a route under `/requests`, and returns the body of its response.
fn call(
    snapshot: &Arc<Snapshot>,
    caller: Arc<Caller>,
    task: RequestTask,
    arguments: Vec<Argument>,
) -> Result<String, Exit> {
    let route = snapshot.plan.request_route(task).ok_or(Exit::Failure(
        "no route of the map has `approve`, or the map switches this command's route off".into(),
    ))?;
    local::call(snapshot, caller, async |cx| {
        if task == RequestTask::Approve
            && let Some(ArgumentValue::Text(id)) = arguments.first().map(|id| &id.value)
            && let Ok(Some(request)) = snapshot.state.store().request(id).await
            && approval::lacks_asker_settings(snapshot, &request)
        {
            cx.record.is_silent = true;
            return Err(Exit::Failure(format!(
                "a token, password or secret of `{}` is not set here, so the request cannot be checked; \
                 run this with the server's variables",
                request.asker
            )));
        }
        let result = pipeline::run(cx, route, async |_| Ok(arguments)).await;
        cx.record.end(&result);
        let failed = |failure: Failure| Exit::Failure(failure.for_operator());
        match result.map_err(failed)? {
            CallResult::Done(reply) => Ok(String::from_utf8_lossy(&reply.body).into()),
            CallResult::NeedsInput(_) | CallResult::Pending(_) => {
                Err(failed(Failure::nobody_to_ask()))
            }
        }
    })?
}

fn format_request(request: &Value) -> String {
    let [id, created, user, summary] =
        ["id", "created", "user", "summary"].map(|key| request[key].as_str().unwrap_or_default());
    let name = request["tool"].as_str().or(request["route"].as_str());
    let call = format!("{} {}", name.unwrap_or_default(), request["arguments"]);
    let heading = format!("{id} {created} {user}: {summary}");
    format!("{}\n  {}\n", printable(&heading), printable(&call))
}

/// An asker chooses a part of the text, and must not be able to redraw the approver's terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
