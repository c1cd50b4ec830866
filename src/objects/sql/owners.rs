//! Makes sure that the lines and movements under an object's key belong to that object alone.
//!
//! They are found by comparing their owner column with the key. That column is "loose" if it treats
//! different keys as equal. An integer column does so with `'01001'` and `'1001'`, and a column
//! that ignores case does so with `'A1'` and `'a1'`.

use std::collections::HashSet;

use serde_json::Value;

use super::SqlStore;
use super::statement::Binder;
use crate::call::{DataError, Failure};
use crate::dialect::{Column, DataDialect, Kind, all_of, full_name, quoted};
use crate::objects::model::{Children, Entity, Model, Relation, Row, pick_columns};
use crate::sources::sql::{Job, QueryResult};

/// How the rows of a section or a register name the object that they belong to.
pub struct OwnerLink<'a> {
    dialect: &'static dyn DataDialect,
    /// Each column of the object's key, with the owner column that holds it.
    pairs: Vec<(&'a Column, &'a Column)>,
}

impl Model {
    /// Returns the link to `entity` from the `owner` columns of `rows`.
    pub(in crate::objects) fn link<'a>(
        &self,
        entity: &'a Entity,
        rows: &'a Relation,
        owner: &[String],
    ) -> OwnerLink<'a> {
        let pair = |(key, owner): (&String, &String)| {
            Some((entity.head.column(key)?, rows.column(owner)?))
        };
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

    /// Returns the link by which `children` find their parent. The parent's key takes the place of
    /// the owner column, because its type and collation decide which of their values match.
    pub(super) fn children_link<'a>(
        &self,
        parent: &'a Relation,
        children: &'a Children,
    ) -> OwnerLink<'a> {
        let link = children.table.column(&children.link);
        OwnerLink {
            dialect: self.dialect,
            pairs: Vec::from_iter(link.zip(parent.column(&children.key))),
        }
    }

    /// Returns a link for each section of the object, and then for each register that it moves.
    pub(super) fn links<'a>(&'a self, entity: &'a Entity) -> Vec<OwnerLink<'a>> {
        let sections = entity
            .sections
            .iter()
            .map(|section| self.link(entity, &section.lines, &section.owner));
        let registers = self
            .registers(entity)
            .map(|register| self.register_link(entity, register));
        sections.chain(registers).collect()
    }
}

impl OwnerLink<'_> {
    /// Returns a key column and its owner column, if that owner column is loose.
    pub fn loose_pair(&self) -> Option<(&Column, &Column)> {
        let mut pairs = self.pairs.iter().copied();
        pairs.find(|(key, owner)| self.is_loose(key, owner))
    }

    fn is_loose(&self, key: &Column, owner: &Column) -> bool {
        let has_looser_collation = key.kind != Kind::Integer
            && owner.loose_collation.is_some()
            && owner.loose_collation != key.loose_collation;
        has_looser_collation || self.dialect.conversion_merges_keys(key, owner)
    }

    /// Returns a condition on the object's table. It holds for each row whose key the owner columns
    /// would treat as equal to `key`.
    pub(super) fn same_owner_condition(&self, key: &Row, binder: &mut Binder) -> String {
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

    /// Returns the owners in these rows that are spelled differently from `key`.
    fn other_spellings(&self, key: &Row, rows: &[Row]) -> Vec<Row> {
        let owners: HashSet<_> = rows.iter().map(|row| self.owner_as_key(row)).collect();
        owners.into_iter().filter(|owner| owner != key).collect()
    }

    /// Returns the owner of a row, under the names and in the types of the key's columns.
    fn owner_as_key(&self, row: &Row) -> Row {
        let mut key = Row::new();
        for (column, owner) in &self.pairs {
            let value = match row.get(&owner.name).cloned().unwrap_or_default() {
                Value::String(padded) if owner.base_type() == "character" => {
                    padded.trim_end_matches(' ').into()
                }
                Value::Number(number) if column.kind == Kind::Text => number.to_string().into(),
                value => value,
            };
            key.insert(column.name.clone(), value);
        }
        key
    }
}

