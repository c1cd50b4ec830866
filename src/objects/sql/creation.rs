//! Inserts the row of a new object, under a key that nothing else has.

use serde_json::Value;

use crate::call::{DataError, Failure};
use crate::dialect::Savepoint;
use crate::objects::model::Entity;
use crate::objects::model::Row;
use crate::objects::model::relation::Relation;
use crate::objects::rules::scope::Scope;
use crate::objects::rules::value::pick_columns;
use crate::objects::sql::Session;
use crate::objects::sql::rows::counter;
use crate::objects::sql::statement::{full_name, quoted, select_list};
use crate::sources::sql::schema::Column;

/// How many keys of the database's own choice are tried for one that has no lines left under it.
const MAX_ATTEMPTS: usize = 20;

impl Session<'_> {
    /// Returns its identity. It has no lines or movements but those that the table's triggers have made.
    pub async fn create(&mut self, entity: &Entity, mut row: Row) -> Result<Row, Failure> {
        if !entity.has_owned_rows() {
            return self.insert_head(entity, row).await;
        }
        let is_key_given = entity.key.iter().all(|name| row.contains_key(name));
        let mut made_by_triggers = 0;
        self.savepoint(Savepoint::Create, "routegate_new").await?;
        for _ in 0..MAX_ATTEMPTS {
            let identity = self.insert_head(entity, row.clone()).await?;
            self.require_distinct_key(entity, &identity).await?;
            let parts = self.count_owned_rows(entity, &identity).await?;
            if parts == 0 || parts == made_by_triggers {
                return self
                    .savepoint(Savepoint::Release, "routegate_new")
                    .await
                    .map(|()| identity);
            }
            // What is still there without the insert was there before it.
            self.savepoint(Savepoint::RollBack, "routegate_new").await?;
            if self.count_owned_rows(entity, &identity).await? == 0 {
                made_by_triggers = parts;
                let is_settable = |own: &Column| !own.refuses_inserts && !own.is_generated();
                row.extend(
                    identity
                        .into_iter()
                        .filter(|(name, _)| entity.head.column(name).is_some_and(is_settable)),
                );
            } else if is_key_given {
                break;
            } else if self.model.dialect.reuses_counter_values() {
                row.extend(self.unused_number(entity).await?);
            }
        }
        Err(DataError::LeftoverLines(entity.name()).into())
    }

    /// For an object that is brought back, whose key may have got other lines since.
    pub async fn require_vacant(&mut self, entity: &Entity, row: &Row) -> Result<(), Failure> {
        self.require_new_key(entity, row).await?;
        match self.count_owned_rows(entity, row).await? {
            0 => Ok(()),
            _ => Err(DataError::LeftoverLines(entity.name()).into()),
        }
    }

    /// How many lines and movements there are under the key in `row`.
    pub async fn count_owned_rows(&mut self, entity: &Entity, row: &Row) -> Result<usize, Failure> {
        let mut count = 0;
        for section in &entity.sections {
            count += self
                .read_rows(&section.lines, &section.owner_values(entity, row))
                .await?
                .len();
        }
        for register in self.model.registers(entity) {
            let movements = self
                .read_rows(&register.head, &register.recorder_values(entity, row))
                .await?
                .len();
            if movements > 0 && !self.shares_recorder(entity, register, row).await? {
                count += movements;
            }
        }
        Ok(count)
    }

    /// SQLite would give the same number again, so this is one above every owner's.
    async fn unused_number(&mut self, entity: &Entity) -> Result<Row, Failure> {
        let Some(key) = counter(&entity.head)
            .filter(|own| own.filler.is_some() && entity.key == [own.name.as_str()])
        else {
            return Ok(Row::new());
        };
        let sections = entity
            .sections
            .iter()
            .map(|section| (&section.lines, section.owner.first()));
        let registers = self
            .model
            .registers(entity)
            .map(|register| (&register.head, register.recorder.as_ref()));
        let largest = |(relation, owner): (&Relation, Option<&String>)| {
            Some(format!(
                "SELECT max(CAST({} AS INTEGER)) AS n FROM {}",
                quoted(owner?),
                full_name(&relation.table)
            ))
        };
        let all: Vec<_> = sections
            .chain(registers)
            .chain([(&entity.head, Some(&key.name))])
            .filter_map(largest)
            .collect();
        let query = format!(
            "SELECT max(n) + 1 AS {} FROM ({})",
            quoted(&key.name),
            all.join(" UNION ALL ")
        );
        Ok(self
            .select(query, self.binder())
            .await?
            .pop()
            .unwrap_or_default())
    }

    async fn insert_head(&mut self, entity: &Entity, mut row: Row) -> Result<Row, Failure> {
        let head = &entity.head;
        if !head.table.hides_new_rows {
            self.require_new_key(entity, &row).await?;
            return Ok(pick_columns(
                &self.insert_one(head, &row, &entity.identity).await?,
                &entity.identity,
            ));
        }
        // The new row can be found only by a key that is known beforehand.
        for column in entity.identity.iter().filter_map(|name| head.column(name)) {
            if !row.contains_key(&column.name) {
                let needed = || match head.hidden.contains(&column.name) {
                    true => DataError::OutOfScope(entity.name()),
                    false => DataError::KeyNeeded {
                        name: entity.name(),
                        field: column.name.clone(),
                    },
                };
                row.insert(
                    column.name.clone(),
                    self.default_value(head, column).await?.ok_or_else(needed)?,
                );
            }
        }
        self.require_new_key(entity, &row).await?;
        self.insert(head, std::slice::from_ref(&row)).await?;
        let new = self
            .find(
                entity,
                &pick_columns(&row, &entity.identity),
                &Scope::default(),
            )
            .await?;
        Ok(new.ok_or(DataError::Ignored)?.identity(entity))
    }

    /// A rule or a view's trigger may ignore or replace a row that is there, which would then pass for the new one.
    async fn require_new_key(&mut self, entity: &Entity, row: &Row) -> Result<(), Failure> {
        let head = &entity.head;
        if !head.table.is_view && !head.table.hides_new_rows {
            return Ok(());
        }
        let real = head
            .lineage
            .tables
            .first()
            .and_then(|id| head.find_table(id));
        let primary = real.and_then(|table| {
            let shown = |column: &Column| {
                head.lineage
                    .copy_of(&table.id, &column.name)
                    .map(str::to_owned)
            };
            table
                .key()
                .into_iter()
                .map(shown)
                .collect::<Option<Vec<_>>>()
        });
        for key in [Some(&entity.identity), primary.as_ref()]
            .into_iter()
            .flatten()
        {
            let mut binder = self.binder();
            let rows = format!(
                "{} WHERE {}",
                full_name(&head.table),
                binder.equal_to(&pick_columns(row, key))
            );
            if !key.is_empty()
                && key.iter().all(|name| row.contains_key(name))
                && self.has_rows(&rows, binder).await?
            {
                return Err(DataError::KeyTaken(entity.name()).into());
            }
        }
        Ok(())
    }

    /// What the database would give the column in a row that leaves it out.
    async fn default_value(
        &mut self,
        head: &Relation,
        column: &Column,
    ) -> Result<Option<Value>, Failure> {
        let (table, own) = match head.original(&column.name) {
            Some(original) if !column.is_automatic() => original,
            _ => (&head.table, column),
        };
        let mut binder = self.binder();
        let mut bind = |text: String| binder.value("id", &text.into());
        let Some(default) = self.model.dialect.next_default(table, own, &mut bind) else {
            return Ok(None);
        };
        let value = format!(
            "SELECT CAST({default} AS {}) AS {}",
            column.declared,
            quoted(&column.name)
        );
        let query = format!(
            "SELECT {} FROM ({value}) own",
            select_list([column], self.model.dialect)
        );
        let mut row: Row = self.select(query, binder).await?.pop().unwrap_or_default();
        Ok(row.remove(&column.name).filter(|value| !value.is_null()))
    }
}
