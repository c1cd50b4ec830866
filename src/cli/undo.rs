//! `routegate undo`: lists or undoes one user's writes to business data.

use std::path::Path;

use serde_json::{Value, json};

use super::state::StateFolder;
use super::{CommandResult, Exit, local, parse_time, print, print_to_stderr};
use crate::call::{Argument, ArgumentValue, CallResult, Failure};
use crate::diagnostic::nearest;
use crate::pipeline;
use crate::store::iso_time;

/// Show a user's business-data writes and, with --apply, take them back
///
/// Each is reverted as a new version, the latest first. A created object is marked for deletion, or
/// removed where it has no mark. What others have changed since is skipped and listed.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  routegate undo --user agent --since 1h\n  routegate undo --user agent --since 1h --apply"
)]
pub struct Undo {
    /// Whose writes
    #[arg(long, value_name = "USER")]
    user: String,
    /// From this time (ISO 8601, in UTC unless it says otherwise), or this long ago, such as 1h
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: i64,
    /// Revert them [default: only show what would be done]
    #[arg(long)]
    apply: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    state: StateFolder,
}

impl Undo {
    pub fn run(self, map: &Path) -> CommandResult {
        let snapshot = local::load(map, &self.state)?;
        let plan = &snapshot.plan;
        let data = plan.data.as_ref().ok_or(Exit::Failure(
            "the map has no `data` section, so no write has versions".into(),
        ))?;
        if let Some(file) = snapshot.state.store().missing_file() {
            print_to_stderr(&format!(
                "note: there is no journal at `{}`, so writes with no versions are not listed\n",
                file.display()
            ));
        }
        let arguments = [
            ("user", json!(self.user)),
            ("since", json!(iso_time(self.since))),
            ("apply", json!(self.apply)),
        ];
        let arguments = arguments.map(|(name, value)| Argument {
            name: name.into(),
            location: None,
            value: ArgumentValue::Json(value),
        });
        let result = local::call(&snapshot, plan.operator.clone(), async |cx| {
            let result =
                pipeline::run(cx, plan.route(data.undo), async |_| Ok(arguments.into())).await;
            cx.record.end(&result);
            match result? {
                CallResult::Done(reply) => Ok(reply),
                CallResult::NeedsInput(_) => Err(Failure::nobody_to_ask()),
            }
        })?;
        let reply = result.map_err(|failure| Exit::Failure(failure.for_operator()))?;
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        if plan.user(&self.user).is_none()
            && let Some(meant) =
                nearest(&self.user, plan.users.iter().map(|user| user.name.as_str()))
        {
            print_to_stderr(&format!(
                "note: the map has no user `{}`; did you mean `{meant}`?\n",
                self.user
            ));
        }
        print(&if self.json {
            format!("{body}\n")
        } else {
            self.report(body["rows"].as_array().map_or(&[], Vec::as_slice))
        })
    }

    fn report(&self, steps: &[Value]) -> String {
        let skipped = steps.iter().filter(|step| step["action"] == "skip").count();
        let undone = steps.len() - skipped;
        let summary = match (self.apply, undone) {
            _ if steps.is_empty() => {
                format!(
                    "No writes by {} are left to undo since {}.",
                    self.user,
                    iso_time(self.since)
                )
            }
            (true, _) => format!("Undone: {undone}. Skipped: {skipped}."),
            (false, 0) => format!("Nothing can be undone. Skipped: {skipped}."),
            (false, _) => {
                format!(
                    "Would undo: {undone}. Would skip: {skipped}. \
                     Nothing was changed; add --apply to do it."
                )
            }
        };
        steps.iter().map(format_step).collect::<String>() + &summary + "\n"
    }
}

fn format_step(step: &Value) -> String {
    let text = |key: &str| step[key].as_str().map(str::to_owned);
    let id = match &step["id"] {
        Value::Null => None,
        id => Some(id.to_string()),
    };
    let version = step["version"]
        .as_i64()
        .map(|version| format!("(version {version})"));
    let reason = text("reason").map(|reason| format!("- {reason}"));
    let action = text("action").map(|action| format!("{action:6}"));
    let parts = [
        action,
        text("time"),
        text("event"),
        text("object"),
        id,
        version,
        reason,
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    parts.join(" ").replace(char::is_control, " ") + "\n"
}
