//! Keeps a write from adopting rows whose parent is gone.
//!
//! Such rows are in nobody's scope. A row that got the value which they refer to would bring them
//! into the scope of its writer.

use std::collections::HashSet;

use serde::Deserialize;

use super::SqlStore;
use super::statement::Binder;
use crate::call::{DataError, Failure};
use crate::dialect::{Savepoint, full_name, quoted};
use crate::objects::model::{Column, Entity, ObjectState, Relation, Row, Section, pick_columns};
use crate::objects::rules::line_changes::LineChanges;

const SAVEPOINT: &str = "routegate_adoption";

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
        if !has_other_parent_keys(entity) {
            return self
                .update_row(head, &identity, &old.row, changes, reset)
                .await;
        }
        let update = async |store: &mut Self| {
            store
                .update_row(head, &identity, &old.row, changes.clone(), reset)
                .await
        };
        self.without_adopting(head, &identity, update).await
    }

    pub(super) async fn change_lines_without_adopting(
        &mut self,
        section: &Section,
        changes: LineChanges<'_>,
    ) -> Result<(), Failure> {
        if section.lines.children.is_empty() {
            return self.apply_line_changes(section, changes).await;
        }
        let apply =
            async |store: &mut Self| store.apply_line_changes(section, changes.clone()).await;
        self.without_adopting(&section.lines, &changes.owner, apply)
            .await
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

    /// Returns the number of rows that refer to a value in `row`.
    pub(super) async fn count_children(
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
            count += self.count_rows(&from, binder).await?;
        }
        Ok(count)
    }

    /// Makes a write to the rows of `parent` that match `filter`, and refuses it if it adopts rows.
    ///
    /// If rows refer to a value that the write has added, it is taken back. Rows that are then gone
    /// were made by its own triggers, and it is made again. A counter may give it other values the
    /// second time, so it must then leave as many rows without a parent as it found.
    async fn without_adopting(
        &mut self,
        parent: &Relation,
        filter: &Row,
        write: impl AsyncFn(&mut Self) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let old_rows = self.read_rows(parent, filter).await?;
        self.savepoint(Savepoint::Create, SAVEPOINT).await?;
        write(self).await?;
        let rows = self.read_rows(parent, filter).await?;
        let added = added_keys(parent, &old_rows, &rows);
        if self.has_children(parent, &added).await? {
            let refusal = || DataError::LeftoverLines(parent.table.title()).into();
            self.savepoint(Savepoint::RollBack, SAVEPOINT).await?;
            if self.has_children(parent, &added).await? {
                return Err(refusal());
            }
            let orphans = self.count_orphans(parent).await?;
            write(self).await?;
            if orphans > 0 && self.count_orphans(parent).await? < orphans {
                return Err(refusal());
            }
        }
        self.savepoint(Savepoint::Release, SAVEPOINT).await
    }

    /// This reads all the children, so it is used only where their parent's key is not known.
    async fn count_orphans(&mut self, parent: &Relation) -> Result<usize, Failure> {
        let parents = full_name(&parent.table);
        let mut count = 0;
        for children in &parent.children {
            let table = full_name(&children.table);
            let link = quoted(&children.link);
            let key = quoted(&children.key);
            let from = format!(
                "{table} child WHERE child.{link} IS NOT NULL \
                AND NOT EXISTS (SELECT 1 FROM {parents} parent WHERE parent.{key} = child.{link})"
            );
            count += self.count_rows(&from, self.binder()).await?;
        }
        Ok(count)
    }

    /// `from` is the text that follows FROM.
    async fn count_rows(&mut self, from: &str, binder: Binder) -> Result<usize, Failure> {
        #[derive(Deserialize)]
        struct Count {
            n: usize,
        }
        let query = format!("SELECT count(*) AS n FROM {from}");
        let counts: Vec<Count> = self.select(query, binder).await?;
        Ok(counts.first().map_or(0, |count| count.n))
    }

    async fn has_children(&mut self, parent: &Relation, keys: &[Row]) -> Result<bool, Failure> {
        for key in keys {
            if self.count_children(parent, key).await? > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Returns each value in `rows` that children could refer to, and that no old row had.
fn added_keys(parent: &Relation, old_rows: &[Row], rows: &[Row]) -> Vec<Row> {
    let names = parent.parent_keys();
    let keys_of = |row: &Row| pick_columns(row, &names);
    let mut known: HashSet<_> = old_rows.iter().flat_map(keys_of).collect();
    rows.iter()
        .flat_map(keys_of)
        .filter(|key| known.insert(key.clone()))
        .map(|key| Row::from_iter([key]))
        .collect()
}

/// Returns whether children refer to a column outside the object's identity.
fn has_other_parent_keys(entity: &Entity) -> bool {
    let mut children = entity.head.children.iter();
    children.any(|children| !entity.identity.contains(&children.key))
}
