//! Writes one step of an undo, and reads back what it has left.

use super::read_back::{KeptColumn, find_kept_columns};
use super::step::UndoStep;
use crate::call::{DataError, Failure};
use crate::objects::model::{Model, ObjectState, Relation, Row};
use crate::objects::rules::hiding::predates_a_rename;
use crate::objects::rules::line_changes::Origin;
use crate::objects::rules::scope::Scope;
use crate::objects::rules::writable::require_all_columns_stored;
use crate::objects::store::{AttemptWrites, UndoStore};
use crate::objects::tools::restore::put_back;

pub struct RevertResult {
    /// The object after the step, or `None` if the step deleted it.
    pub state: Option<ObjectState>,
    /// The columns that did not get their old values back.
    pub kept: Vec<KeptColumn>,
}

/// Gives the object the step's target state.
///
/// A trigger that maintains a stamp may refuse the stamp's old value. So a step that is refused is
/// tried again without the columns that look like stamps.
pub async fn revert(
    store: &mut impl UndoStore,
    model: &Model,
    step: &UndoStep<'_>,
) -> Result<RevertResult, Failure> {
    require_no_renamed_columns(step)?;
    let first_refusal = match attempt_without(store, model, step, &[]).await? {
        Ok(result) => return Ok(result),
        Err(refusal) => refusal,
    };
    for left_out in sets_to_leave_out(&step.possible_stamps()) {
        if let Ok(result) = attempt_without(store, model, step, &left_out).await? {
            return Ok(result);
        }
    }
    Err(first_refusal)
}

/// Refuses to bring back a deleted row if a column was renamed since. A row that still exists needs
/// no such check, because there the rename counts as a later change.
fn require_no_renamed_columns(step: &UndoStep) -> Result<(), Failure> {
    let Some(target) = step.target else {
        return Ok(());
    };
    let check = |relation: &Relation, row: &Row| {
        if predates_a_rename(relation, row, target.hidden.as_deref()) {
            return Err(Failure::from(DataError::VersionLacksColumns(
                relation.table.title(),
            )));
        }
        Ok(())
    };
    for section in &step.entity.sections {
        let current_count = step
            .current
            .map_or(0, |current| current.lines(section).len());
        let lines = target.lines(section);
        if lines.len() > current_count {
            check(&section.lines, &lines[0])?;
        }
    }
    if step.current.is_none() {
        check(&step.entity.head, &target.row)?;
    }
    Ok(())
}

/// The inner error is a refusal, which leaves nothing behind.
async fn attempt_without<S: UndoStore>(
    store: &mut S,
    model: &Model,
    step: &UndoStep<'_>,
    left_out: &[String],
) -> Result<Result<RevertResult, Failure>, Failure> {
    let work = async |store: &mut S| write_and_read_back(store, model, step, left_out).await;
    store.attempt("attempt", work).await
}

async fn write_and_read_back(
    store: &mut impl UndoStore,
    model: &Model,
    step: &UndoStep<'_>,
    left_out: &[String],
) -> Result<RevertResult, Failure> {
    let UndoStep {
        entity, identity, ..
    } = *step;
    let new = step.state_to_write(left_out);
    match write_state(store, model, step, new.as_ref()).await {
        // This turns the error into a refusal, so that only this step is skipped. One table that
        // rejects a statement must not keep the other objects from being put back.
        Err(Failure::Internal { cause }) => return Err(Failure::Constraint(cause)),
        other => other?,
    }
    // Deferred checks run now, because an error at the commit would fail every other step too.
    let writes = store.verify_attempt().await?;

    let state = store.read(entity, identity, &Scope::unlimited()).await?;
    let kept = match (step.target, &state) {
        (Some(target), Some(state)) => find_kept_columns(model, step, target, state)?,
        (None, None) if !store.has_leftovers(entity, identity).await? => Vec::new(),
        _ => return Err(DataError::Ignored.into()),
    };
    // A column that was left out is a stamp only if it has changed by itself.
    let has_changed = |name: &String| match (step.current, &state) {
        (Some(before), Some(after)) => before.row.get(name) != after.row.get(name),
        _ => false,
    };
    let was_ignored = writes == AttemptWrites::SomeIgnored && !kept.is_empty();
    if was_ignored || !left_out.iter().all(has_changed) {
        return Err(DataError::Ignored.into());
    }
    Ok(RevertResult { state, kept })
}

/// Movements are put back as they were. Posting again would use data that may have changed since.
async fn write_state(
    store: &mut impl UndoStore,
    model: &Model,
    step: &UndoStep<'_>,
    new: Option<&ObjectState>,
) -> Result<(), Failure> {
    let replaces_movements = must_replace_movements(step.current, new);
    if replaces_movements {
        store.unpost(step.entity, step.identity).await?;
    }
    let Some(new) = new else {
        return store.delete(step.entity, step.identity).await;
    };
    put_back(store, model, step.entity, step.current, new, Origin::Undo).await?;
    if replaces_movements {
        for register in model.registers(step.entity) {
            let movements = new.movements_in(register);
            if !movements.is_empty() {
                require_all_columns_stored(&register.head)?;
                store.restore_movements(register, movements).await?;
            }
        }
    }
    Ok(())
}

/// Returns false if there are no movements, or if both they and the lines stay the same.
fn must_replace_movements(current: Option<&ObjectState>, new: Option<&ObjectState>) -> bool {
    if let (Some(current), Some(new)) = (current, new)
        && current.has_same_movements(new)
        && current.sections == new.sections
    {
        return false;
    }
    current.is_some_and(ObjectState::has_movements) || new.is_some_and(ObjectState::has_movements)
}

/// Returns the sets of columns to try without: all of them, then all but one, then each alone.
fn sets_to_leave_out(names: &[String]) -> Vec<Vec<String>> {
    let mut sets = Vec::new();
    if names.len() > 1 {
        sets.push(names.to_vec());
    }
    if names.len() > 2 {
        for name in names {
            let others = names.iter().filter(|other| *other != name);
            sets.push(others.cloned().collect());
        }
    }
    for name in names {
        sets.push(vec![name.clone()]);
    }
    sets
}