impl SqlStore<'_> {
    /// Refuses if `owned_rows`, which were found under the key in `row`, may be another object's.
    pub(super) async fn require_sole_owner(
        &mut self,
        entity: &Entity,
        link: &OwnerLink<'_>,
        row: &Row,
        owned_rows: &[Row],
    ) -> Result<(), Failure> {
        if link.loose_pair().is_none() {
            return Ok(());
        }
        let key = pick_columns(row, &entity.key);
        let spellings = link.other_spellings(&key, owned_rows);
        if spellings.is_empty() {
            return Ok(());
        }
        let has_text_key = link.pairs.iter().all(|(key, _)| key.kind == Kind::Text);
        if !entity.scope.is_empty() || !has_text_key {
            return self.require_no_equal_owner(entity, link, &key).await;
        }
        // With no scope to guard, it is enough to look up each spelling in the key's index.
        for spelling in spellings {
            let found = self.read_first_rows(&entity.head, &spelling, 2).await?;
            let is_other = |row: &Row| pick_columns(row, &entity.key) != key;
            if found.iter().any(is_other) {
                return Err(DataError::SharedOwner(entity.name()).into());
            }
        }
        Ok(())
    }

    /// Refuses a new object that would share lines with an object in another scope, even if those
    /// lines are not written yet.
    pub(super) async fn require_distinct_key(
        &mut self,
        entity: &Entity,
        row: &Row,
    ) -> Result<(), Failure> {
        if let Some(sharers) = self.key_sharers(entity, row) {
            require_unshared_key(entity, &self.run(sharers).await?)?;
        }
        for link in self.model.links(entity) {
            if link.loose_pair().is_some() && !entity.scope.is_empty() {
                let key = pick_columns(row, &entity.key);
                self.require_no_equal_owner(entity, &link, &key).await?;
            }
        }
        Ok(())
    }

    /// Refuses if the owner columns treat the key of another object as equal to `key`.
    async fn require_no_equal_owner(
        &mut self,
        entity: &Entity,
        link: &OwnerLink<'_>,
        key: &Row,
    ) -> Result<(), Failure> {
        let mut binder = self.binder();
        let table = full_name(&entity.head.table);
        let condition = link.same_owner_condition(key, &mut binder);
        let query = format!("SELECT 1 AS one FROM {table} WHERE {condition} LIMIT 2");
        let found: Vec<Row> = self.select(query, binder).await?;
        if found.len() > 1 {
            return Err(DataError::SharedOwner(entity.name()).into());
        }
        Ok(())
    }

    /// Refuses if an owner column would round or truncate the key in `row`. The lines would then be
    /// stored under another object.
    pub(super) async fn require_fitting_key(
        &mut self,
        entity: &Entity,
        row: &Row,
    ) -> Result<(), Failure> {
        let links = self.model.links(entity);
        for (key, owner) in links.into_iter().flat_map(|link| link.pairs) {
            let value = row.get(&key.name).unwrap_or(&Value::Null);
            if key.declared == owner.declared
                || value.is_null()
                || !self.model.dialect.may_alter_silently(owner, value)
            {
                continue;
            }
            let mut binder = self.binder();
            let converted = binder.value(&key.name, value);
            let original = binder.value(&key.name, value);
            let owner_type = &owner.declared;
            let from =
                format!("(SELECT 1) one WHERE CAST({converted} AS {owner_type}) <> {original}");
            if self.has_rows(&from, binder).await? {
                return Err(DataError::SharedOwner(entity.name()).into());
            }
        }
        Ok(())
    }

    /// Returns a query that finds two rows if an object in another scope has the same key, where
    /// that matters. Lines and movements store only the key of their owner, so they cannot tell the
    /// two objects apart.
    pub(super) fn key_sharers(&self, entity: &Entity, row: &Row) -> Option<Job> {
        let matters = entity.identity != entity.key && entity.has_owned_rows();
        matters.then(|| self.first_rows(&entity.head, &pick_columns(row, &entity.key), 2))
    }
}

/// Refuses if the query of [`SqlStore::key_sharers`] has found another object.
pub(super) fn require_unshared_key(entity: &Entity, sharers: &QueryResult) -> Result<(), Failure> {
    if sharers.rows::<Row>()?.len() > 1 {
        return Err(DataError::Ambiguous(entity.name()).into());
    }
    Ok(())
}
