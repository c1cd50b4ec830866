//! Finds out whether an object that an undo would mark for deletion is in use.

use crate::call::{DataError, Failure};
use crate::objects::model::Entity;
use crate::objects::model::Row;
use crate::objects::model::{Referrer, Relation};
use crate::objects::sql::SqlStore;
use crate::objects::sql::references::referring_condition;
use crate::objects::sql::statement::{all_of, full_name, quoted};
use crate::sources::sql::schema::Reference;

impl SqlStore<'_> {
    /// Refuses if other rows refer to the object. An object that is marked for deletion no longer counts, nor do its lines.
    pub async fn require_no_referring_rows(
        &mut self,
        entity: &Entity,
        identity: &Row,
    ) -> Result<(), Failure> {
        let head = &entity.head;
        let joined = head.lineage.tables.get(1..).unwrap_or_default();
        let is_own = |id: &String| head.lineage.tables.first() == Some(id) || !joined.contains(id);
        let mut unseen = Vec::new();
        for referrer in head
            .referrers
            .iter()
            .filter(|referrer| is_own(&referrer.reference.to))
        {
            if self.is_log_of(entity, &referrer.reference.from).await? {
                continue;
            }
            if self
                .has_referring_row(head, identity, referrer, self.unmarked(&referrer.reference))
                .await?
            {
                return Err(DataError::InUse.into());
            }
            if referrer.table.is_none()
                || referrer.referred_columns.is_none()
                || referrer.reference.is_filtered
            {
                unseen.push(referrer);
            }
        }
        if unseen.is_empty() {
            return Ok(());
        }
        // Only the database knows of these, and it tells when the row is deleted.
        let deleted = self
            .probe(async |session| session.try_deleting(entity, identity, &unseen).await)
            .await?;
        let is_named = |message: &str| {
            unseen.iter().any(|referrer| {
                message.contains(referrer.reference.name.as_deref().unwrap_or("FOREIGN KEY"))
            })
        };
        match deleted {
            Err(Failure::Constraint(message)) if is_named(&message) => Err(DataError::InUse.into()),
            Err(Failure::Data(DataError::Referred)) => Err(DataError::InUse.into()),
            Err(failure) if failure.status() > 500 => Err(failure),
            _ => Ok(()),
        }
    }

    /// Whether the object's own triggers fill the table with this id, and no other object of the map is kept there.
    async fn is_log_of(&mut self, entity: &Entity, table: &String) -> Result<bool, Failure> {
        let is_kept_there =
            |own: &Relation| own.table.id == *table || own.lineage.tables.first() == Some(table);
        let is_mapped = self
            .model
            .entities
            .iter()
            .flat_map(Entity::relations)
            .any(is_kept_there);
        Ok(!is_mapped && self.is_filled_by_triggers_of(entity, table).await?)
    }

    async fn try_deleting(
        &mut self,
        entity: &Entity,
        identity: &Row,
        referrers: &[&Referrer],
    ) -> Result<(), Failure> {
        let head = &entity.head;
        for section in &entity.sections {
            self.delete_unless_referred(
                &section.lines,
                &section.owner_values(entity, identity),
                &[],
            )
            .await?;
        }
        // The referring rows in sight are those of marked objects, and would pass for unseen ones.
        for referrer in referrers {
            let (Some(other), Some(own)) = (&referrer.table, &referrer.referred_columns) else {
                continue;
            };
            if !self
                .has_referring_row(head, identity, referrer, Vec::new())
                .await?
            {
                continue;
            }
            let mut binder = self.binder();
            let (row, refers) = (
                binder.equal_to_in("doomed.", identity),
                referring_condition(own, &referrer.reference),
            );
            let doomed = format!(
                "SELECT 1 FROM {} doomed WHERE {row} AND {refers}",
                full_name(&head.table)
            );
            self.execute(
                format!(
                    "DELETE FROM {} AS other WHERE EXISTS ({doomed})",
                    full_name(other)
                ),
                binder,
            )
            .await?;
            if self
                .has_referring_row(head, identity, referrer, Vec::new())
                .await?
            {
                return Ok(());
            }
        }
        self.delete_unless_referred(head, identity, referrers)
            .await?;
        self.check_deferred_constraints().await
    }

    /// The conditions that the referring row `other` is no part of an object that is marked for deletion.
    fn unmarked(&self, reference: &Reference) -> Vec<String> {
        let condition = |entity: &Entity, relation: &Relation, link: &[String]| {
            let pair = |(key, own): (&String, &String)| {
                let (table, column) = relation.original(own)?;
                let cast = if entity.head.column(key)?.kind == column.kind {
                    ""
                } else {
                    self.model.dialect.mixed_comparison_cast()
                };
                (table.id == reference.from && !column.is_unreadable).then(|| {
                    format!(
                        "marked.{}{cast} = other.{}{cast}",
                        quoted(key),
                        quoted(&column.name)
                    )
                })
            };
            let pairs: Vec<_> = entity
                .key
                .iter()
                .zip(link)
                .map(pair)
                .collect::<Option<_>>()?;
            let (table, mark) = (
                full_name(&entity.head.table),
                quoted(entity.deletion_mark.as_ref()?),
            );
            let is_marked = format!("CAST(marked.{mark} AS integer) <> 0");
            (!pairs.is_empty()).then(|| {
                format!(
                    "NOT EXISTS (SELECT 1 FROM {table} marked WHERE {} AND {is_marked})",
                    all_of(pairs)
                )
            })
        };
        let mut conditions = Vec::new();
        for entity in &self.model.entities {
            conditions.extend(condition(entity, &entity.head, &entity.key));
            conditions.extend(
                entity
                    .sections
                    .iter()
                    .filter_map(|own| condition(entity, &own.lines, &own.owner)),
            );
        }
        conditions
    }
}
