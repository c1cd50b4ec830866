//! `routegate undo`: previews or takes back one call, or the writes of one user.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use super::state::StateFolder;
use super::{CommandResult, Exit, local, parse_time, print, print_to_stderr};
use crate::call::{Argument, ArgumentValue, CallResult, Failure};
use crate::diagnostic::nearest;
use crate::pipeline;
use crate::store::iso_time;
use crate::writes::undo::report::{SKIP, has_failed};

/// Show how one call or a user's writes would be undone and, with --apply, take them back
///
/// It covers the business-data tools and the routes that have `undo`, the latest write first. What
/// others have changed since is skipped and listed. It exits with 1 if an undo fails, or if the call
/// that --call names is skipped.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  routegate undo --user agent --since 1h\n  routegate undo --user agent --since 1h --apply\n  routegate undo --call 3f9c01d2a7be-1c --apply"
)]
pub struct Undo {
    /// Whose writes
    #[arg(long, value_name = "USER", required_unless_present = "call")]
    user: Option<String>,
    /// From this time (ISO 8601, in UTC unless it says otherwise), or this long ago, such as 1h
    #[arg(long, value_name = "TIME", value_parser = parse_time, required_unless_present = "call")]
    since: Option<i64>,
    /// One call, by its X-Request-Id or its id in the journal
    #[arg(long, value_name = "ID", conflicts_with_all = ["user", "since"])]
    call: Option<String>,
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
        if let Some(file) = snapshot.state.store().missing_file() {
            print_to_stderr(&format!(
                "note: there is no journal at `{}`, so writes with no versions are not listed\n",
                file.display()
            ));
        }
        let result = local::interruptible_call(&snapshot, plan.operator.clone(), async |cx| {
            let route = plan.route(plan.undo.ok_or(Failure::NoRoute)?);
            let result = pipeline::run(cx, route, async |_| Ok(self.arguments())).await;
            cx.record.end(&result);
            match result? {
                CallResult::Done(reply) => Ok(reply),
                CallResult::NeedsInput(_) | CallResult::Pending(_) => Err(Failure::nobody_to_ask()),
            }
        })?;
        if !self.apply && snapshot.state.is_interrupted.load(Relaxed) {
            return Err(Exit::Failure("interrupted; nothing was changed".into()));
        }
        let reply = result.map_err(|failure| Exit::Failure(failure.for_operator()))?;
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        if let Some(user) = &self.user
            && plan.user(user).is_none()
            && let Some(meant) = nearest(user, plan.users.iter().map(|user| user.name.as_str()))
        {
            print_to_stderr(&format!(
                "note: the map has no user `{user}`; did you mean `{meant}`?\n"
            ));
        }
        let steps = body["rows"].as_array().map_or(&[][..], Vec::as_slice);
        print(&if self.json {
            format!("{body}\n")
        } else {
            self.report(steps, body["in_parts"] == true)
        })?;
        let is_unmet =
            |step: &Value| has_failed(step) || self.call.is_some() && step["action"] == SKIP;
        if steps.iter().any(is_unmet) {
            return Err(Exit::Findings);
        }
        Ok(())
    }

    fn arguments(&self) -> Vec<Argument> {
        let arguments = [
            ("user", json!(self.user)),
            ("since", json!(self.since.map(iso_time))),
            ("call", json!(self.call)),
            ("apply", json!(self.apply)),
        ];
        let given = arguments.into_iter().filter(|(_, value)| !value.is_null());
        let argument = |(name, value): (&str, Value)| Argument {
            name: name.into(),
            location: None,
            value: ArgumentValue::Json(value),
        };
        given.map(argument).collect()
    }

    fn report(&self, steps: &[Value], has_parts: bool) -> String {
        let skipped = steps.iter().filter(|step| step["action"] == SKIP).count();
        let failed = steps.iter().filter(|step| has_failed(step)).count();
        let undone = steps.len() - skipped;
        let summary = match (self.apply, undone) {
            _ if steps.is_empty() => {
                format!(
                    "No writes by {} are left to undo since {}.",
                    self.user.as_deref().unwrap_or_default(),
                    iso_time(self.since.unwrap_or_default())
                )
            }
            (true, _) if failed > 0 => {
                let skipped = skipped - failed;
                format!("Undone: {undone}. Skipped: {skipped}. Failed: {failed}.")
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
        let note = if has_parts && !self.apply && undone > 0 {
            "This undo will be committed in parts. If one fails, those before it stay undone.\n"
        } else {
            ""
        };
        steps.iter().map(format_step).collect::<String>() + note + &summary + "\n"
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
    let call = text("call").map(|call| format!("(call {call})"));
    let reason = text("reason").map(|reason| format!("- {reason}"));
    let action = text("action").map(|action| format!("{action:6}"));
    let parts = [
        action,
        text("time"),
        text("event"),
        text("object"),
        id,
        version,
        call,
        reason,
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    let list = |key: &str| step[key].as_array().into_iter().flatten();
    let details = list("details")
        .filter_map(|line| line.as_str().map(str::to_owned))
        .chain(list("restored").map(format_change))
        .chain(list("by_triggers").map(|row| format!("by a trigger: {}", format_change(row))))
        .map(|line| format!("       {line}"));
    std::iter::once(parts.join(" "))
        .chain(details)
        .map(|line| line.replace(char::is_control, " ") + "\n")
        .collect()
}

/// Describes one row that an undo changes, such as `update orders {"id":7} ["status"]`.
fn format_change(change: &Value) -> String {
    let part = |key| match &change[key] {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    };
    let parts = ["action", "table", "key", "columns"]
        .into_iter()
        .filter_map(part);
    Vec::from_iter(parts).join(" ")
}
