//! Finds out whether other rows refer to an object that an undo would mark for deletion.

use super::SqlStore;
use super::references::referring_condition;
use crate::call::{DataError, Failure};
use crate::dialect::{Reference, all_of, full_name, quoted};
use crate::objects::model::{Entity, Referrer, Relation, Row};

impl SqlStore<'_> {
    /// Refuses if other rows refer to the object. The rows of objects that are marked for deletion
    /// do not count, and neither do the rows of a log.
    pub(super) async fn require_no_referring_rows(
        &mut self,
        entity: &Entity,
        identity: &Row,
    ) -> Result<(), Failure> {
        let head = &entity.head;
        // A row that refers to a table that the object's view joins in does not refer to the
        // object.
        let is_joined_in = |table: &String| {
            let tables = &head.lineage.tables;
            tables.first() != Some(table) && tables.contains(table)
        };
        let mut unseen = Vec::new();
        for referrer in &head.referrers {
            let reference = &referrer.reference;
            if is_joined_in(&reference.to) || self.is_log_of(entity, &reference.from).await? {
                continue;
            }
            let is_unmarked = self.unmarked_conditions(reference);
            if self
                .has_referring_row(head, identity, referrer, is_unmarked)
                .await?
            {
                return Err(DataError::InUse.into());
            }
            if referrer.table.is_none()
                || referrer.referred_columns.is_none()
                || reference.is_filtered
            {
                unseen.push(referrer);
            }
        }
        if unseen.is_empty() {
            return Ok(());
        }

        // Only the database can see these referring rows. It reports them when the row is deleted.
        let delete = async |store: &mut Self| store.try_deleting(entity, identity, &unseen).await;
        let names_unseen_key = |message: &str| {
            unseen.iter().any(|referrer| {
                let name = referrer.reference.name.as_deref();
                message.contains(name.unwrap_or("FOREIGN KEY"))
            })
        };
        match self.probe(delete).await? {
            Err(Failure::Constraint(message)) if names_unseen_key(&message) => {
                Err(DataError::InUse.into())
            }
            Err(Failure::Data(DataError::ReferredTo)) => Err(DataError::InUse.into()),
            Err(failure) if failure.status() > 500 => Err(failure),
            _ => Ok(()),
        }
    }

    /// Returns whether the table with this id is a log of the object: the object's own triggers
    /// fill it, and it stores no object of the map.
    async fn is_log_of(&mut self, entity: &Entity, table: &String) -> Result<bool, Failure> {
        let is_stored_there = |relation: &Relation| {
            relation.table.id == *table || relation.lineage.tables.first() == Some(table)
        };
        let mut relations = self.model.entities.iter().flat_map(Entity::relations);
        if relations.any(is_stored_there) {
            return Ok(false);
        }
        self.is_filled_by_triggers_of(entity, table).await
    }

    /// Deletes the object, to see whether one of `referrers` stops that. It must run in a probe.
    async fn try_deleting(
        &mut self,
        entity: &Entity,
        identity: &Row,
        referrers: &[&Referrer],
    ) -> Result<(), Failure> {
        let head = &entity.head;
        for section in &entity.sections {
            let owner = section.owner_values(entity, identity);
            self.delete_unless_referred(&section.lines, &owner, &[])
                .await?;
        }
        // The referring rows that the connection can see belong to marked objects. They are deleted
        // first, or they would be taken for unseen rows.
        for referrer in referrers {
            if !self.delete_referring_rows(head, identity, referrer).await? {
                return Ok(());
            }
        }
        self.delete_unless_referred(head, identity, referrers)
            .await?;
        self.check_deferred_constraints().await
    }

    /// Deletes the referring rows that the connection can see. Returns whether all of them are
    /// gone.
    async fn delete_referring_rows(
        &mut self,
        head: &Relation,
        identity: &Row,
        referrer: &Referrer,
    ) -> Result<bool, Failure> {
        let (Some(other), Some(referred)) = (&referrer.table, &referrer.referred_columns) else {
            return Ok(true);
        };
        let has_any = self.has_referring_row(head, identity, referrer, Vec::new());
        if !has_any.await? {
            return Ok(true);
        }
        let mut binder = self.binder();
        let table = full_name(&head.table);
        let matches = binder.equal_to_in("doomed.", identity);
        let refers = referring_condition(referred, &referrer.reference);
        let doomed = format!("SELECT 1 FROM {table} doomed WHERE {matches} AND {refers}");
        let other = full_name(other);
        let statement = format!("DELETE FROM {other} AS other WHERE EXISTS ({doomed})");
        self.execute(statement, binder).await?;
        let has_any_left = self.has_referring_row(head, identity, referrer, Vec::new());
        Ok(!has_any_left.await?)
    }

    /// Returns the conditions that the referring row `other` is neither a marked object nor a line
    /// of one.
    fn unmarked_conditions(&self, reference: &Reference) -> Vec<String> {
        let mut conditions = Vec::new();
        for entity in &self.model.entities {
            let own_table = (&entity.head, &entity.key);
            let sections = entity.sections.iter();
            let section_tables = sections.map(|section| (&section.lines, &section.owner));
            for (relation, link) in std::iter::once(own_table).chain(section_tables) {
                if let Some(condition) = self.unmarked_condition(reference, entity, relation, link)
                {
                    conditions.push(condition);
                }
            }
        }
        conditions
    }

    /// `link` names the columns of `relation` that hold the key of `entity`. Returns `None` if the
    /// entity has no deletion mark, or if those columns are not readable in the referring table.
    fn unmarked_condition(
        &self,
        reference: &Reference,
        entity: &Entity,
        relation: &Relation,
        link: &[String],
    ) -> Option<String> {
        let mark = quoted(entity.deletion_mark.as_ref()?);
        let mut comparisons = Vec::new();
        for (key, name) in entity.key.iter().zip(link) {
            let (table, column) = relation.original(name)?;
            if table.id != reference.from || column.is_unreadable {
                return None;
            }
            let cast = if entity.head.column(key)?.kind == column.kind {
                ""
            } else {
                self.model.dialect.mixed_comparison_cast()
            };
            let key = quoted(key);
            let column = quoted(&column.name);
            comparisons.push(format!("marked.{key}{cast} = other.{column}{cast}"));
        }
        if comparisons.is_empty() {
            return None;
        }
        let table = full_name(&entity.head.table);
        let is_owner = all_of(comparisons);
        let is_marked = format!("CAST(marked.{mark} AS integer) <> 0");
        Some(format!(
            "NOT EXISTS (SELECT 1 FROM {table} marked WHERE {is_owner} AND {is_marked})"
        ))
    }
}
