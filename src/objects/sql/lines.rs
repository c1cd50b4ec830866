//! Writes the changes to an object's lines that `rules::line_changes` has worked out.

use super::SqlStore;
use super::rows::writable_fields;
use crate::call::Failure;
use crate::dialect::Savepoint;
use crate::objects::model::{Row, Section, pick_columns};
use crate::objects::rules::line_changes::{LineChanges, LineUpdate};

const SAVEPOINT: &str = "routegate_lines";

impl SqlStore<'_> {
    pub(super) async fn apply_line_changes(
        &mut self,
        section: &Section,
        changes: LineChanges<'_>,
    ) -> Result<(), Failure> {
        let relation = &section.lines;
        if changes.updated.is_empty() && !changes.removed.is_empty() {
            self.delete_rows(relation, &changes.owner).await?;
        } else {
            for line in changes.removed {
                self.delete_rows(relation, &line_filter(section, line))
                    .await?;
            }
        }
        self.update_or_rewrite_lines(section, changes.updated)
            .await?;
        if changes.are_restored {
            return self.reinsert_rows(relation, changes.added).await;
        }
        let added = changes.added.into_iter();
        let added: Vec<_> = added.map(|line| writable_fields(relation, line)).collect();
        self.insert_rows(relation, &added).await
    }

    /// Two lines that swap a unique value cannot be updated one at a time. So if the updates break
    /// a constraint, all the lines are deleted and inserted again.
    async fn update_or_rewrite_lines(
        &mut self,
        section: &Section,
        updates: Vec<LineUpdate<'_>>,
    ) -> Result<(), Failure> {
        if updates.len() <= 1 {
            return self.update_lines(section, &updates).await;
        }
        let relation = &section.lines;
        self.savepoint(Savepoint::Create, SAVEPOINT).await?;
        let collision = match self.update_lines(section, &updates).await {
            Ok(()) => return self.savepoint(Savepoint::Release, SAVEPOINT).await,
            Err(collision @ Failure::Constraint(_)) if relation.unreadable.is_empty() => collision,
            Err(failure) => return Err(failure),
        };
        self.savepoint(Savepoint::RollBack, SAVEPOINT).await?;
        let mut rows = Vec::new();
        for LineUpdate {
            old, new, reset, ..
        } in updates
        {
            let filter = line_filter(section, old);
            if self.delete_rows(relation, &filter).await.is_err() {
                return Err(collision);
            }
            let mut row = old.clone();
            for column in reset {
                row.shift_remove(&column.name);
            }
            row.extend(new);
            rows.push(writable_fields(relation, row));
        }
        self.insert_rows(relation, &rows).await
    }

    async fn update_lines(
        &mut self,
        section: &Section,
        updates: &[LineUpdate<'_>],
    ) -> Result<(), Failure> {
        for LineUpdate {
            old, new, reset, ..
        } in updates
        {
            let filter = line_filter(section, old);
            self.update_row(&section.lines, &filter, old, new.clone(), reset)
                .await?;
        }
        Ok(())
    }
}

/// Returns the values that find one line. Its key alone may not be enough, because some engines let
/// the lines of two objects both have NULL there.
fn line_filter(section: &Section, line: &Row) -> Row {
    let columns = [section.lines.primary_key(), section.owner.clone()].concat();
    pick_columns(line, &columns)
}
