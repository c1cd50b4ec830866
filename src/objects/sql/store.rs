//! Implements the store's traits with SQL. Their documentation is in `objects::store`.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::SqlStore;
use crate::call::{DataError, Failure};
use crate::dialect::Savepoint;
use crate::objects::model::{Column, Entity, ObjectState, Row, Section, Version};
use crate::objects::rules::line_changes::LineChanges;
use crate::objects::rules::scope::{Restriction, Scope};
use crate::objects::store::{
    AttemptWrites, Drift, ObjectChange, ObjectStore, Saved, UndoStore, VersionedWrite,
};

impl ObjectStore for SqlStore<'_> {
    async fn lock(&mut self, entity: &Entity) -> Result<(), Failure> {
        // A unique key already stops two writers from creating the same object.
        let has_unique_key = entity.constant.is_none()
            && entity.period.is_none()
            && entity.dimensions.is_empty()
            && entity.key == entity.head.primary_key();
        let links = self.model.links(entity);
        if has_unique_key && links.iter().all(|link| link.loose_pair().is_none()) {
            return Ok(());
        }
        self.lock_name(&entity.head.table.id);
        Ok(())
    }

    async fn read(
        &mut self,
        entity: &Entity,
        key: &Row,
        scope: &Scope,
    ) -> Result<Option<ObjectState>, Failure> {
        self.read_object(entity, key, scope).await
    }

    async fn links_in_scope(
        &mut self,
        restriction: &Restriction,
        links: &[Value],
    ) -> Result<Vec<Value>, Failure> {
        self.select_links_in_scope(restriction, links).await
    }

    async fn exists(&mut self, entity: &Entity, identity: &Row) -> Result<bool, Failure> {
        let rows = self.read_first_rows(&entity.head, identity, 1).await?;
        Ok(!rows.is_empty())
    }

    async fn create(&mut self, entity: &Entity, row: Row) -> Result<Row, Failure> {
        self.create_object(entity, row).await
    }

    async fn update(
        &mut self,
        entity: &Entity,
        old: &ObjectState,
        changes: Row,
        reset: &[&Column],
    ) -> Result<(), Failure> {
        self.update_without_adopting(entity, old, changes, reset)
            .await
    }

    async fn replace_lines(
        &mut self,
        section: &Section,
        changes: LineChanges<'_>,
    ) -> Result<(), Failure> {
        self.change_lines_without_adopting(section, changes).await
    }

    async fn delete(&mut self, entity: &Entity, identity: &Row) -> Result<(), Failure> {
        for section in &entity.sections {
            let owner = section.owner_values(entity, identity);
            self.delete_rows(&section.lines, &owner).await?;
        }
        self.delete_one(&entity.head, identity).await
    }

    async fn post(
        &mut self,
        document: &Entity,
        identity: &Row,
        scopes: &[Scope],
    ) -> Result<(), Failure> {
        for (index, register) in self.model.registers(document).enumerate() {
            let scope = &scopes[index];
            self.insert_movements(document, identity, index, scope)
                .await?;
            if scope.is_limited()
                && self
                    .has_movements_outside(document, identity, register, scope)
                    .await?
            {
                return Err(scope.refusal());
            }
        }
        Ok(())
    }

    async fn unpost(&mut self, document: &Entity, identity: &Row) -> Result<(), Failure> {
        self.delete_movements(document, identity).await
    }

    async fn has_movements_outside(
        &mut self,
        document: &Entity,
        identity: &Row,
        register: &Entity,
        scope: &Scope,
    ) -> Result<bool, Failure> {
        let recorder = register.recorder_values(document, identity);
        self.has_rows_outside(&register.head, &recorder, scope)
            .await
    }

    async fn require_unused_key(&mut self, entity: &Entity, row: &Row) -> Result<(), Failure> {
        self.require_new_key(entity, row).await?;
        if self.has_leftovers(entity, row).await? {
            return Err(DataError::LeftoverLines(entity.name()).into());
        }
        Ok(())
    }

    async fn recreate(&mut self, entity: &Entity, row: &Row) -> Result<(), Failure> {
        self.recreate_object(entity, row).await
    }

    async fn reapply(
        &mut self,
        entity: &Entity,
        identity: &Row,
        values: Row,
    ) -> Result<(), Failure> {
        let Some(current) = self.read_rows(&entity.head, identity).await?.pop() else {
            return Ok(());
        };
        // This update may set nothing but a stamp, and a table is free to ignore such an update.
        let has_ignored_write = self.has_ignored_write;
        self.update_row(&entity.head, identity, &current, values, &[])
            .await?;
        self.has_ignored_write = has_ignored_write;
        Ok(())
    }

    async fn versions(
        &mut self,
        entity: &Entity,
        identity: &Row,
        last: i64,
        count: usize,
    ) -> Result<Vec<Version>, Failure> {
        self.select_versions(entity, identity, last, count).await
    }

    async fn save(&mut self, entity: &Entity, change: ObjectChange<'_>) -> Result<Saved, Failure> {
        Ok(Saved {
            version: self.record(entity, change).await?,
            state: None,
            altered: Vec::new(),
        })
    }
}

impl UndoStore for SqlStore<'_> {
    async fn writes_of(
        &mut self,
        user: &str,
        period: RangeInclusive<i64>,
    ) -> Result<Vec<VersionedWrite>, Failure> {
        self.select_writes(user, period).await
    }

    async fn attempt<T>(
        &mut self,
        name: &'static str,
        work: impl AsyncFnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<Result<T, Failure>, Failure> {
        let name = format!("routegate_{name}");
        self.savepoint(Savepoint::Create, &name).await?;
        self.has_ignored_write = false;
        let result = match work(self).await {
            Ok(value) => Ok(value),
            Err(refusal) if refusal.status() < 500 => {
                self.savepoint(Savepoint::RollBack, &name).await?;
                Err(refusal)
            }
            Err(failure) => return Err(failure),
        };
        self.savepoint(Savepoint::Release, &name).await?;
        Ok(result)
    }

    async fn verify_attempt(&mut self) -> Result<AttemptWrites, Failure> {
        self.check_deferred_constraints().await?;
        if self.has_ignored_write {
            Ok(AttemptWrites::SomeIgnored)
        } else {
            Ok(AttemptWrites::AllApplied)
        }
    }

    async fn restore_movements(
        &mut self,
        register: &Entity,
        movements: &[Row],
    ) -> Result<(), Failure> {
        self.reinsert_rows(&register.head, movements.to_vec()).await
    }

    async fn has_leftovers(&mut self, entity: &Entity, identity: &Row) -> Result<bool, Failure> {
        Ok(self.count_owned_rows(entity, identity).await? > 0)
    }

    async fn are_stamps(&mut self, drift: Drift<'_>) -> Result<bool, Failure> {
        self.are_stamped_by_triggers(drift).await
    }

    async fn require_unreferenced(
        &mut self,
        entity: &Entity,
        identity: &Row,
    ) -> Result<(), Failure> {
        self.require_no_referring_rows(entity, identity).await
    }
}
