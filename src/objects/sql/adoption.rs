//! Keeps a write from adopting rows whose parent is gone.
//!
//! Such rows are in nobody's scope. A row that got the value which they refer to would bring them
//! into the scope of its writer.

use std::collections::HashSet;

use serde::Deserialize;

use super::SqlStore;
use crate::call::{DataError, Failure};
use crate::dialect::{Savepoint, full_name};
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
        let update = async |store: &mut Self| {
            store
                .update_row(head, &identity, &old.row, changes.clone(), reset)
                .await
        };
        if has_other_parent_keys(entity) {
            self.without_adopting(head, &identity, update).await
        } else {
            update(self).await
        }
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
        #[derive(Deserialize)]
        struct Count {
            n: usize,
        }
        let mut count = 0;
        for children in &parent.children {
            let Some(key) = row.get(&children.key).filter(|key| !key.is_null()) else {
                continue;
            };
            let as_link = Row::from_iter([(children.link.clone(), key.clone())]);
            let mut binder = self.binder();
            let link = self.model.children_link(parent, children);
            let refers = link.same_owner_condition(&as_link, &mut binder);
            let table = full_name(&children.table);
            let query = format!("SELECT count(*) AS n FROM {table} WHERE {refers}");
            let counts: Vec<Count> = self.select(query, binder).await?;
            count += counts.first().map_or(0, |count| count.n);
        }
        Ok(count)
    }

    /// Makes a write to the rows of `parent` that match `filter`, and refuses it if it adopts rows.
    ///
    /// If rows refer to a value that the write has added, it is taken back. Rows that are then gone
    /// were made by its own triggers, and it is made again. A counter may give it other values the
    /// second time, so it must end with as many children as its triggers made the first time.
    async fn without_adopting(
        &mut self,
        parent: &Relation,
        filter: &Row,
        write: impl AsyncFn(&mut Self) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let old_rows = self.read_rows(parent, filter).await?;
        let mut made_by_triggers = None;
        self.savepoint(Savepoint::Create, SAVEPOINT).await?;
        loop {
            write(self).await?;
            let rows = self.read_rows(parent, filter).await?;
            let added = added_keys(parent, &old_rows, &rows);
            let children = self.count_children_of_all(parent, &added).await?;
            if children == 0 || made_by_triggers == Some(children) {
                return self.savepoint(Savepoint::Release, SAVEPOINT).await;
            }
            self.savepoint(Savepoint::RollBack, SAVEPOINT).await?;
            if made_by_triggers.is_some() || self.count_children_of_all(parent, &added).await? > 0 {
                return Err(DataError::LeftoverLines(parent.table.title()).into());
            }
            made_by_triggers = Some(children);
        }
    }

    async fn count_children_of_all(
        &mut self,
        parent: &Relation,
        keys: &[Row],
    ) -> Result<usize, Failure> {
        let mut count = 0;
        for key in keys {
            count += self.count_children(parent, key).await?;
        }
        Ok(count)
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
