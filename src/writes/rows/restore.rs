//! Writes the rows of a call back.
//!
//! No order is known that suits every constraint, so a write that the database refuses is tried
//! again after the others. Triggers may change a row that is already restored, as when they keep a
//! total in it. So all rows are read again and corrected, until nothing more can be put right.

use super::outcome::{SkipReason, Stop};
use super::referrers;
use super::session::Session;
use super::table::Image;
use super::work::Work;
use super::writer::{Attempt, RowWriter};

/// Each round can correct one more level of triggers.
const MAX_ROUNDS: usize = 8;

pub async fn run(session: &mut Session<'_>, work: &mut Work<'_>) -> Result<(), Stop> {
    let references = session.references().await?;
    for row in &mut work.rows {
        let image = row.target.as_ref().or(row.now.as_ref());
        let detached = image.map(|image| referrers::detached(row.table, image, &references));
        if detached.as_ref() != image {
            row.change.between.insert(0, detached);
        }
    }
    let mut writer = RowWriter {
        session,
        work,
        only_deletes_remain: false,
    };
    for _ in 0..MAX_ROUNDS {
        let has_written = write_due_rows(&mut writer).await? || correct_rows(&mut writer).await?;
        if !has_written {
            return Ok(());
        }
        writer.session.check_deferred_constraints().await?;
        writer.read_all().await?;
    }
    // The triggers of some rows keep spoiling each other.
    match work.rows.iter().find(|row| !row.is_restored()) {
        Some(row) => Err(SkipReason::Ignored { row: row.label() }.into()),
        None => Ok(()),
    }
}

/// Returns whether any row was due.
async fn write_due_rows(writer: &mut RowWriter<'_, '_, '_>) -> Result<bool, Stop> {
    let rows = &writer.work.rows;
    let mut due = Vec::from_iter((0..rows.len()).filter(|index| rows[*index].is_due()));
    let was_any_due = !due.is_empty();
    writer.only_deletes_remain = false;
    while !due.is_empty() {
        let mut refused = Vec::new();
        let mut first_reason = None;
        for index in &due {
            writer.read(*index).await?;
            if writer.work.rows[*index].is_due()
                && let Err(reason) = writer.attempt(*index, Attempt::Target).await?
            {
                refused.push(*index);
                first_reason.get_or_insert(reason);
            }
        }
        if let Some(reason) = first_reason
            && refused.len() == due.len()
            && !unblock(writer, &refused).await?
        {
            return Err(reason.into());
        }
        // A chain of rows that wait for each other then takes two passes, whichever way it runs.
        refused.reverse();
        due = refused;
    }
    Ok(was_any_due)
}

/// Breaks a cycle, such as two rows that have swapped a unique value or that refer to each other.
/// The call has got past the same constraints, so its own states in between show a way back.
async fn unblock(writer: &mut RowWriter<'_, '_, '_>, blocked: &[usize]) -> Result<bool, Stop> {
    let mut has_moved = false;
    for index in blocked {
        writer.read(*index).await?;
        let mut states: Vec<Option<Image>> =
            std::mem::take(&mut writer.work.rows[*index].change.between);
        for position in (0..states.len()).rev() {
            let detour = Attempt::Detour(states[position].as_ref());
            if writer.attempt(*index, detour).await?.is_ok() {
                states.truncate(position);
                has_moved = true;
                break;
            }
        }
        writer.work.rows[*index].change.between = states;
    }
    let are_deletes = blocked
        .iter()
        .all(|index| writer.work.rows[*index].target.is_none());
    if !has_moved && are_deletes && !writer.only_deletes_remain {
        writer.only_deletes_remain = true;
        return Ok(true);
    }
    Ok(has_moved)
}

/// Writes again what triggers have changed. Returns whether that has helped in any row. A
/// correction that is refused skips the call, unless another one may have cleared its way.
async fn correct_rows(writer: &mut RowWriter<'_, '_, '_>) -> Result<bool, Stop> {
    let mut has_helped = false;
    let mut refusal = None;
    for index in 0..writer.work.rows.len() {
        if !writer.work.rows[index].is_restored() {
            writer.read(index).await?;
        }
        if !writer.work.rows[index].is_restored() {
            match writer.attempt(index, Attempt::Correction).await? {
                Ok(is_kept) => has_helped |= is_kept,
                Err(reason) => refusal = refusal.or(Some(reason)),
            }
        }
    }
    match refusal {
        Some(reason) if !has_helped => Err(reason.into()),
        _ => Ok(has_helped),
    }
}
