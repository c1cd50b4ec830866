//! Skips a call whose undo has deleted a row that is not the call's own, or has changed such a row
//! through a foreign key.
//!
//! `referrers` predicts what the undo's own statements would do. This looks at what has happened,
//! so it also covers triggers and the cascades that they start.

use super::changes::{RowChange, Step};
use super::outcome::{RowAction, SkipReason, Stop};
use super::referrers::{changes_any, removes_referred_value};
use super::session::Session;
use super::side_effects::TableWrite;
use super::table::{Table, title};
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
        let table = title(&table.shape);
        return Err(SkipReason::OtherRows { table });
    }
    Ok(())
}

/// Checks the writes whose rows are not known. An update counts as a foreign key's if its parent
/// has changed in a way that could have caused it.
pub async fn require_harmless(
    session: &mut Session<'_>,
    writes: &[TableWrite],
    captured: &[(Table, Vec<Step>)],
) -> Result<(), Stop> {
    let skip = |write: &TableWrite| {
        let table = write.table.clone();
        Err(SkipReason::OtherRows { table }.into())
    };
    let mut updated = Vec::new();
    for write in writes {
        match write.action {
            RowAction::Insert => {}
            RowAction::Delete => return skip(write),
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
            return skip(write);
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
