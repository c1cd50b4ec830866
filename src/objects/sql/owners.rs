//! Makes sure that the lines and movements under an object's key are that object's alone.
//!
//! They are found by the rules of their own column, which may be looser than the key's. An integer column takes
//! `'01001'` and `'1001'` for one owner, and a column that ignores case does so with `'A1'` and `'a1'`.

use std::collections::HashSet;

use serde_json::Value;

use crate::call::{DataError, Failure};
use crate::dialect::DataDialect;
use crate::objects::model::Relation;
use crate::objects::model::Row;
use crate::objects::model::pick_columns;
use crate::objects::model::{Entity, Model};
use crate::objects::sql::SqlStore;
use crate::objects::sql::statement::{Binder, all_of, full_name, quoted};

use crate::sources::sql::schema::{Column, Kind};

/// Each column of an object's key, with the column of a section or a register that holds it.
pub struct OwnerLink<'a> {
    dialect: &'static dyn DataDialect,
    pairs: Vec<(&'a Column, &'a Column)>,
}

impl Model {
    pub fn link<'a>(
        &self,
        entity: &'a Entity,
        rows: &'a Relation,
        owner: &[String],
    ) -> OwnerLink<'a> {
        let pair =
            |(key, owner): (&String, &String)| entity.head.column(key).zip(rows.column(owner));
        OwnerLink {
            dialect: self.dialect,
            pairs: entity.key.iter().zip(owner).filter_map(pair).collect(),
        }
    }

    pub(super) fn register_link<'a>(
        &self,
        document: &'a Entity,
        register: &'a Entity,
    ) -> OwnerLink<'a> {
        self.link(document, &register.head, register.recorder.as_slice())
    }

    /// One for each section and for each register that the object moves.
    pub fn links<'a>(&'a self, entity: &'a Entity) -> Vec<OwnerLink<'a>> {
        let sections = entity
            .sections
            .iter()
            .map(|section| self.link(entity, &section.lines, &section.owner));
        let registers = self
            .registers(entity)
            .map(|register| self.link(entity, &register.head, register.recorder.as_slice()));
        sections.chain(registers).collect()
    }
}

impl OwnerLink<'_> {
    /// A column of the key, with an owner column that takes several of its values for one.
    pub fn loose_pair(&self) -> Option<(&Column, &Column)> {
        self.pairs
            .iter()
            .copied()
            .find(|(key, owner)| self.is_loose(key, owner))
    }

    fn is_loose(&self, key: &Column, owner: &Column) -> bool {
        let folds_text = key.kind != Kind::Integer
            && owner.loose_collation.is_some()
            && owner.loose_collation != key.loose_collation;
        folds_text || self.dialect.conversion_merges_keys(key, owner)
    }

    /// The condition on the object's table that the owner columns would take a row's key for `key`.
    pub fn same_owner_condition(&self, key: &Row, binder: &mut Binder) -> String {
        all_of(self.pairs.iter().map(|(column, owner)| {
            let value = key.get(&column.name).unwrap_or(&Value::Null);
            let marker = binder.value(&column.name, value);
            if self.is_loose(column, owner) {
                self.dialect.equal_as_owner(column, owner, value, &marker)
            } else {
                format!("{} = {marker}", quoted(&column.name))
            }
        }))
    }

    /// The owners of these rows that are not spelt as `key` is, each under the key's own column names.
    fn other_spellings(&self, key: &Row, rows: &[Row]) -> Vec<Row> {
        let spelling = |row: &Row| -> Row {
            let value = |(column, owner): &(&Column, &Column)| {
                let stored = match row.get(&owner.name).cloned().unwrap_or_default() {
                    Value::String(padded) if owner.base_type() == "character" => {
                        padded.trim_end_matches(' ').into()
                    }
                    Value::Number(number) if column.kind == Kind::Text => number.to_string().into(),
                    stored => stored,
                };
                (column.name.clone(), stored)
            };
            self.pairs.iter().map(value).collect()
        };
        let all: HashSet<_> = rows.iter().map(spelling).collect();
        all.into_iter().filter(|own| own != key).collect()
    }
}

