//! The route `undo`, which takes back one call, or all the writes of one user since some time.
//!
//! - `list` finds the writes, of every kind, and puts them in one order.
//! - `pass` goes through them, as a preview or in earnest, and decides what shares a transaction.
//! - `transaction` tries several writes in one transaction.
//! - `long_preview` tries more writes than one transaction should hold.
//! - `versions` finds the writes of the business-data tools, and `tables` those with recorded rows.
//! - `handler` runs a route's `undo` handler, with the `values` that the call has stored.
//! - `changes` decides whether such a call, or its undo, has changed anything.
//! - `rights` decides which calls an admin may undo.
//! - `offers` tells the console which calls can still be taken back.

mod changes;
mod handler;
mod list;
mod long_preview;
mod offers;
mod pass;
mod rights;
mod tables;
mod transaction;
mod values;
mod versions;
mod write;

pub use self::offers::undoable_calls;
pub use self::values::{EndedCall, begin_record, end_record};

use std::sync::atomic::Ordering::Relaxed;

use self::list::List;
use self::pass::Pass;
use self::transaction::try_writes;
use super::outcome::may_commit_in_parts;
use super::{Call, Effect, HandlerOutput, detached, event_log};
use crate::call::{ArgumentError, Failure, Problem};
use crate::plan::WriteEffect;
use crate::writes::stamps::Stamps;
use crate::writes::undo::report::UndoReport;

/// An undo of up to this many writes is not split because of its size.
const MAX_UNSPLIT_WRITES: usize = 1000;
/// How many writes one transaction of a larger undo takes. Other writers get their turn between two.
const PART_SIZE: usize = 200;
const USER_ARGUMENTS: [&str; 2] = ["user", "since"];

pub async fn run(call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    let effect = call.route.operation().write_effect(&call.snapshot.plan);
    if (effect == WriteEffect::Irreversible || may_commit_in_parts(call)) && !call.is_dry_run {
        detached::run_to_its_end(call, async |call| Box::pin(undo(call)).await).await
    } else {
        undo(call).await
    }
}

async fn undo(call: &Call<'_>) -> Result<HandlerOutput, Failure> {
    let list = Box::pin(find_writes(call)).await?;
    let applies = *call.argument("apply") == true && !call.is_dry_run;
    let previewed = call.text("previewed");
    let mut pass = Pass::new(call, &list);

    let has_parts = list.writes.len() > 1 && pass.only_database().is_none();
    let output = |report: UndoReport, is_applied, effect| HandlerOutput {
        effect,
        ..report.into_reply(is_applied, has_parts).into()
    };

    if let Some(database) = pass.only_database()
        && (applies || list.writes.len() <= PART_SIZE)
    {
        let stamps = &mut Stamps::default();
        let writes = Vec::from_iter(&list.writes);
        // The work is done once, and is committed only if it is what the preview showed.
        let source = &call.snapshot.databases[database];
        let (rows, transaction) =
            Box::pin(try_writes(call, &list.user, source, &writes, stamps)).await?;
        let report = UndoReport::new(rows, &list.listed);
        let is_applied = applies && report.matches_preview(previewed);
        let effect = if is_applied && report.undone_count() > 0 {
            pass.commit_or_hand_over(database, transaction).await?
        } else {
            Effect::None
        };
        return Ok(output(report, is_applied, effect));
    }
    if !applies || previewed.is_some() {
        let preview = UndoReport::new(Box::pin(pass.preview()).await?, &list.listed);
        if !applies || !preview.matches_preview(previewed) {
            return Ok(output(preview, false, Effect::None));
        }
    }
    let report = UndoReport::new(Box::pin(pass.apply()).await?, &list.listed);
    Ok(output(report, true, pass.effect()))
}

async fn find_writes(call: &Call<'_>) -> Result<List, Failure> {
    let is_given = |name: &str| !call.argument(name).is_null();
    let is_one_call = is_given("call");
    let problem = |name| match (is_one_call, is_given(name)) {
        (true, true) => Some(ArgumentError::new(name, Problem::Excluded("call"))),
        (false, false) => Some(ArgumentError::new(name, Problem::Missing)),
        _ => None,
    };
    Failure::from_argument_errors(USER_ARGUMENTS.into_iter().filter_map(problem).collect())?;
    if is_one_call {
        // No id has a control character, and PostgreSQL refuses NUL in text.
        let id = call
            .text("call")
            .filter(|id| !id.contains(char::is_control));
        return List::of_call(call, id.ok_or(Failure::NoCall)?).await;
    }
    let since = event_log::time_argument(call, "since")?.unwrap_or_default();
    List::of_user(call, call.text("user").unwrap_or_default(), since).await
}

fn is_interrupted(call: &Call<'_>) -> bool {
    call.snapshot.state.is_interrupted.load(Relaxed)
}
