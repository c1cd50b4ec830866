//! Skips a call whose undo has deleted a row that is not the call's own, or has changed such a row
//! through a foreign key, or may have duplicated one of its own.
//!
//! `referrers` predicts what the undo's own statements would do. This looks at what has happened,
//! so it also covers triggers and the cascades that they start.

use super::changes::{RowChange, Step};
use super::outcome::{Harm, RowAction, SkipReason, Stop};
use super::referrers::{changes_any, removes_referred_value};
use super::session::Session;
use super::side_effects::TableWrite;
use super::table::{Table, title};
use super::work::Work;
use crate::dialect::{Reference, TableLookup};

/// Checks the change of a row that is not the call's own.
pub fn require_unharmed(
    table: &Table,
    change: &RowChange,
    references: &[Reference],
) -> Result<(), SkipReason> {
    let is_harmed = match (&change.before, &change.after) {
        (None, _) => false,
        (Some(_), None) => true,
        (Some(before), Some(after)) => references.iter().any(|reference| {
            let columns = reference.columns.iter().map(|(own, _)| own);
            (reference.acts_on_delete || reference.acts_on_update)
                && table.has_id(&reference.from)
                && changes_any(table, columns, before, after)
        }),
    };
    if is_harmed {
        return Err(skip(title(&table.shape), Harm::Change));
    }
    Ok(())
}

/// Checks a table in which a trigger has inserted a row under a new key. If the undo has brought a
/// deleted row back there, nothing shows whether the two stand for the same thing.
pub fn require_no_duplicate(table: &Table, work: &Work) -> Result<(), SkipReason> {
    let rows = work.rows.iter();
    let mut brought_back = rows.filter(|row| row.was_deleted && row.target.is_some());
    if brought_back.any(|row| row.table.has_id(table.id())) {
        return Err(skip(title(&table.shape), Harm::Duplicate));
    }
    Ok(())
}

fn skip(table: String, harm: Harm) -> SkipReason {
    SkipReason::OtherRows { table, harm }
}

/// Checks the writes whose rows are not known. An update counts as a foreign key's if its parent
/// has changed in a way that could have caused it.
pub async fn require_harmless(
    session: &mut Session<'_>,
    writes: &[TableWrite],
    captured: &[(Table, Vec<Step>)],
) -> Result<(), Stop> {
    let mut updated = Vec::new();
    for write in writes {
        match write.action {
            RowAction::Insert => {}
            RowAction::Delete => return Err(skip(write.table.clone(), Harm::Change).into()),
            RowAction::Update => {
                let shape = session.shape(TableLookup::Id, &write.id).await?;
                updated.extend(shape.map(|shape| (write, shape)));
            }
        }
    }
    let update_of = |id: &String| updated.iter().find(|(_, shape)| shape.ids.contains(id));
    for reference in session.references().await?.iter() {
        if let Some((write, _)) = update_of(&reference.from)
            && (reference.acts_on_update && update_of(&reference.to).is_some()
                || captured.iter().any(|(table, steps)| {
                    steps
                        .iter()
                        .any(|step| updates_referrers(table, step, reference))
                }))
        {
            return Err(skip(write.table.clone(), Harm::PossibleChange).into());
        }
    }
    Ok(())
}

fn updates_referrers(table: &Table, (_, before, after): &Step, reference: &Reference) -> bool {
    let Some(before) = before else { return false };
    let acts = match after {
        Some(_) => reference.acts_on_update,
        None => reference.acts_on_delete && !reference.cascades,
    };
    acts && removes_referred_value(table, reference, before, after.as_ref())
}