impl SqlStore<'_> {
    /// Refuses if `rows`, which were found under the key of the object with this `row`, may be another object's.
    pub async fn require_sole_owner(
        &mut self,
        entity: &Entity,
        link: &OwnerLink<'_>,
        row: &Row,
        rows: &[Row],
    ) -> Result<(), Failure> {
        if link.loose_pair().is_none() {
            return Ok(());
        }
        let key = pick_columns(row, &entity.key);
        let spellings = link.other_spellings(&key, rows);
        if spellings.is_empty() {
            return Ok(());
        }
        if !entity.scope.is_empty()
            || link
                .pairs
                .iter()
                .any(|(column, _)| column.kind != Kind::Text)
        {
            return self.require_no_namesake(entity, link, &key).await;
        }
        // With no scope to guard, it is enough to ask the key's index for the object that is spelt so.
        for spelling in spellings {
            let mut binder = self.binder();
            let found = self
                .read_where(
                    &entity.head,
                    &binder.equal_to(&spelling),
                    " LIMIT 2",
                    binder,
                )
                .await?;
            if found
                .iter()
                .any(|other| pick_columns(other, &entity.key) != key)
            {
                return Err(DataError::SharedOwner(entity.name()).into());
            }
        }
        Ok(())
    }

    /// No new object may come to share the lines of one in another scope, not even those that are yet to be written.
    pub async fn require_distinct_key(
        &mut self,
        entity: &Entity,
        row: &Row,
    ) -> Result<(), Failure> {
        if self.shares_its_key(entity, row).await? {
            return Err(DataError::Ambiguous(entity.name()).into());
        }
        for link in self.model.links(entity) {
            if link.loose_pair().is_some() && !entity.scope.is_empty() {
                self.require_no_namesake(entity, &link, &pick_columns(row, &entity.key))
                    .await?;
            }
        }
        Ok(())
    }

    async fn require_no_namesake(
        &mut self,
        entity: &Entity,
        link: &OwnerLink<'_>,
        key: &Row,
    ) -> Result<(), Failure> {
        let mut binder = self.binder();
        let query = format!(
            "{} WHERE {}",
            full_name(&entity.head.table),
            link.same_owner_condition(key, &mut binder)
        );
        let found: Vec<Row> = self
            .select(format!("SELECT 1 AS one FROM {query} LIMIT 2"), binder)
            .await?;
        if found.len() > 1 {
            Err(DataError::SharedOwner(entity.name()).into())
        } else {
            Ok(())
        }
    }

    /// An owner column that rounds or cuts the key would store the lines under another object.
    pub async fn require_fitting_key(&mut self, entity: &Entity, row: &Row) -> Result<(), Failure> {
        for (column, owner) in self
            .model
            .links(entity)
            .into_iter()
            .flat_map(|link| link.pairs)
        {
            let value = row.get(&column.name).unwrap_or(&Value::Null);
            if column.declared == owner.declared
                || value.is_null()
                || !self.model.dialect.may_alter_silently(owner, value)
            {
                continue;
            }
            let stored_as = &owner.declared;
            let mut binder = self.binder();
            let [stored, given] = [value; 2].map(|value| binder.value(&column.name, value));
            if self
                .has_rows(
                    &format!("(SELECT 1) one WHERE CAST({stored} AS {stored_as}) <> {given}"),
                    binder,
                )
                .await?
            {
                return Err(DataError::SharedOwner(entity.name()).into());
            }
        }
        Ok(())
    }

    /// Lines and movements know their owner by its key alone, so they cannot tell it from a namesake in another scope.
    pub async fn shares_its_key(&mut self, entity: &Entity, row: &Row) -> Result<bool, Failure> {
        if entity.identity == entity.key || !entity.has_owned_rows() {
            return Ok(false);
        }
        let mut binder = self.binder();
        Ok(self
            .read_where(
                &entity.head,
                &binder.equal_to(&pick_columns(row, &entity.key)),
                " LIMIT 2",
                binder,
            )
            .await?
            .len()
            > 1)
    }
}
