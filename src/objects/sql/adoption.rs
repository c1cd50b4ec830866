//! Keeps a write from adopting rows whose parent is gone.
//!
//! Such rows are in nobody's scope. A row that got the value which they refer to would bring them
//! into the scope of its writer.

use std::collections::HashSet;

use super::SqlStore;
use crate::call::{DataError, Failure};
use crate::dialect::{Savepoint, full_name};
use crate::objects::model::{Column, Entity, ObjectState, Relation, Row, Section, pick_columns};
use crate::objects::rules::line_changes::LineChanges;

const SAVEPOINT: &str = "routegate_adoption";

/// A write that can still be taken back. It changes the rows of `parent` that match `filter`.
struct Trial<'a> {
    parent: &'a Relation,
    filter: &'a Row,
    old_rows: Vec<Row>,
}

impl SqlStore<'_> {
    pub(super) async fn update_without_adopting(
        &mut self,
        entity: &Entity,
        old: &ObjectState,
        changes: Row,
        reset: &[&Column],
    ) -> Result<(), Failure> {
        let head = &entity.head;
        let identity = old.identity(entity);
        if has_other_parent_keys(entity) {
            let trial = self.begin_trial(head, &identity).await?;
            self.update_row(head, &identity, &old.row, changes.clone(), reset)
                .await?;
            if self.keep_trial(trial).await? {
                return Ok(());
            }
        }
        self.update_row(head, &identity, &old.row, changes, reset)
            .await
    }

    pub(super) async fn change_lines_without_adopting(
        &mut self,
        section: &Section,
        changes: LineChanges<'_>,
    ) -> Result<(), Failure> {
        if !section.lines.children.is_empty() {
            let trial = self.begin_trial(&section.lines, &changes.owner).await?;
            self.apply_line_changes(section, changes.clone()).await?;
            if self.keep_trial(trial).await? {
                return Ok(());
            }
        }
        self.apply_line_changes(section, changes).await
    }

    /// Returns `identity` with the object's other values that children may refer to.
    pub(super) async fn with_parent_keys(
        &mut self,
        entity: &Entity,
        identity: &Row,
    ) -> Result<Row, Failure> {
        let mut keys = identity.clone();
        if has_other_parent_keys(entity) {
            for row in self.read_rows(&entity.head, identity).await? {
                keys.extend(pick_columns(&row, &entity.head.parent_keys()));
            }
        }
        Ok(keys)
    }

    /// Returns the number of tables in which rows refer to a value in `row`.
    pub(super) async fn count_tables_with_children(
        &mut self,
        parent: &Relation,
        row: &Row,
    ) -> Result<usize, Failure> {
        let mut count = 0;
        for children in &parent.children {
            let Some(key) = row.get(&children.key).filter(|key| !key.is_null()) else {
                continue;
            };
            let as_link = Row::from_iter([(children.link.clone(), key.clone())]);
            let mut binder = self.binder();
            let link = self.model.children_link(parent, children);
            let refers = link.same_owner_condition(&as_link, &mut binder);
            let from = format!("{} WHERE {refers}", full_name(&children.table));
            count += usize::from(self.has_rows(&from, binder).await?);
        }
        Ok(count)
    }

    async fn begin_trial<'t>(
        &mut self,
        parent: &'t Relation,
        filter: &'t Row,
    ) -> Result<Trial<'t>, Failure> {
        let old_rows = self.read_rows(parent, filter).await?;
        self.savepoint(Savepoint::Create, SAVEPOINT).await?;
        Ok(Trial {
            parent,
            filter,
            old_rows,
        })
    }

    /// Keeps the write, and returns true, if no row refers to a value that it has added.
    ///
    /// Otherwise the write is taken back. It is refused if such rows remain. If they are gone, its
    /// own triggers had made them, and it must be made again.
    async fn keep_trial(&mut self, trial: Trial<'_>) -> Result<bool, Failure> {
        let rows = self.read_rows(trial.parent, trial.filter).await?;
        let added = trial.added_keys(&rows);
        let is_kept = !self.has_children(trial.parent, &added).await?;
        if !is_kept {
            self.savepoint(Savepoint::RollBack, SAVEPOINT).await?;
            if self.has_children(trial.parent, &added).await? {
                return Err(DataError::LeftoverLines(trial.parent.table.title()).into());
            }
        }
        self.savepoint(Savepoint::Release, SAVEPOINT).await?;
        Ok(is_kept)
    }

    async fn has_children(&mut self, parent: &Relation, keys: &[Row]) -> Result<bool, Failure> {
        for key in keys {
            if self.count_tables_with_children(parent, key).await? > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Trial<'_> {
    /// Returns each value in `rows` that children could refer to, and that no old row had.
    fn added_keys(&self, rows: &[Row]) -> Vec<Row> {
        let names = self.parent.parent_keys();
        let keys_of = |row: &Row| pick_columns(row, &names);
        let mut known: HashSet<_> = self.old_rows.iter().flat_map(keys_of).collect();
        rows.iter()
            .flat_map(keys_of)
            .filter(|key| known.insert(key.clone()))
            .map(|key| Row::from_iter([key]))
            .collect()
    }
}

/// Returns whether children refer to a column outside the object's identity.
fn has_other_parent_keys(entity: &Entity) -> bool {
    let mut children = entity.head.children.iter();
    children.any(|children| !entity.identity.contains(&children.key))
}
