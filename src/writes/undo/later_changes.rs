//! Finds out whether an object was changed after the write that a step would undo.

use super::step::UndoStep;
use crate::call::Failure;
use crate::objects::model::{ObjectState, Row, Version, is_same_state};
use crate::objects::store::{Drift, UndoStore};
use crate::objects::tools::versions;

pub enum LaterChange {
    ByUser { user: String, version: i64 },
    ByAnotherProgram,
}

/// Returns the latest change after version `number` that has not been undone, or `None` if there
/// is none. A column that the store stamps by itself does not count as a change.
pub async fn find_later_change(
    store: &mut impl UndoStore,
    step: &UndoStep<'_>,
    number: i64,
) -> Result<Option<LaterChange>, Failure> {
    let UndoStep {
        entity, identity, ..
    } = *step;
    let Some(mut version) = versions::latest(store, entity, identity).await? else {
        return Err(Failure::NoRow);
    };
    // Each column that changed outside the gateway, with a value that it had before.
    let mut earlier_values = Row::new();
    let mut has_other_changes = false;
    let mut later_state = step.current.cloned();
    // Walk back past undos and external versions, to the latest write that is still in effect.
    loop {
        let state = version.state()?;
        match differing_columns(state.as_ref(), later_state.as_ref()) {
            Some(differences) => earlier_values.extend(differences),
            None => has_other_changes = true,
        }
        let undone = version.undoes.filter(|undone| *undone < version.number);
        let is_later_external = version.event == Version::EXTERNAL && version.number > number;
        // An undo that a store without transactions has made only in part undoes no version.
        let is_undo = undone.is_some() || version.event == Version::UNDO;
        if !is_undo && !is_later_external {
            break;
        }
        let previous_number = undone.unwrap_or(version.number) - 1;
        let Some(previous) = versions::find(store, entity, identity, previous_number).await? else {
            return Ok(Some(LaterChange::ByAnotherProgram));
        };
        // An undo counts as the version that it went back to.
        later_state = if is_undo { previous.state()? } else { state };
        version = previous;
    }

    // A change that has been taken back since does not count. That is how a route's write ends,
    // because neither it nor its undo stores a version.
    match differing_columns(version.state()?.as_ref(), step.current) {
        Some(remaining) if has_other_changes => earlier_values = remaining,
        Some(remaining) => earlier_values.retain(|name, _| remaining.contains_key(name)),
        None if has_other_changes => return Ok(Some(LaterChange::ByAnotherProgram)),
        None => {}
    }
    if !earlier_values.is_empty() && !are_stamps(store, step, earlier_values).await? {
        return Ok(Some(LaterChange::ByAnotherProgram));
    }
    if version.number == number {
        return Ok(None);
    }
    Ok(Some(match version.caller {
        Some(user) => LaterChange::ByUser {
            user,
            version: version.number,
        },
        None => LaterChange::ByAnotherProgram,
    }))
}

async fn are_stamps(
    store: &mut impl UndoStore,
    step: &UndoStep<'_>,
    earlier_values: Row,
) -> Result<bool, Failure> {
    let Some(current) = step.current else {
        return Ok(false);
    };
    let drift = Drift {
        entity: step.entity,
        current,
        earlier_values,
        write_time: step.write_time,
        columns_to_set: step.columns_to_set(),
    };
    store.are_stamps(drift).await
}

/// Returns the columns of the object's own row that differ, with their earlier values. Returns
/// `None` if anything else differs too.
fn differing_columns(earlier: Option<&ObjectState>, later: Option<&ObjectState>) -> Option<Row> {
    let (Some(earlier), Some(later)) = (earlier, later) else {
        return is_same_state(earlier, later).then(Row::new);
    };
    let has_same_columns = earlier.row.len() == later.row.len()
        && earlier.row.keys().all(|name| later.row.contains_key(name));
    if !has_same_columns || !earlier.has_same_lines(later) || !earlier.has_same_movements(later) {
        return None;
    }
    let differing = earlier
        .row
        .iter()
        .filter(|(name, value)| later.row.get(*name) != Some(*value))
        .map(|(name, value)| (name.clone(), value.clone()));
    Some(differing.collect())
}
