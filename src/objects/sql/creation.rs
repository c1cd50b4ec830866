//! Inserts the row of a new object, under a key that nothing else uses.

use serde_json::Value;

use super::SqlStore;
use super::rows::insertable_fields;
use super::statement::select_list;
use crate::call::{DataError, Failure};
use crate::dialect::{Column, Savepoint, Table, full_name, quoted};
use crate::objects::model::{Entity, Relation, Row, pick_columns};
use crate::objects::rules::scope::Scope;

/// The database may choose a key that has leftover lines. The insert is then repeated with another
/// key, up to this many times.
const MAX_ATTEMPTS: usize = 20;
const SAVEPOINT: &str = "routegate_new";

impl SqlStore<'_> {
    /// Returns the identity of the new object. It has no lines or movements, except those that the
    /// table's triggers have made.
    pub(super) async fn create_object(
        &mut self,
        entity: &Entity,
        mut row: Row,
    ) -> Result<Row, Failure> {
        if !entity.has_owned_rows() && entity.head.children.is_empty() {
            return self.insert_head(entity, row).await;
        }
        let is_key_given = entity.key.iter().all(|name| row.contains_key(name));
        let mut made_by_triggers = 0;
        self.savepoint(Savepoint::Create, SAVEPOINT).await?;
        for _ in 0..MAX_ATTEMPTS {
            let identity = self.insert_head(entity, row.clone()).await?;
            self.require_distinct_key(entity, &identity).await?;
            let keys = self.with_parent_keys(entity, &identity).await?;
            let owned_rows = self.count_owned_rows(entity, &keys).await?;
            if owned_rows == 0 || owned_rows == made_by_triggers {
                self.savepoint(Savepoint::Release, SAVEPOINT).await?;
                return Ok(identity);
            }
            // Rows that remain after the rollback are leftovers. The others were made by triggers.
            self.savepoint(Savepoint::RollBack, SAVEPOINT).await?;
            if self.count_owned_rows(entity, &keys).await? == 0 {
                made_by_triggers = owned_rows;
                row.extend(insertable_fields(&entity.head, keys));
            } else if is_key_given {
                break;
            } else if self.model.dialect.reuses_counter_values() {
                row.extend(self.unused_key(entity).await?);
            }
        }
        Err(DataError::LeftoverLines(entity.name()).into())
    }

    /// Inserts the stored row of a deleted object.
    pub(super) async fn recreate_object(
        &mut self,
        entity: &Entity,
        row: &Row,
    ) -> Result<(), Failure> {
        let head = &entity.head;
        // If callers name a record by other columns than its primary key, that key is only a row
        // number. The record gets a new number if another row has taken the old one.
        if entity.is_keyed_by_fields() && entity.key != head.primary_key() {
            self.reinsert_rows(head, vec![row.clone()]).await?;
        } else {
            let row = insertable_fields(head, row.clone());
            self.insert_rows(head, &[row]).await?;
        }
        let identity = pick_columns(row, &entity.identity);
        self.require_distinct_key(entity, &identity).await
    }

    /// Returns the number of lines and movements under the key in `row`. Rows that take their scope
    /// from that key count too.
    pub(super) async fn count_owned_rows(
        &mut self,
        entity: &Entity,
        row: &Row,
    ) -> Result<usize, Failure> {
        let mut count = self.count_children(&entity.head, row).await?;
        for section in &entity.sections {
            let owner = section.owner_values(entity, row);
            count += self.read_rows(&section.lines, &owner).await?.len();
        }
        for register in self.model.registers(entity) {
            let recorder = register.recorder_values(entity, row);
            let movements = self.read_rows(&register.head, &recorder).await?;
            if !movements.is_empty() && !self.shares_recorder(entity, register, row).await? {
                count += movements.len();
            }
        }
        Ok(count)
    }

    /// Refuses if a row already has the key in `row`. A rule or a view's trigger could ignore the
    /// insert or replace that row, and the old object would then be taken for the new one.
    pub(super) async fn require_new_key(
        &mut self,
        entity: &Entity,
        row: &Row,
    ) -> Result<(), Failure> {
        let head = &entity.head;
        if !head.table.is_view && !head.table.hides_new_rows {
            return Ok(());
        }
        let primary_key = main_table_key(head).unwrap_or_default();
        for key in [&entity.identity, &primary_key] {
            let is_given = !key.is_empty() && key.iter().all(|name| row.contains_key(name));
            if is_given && self.has_matching_row(head, &pick_columns(row, key)).await? {
                return Err(DataError::KeyTaken(entity.name()).into());
            }
        }
        Ok(())
    }

    /// Returns a key that is greater than every existing key, owner, recorder and link. The
    /// database's own counter would give the same number again. Returns an empty row if the key is
    /// not a counter.
    async fn unused_key(&mut self, entity: &Entity) -> Result<Row, Failure> {
        let key = match entity.head.counter() {
            Some(key) if key.filler.is_some() && entity.key == [key.name.as_str()] => &key.name,
            _ => return Ok(Row::new()),
        };
        let largest_in = |table: &Table, column: &String| {
            let column = quoted(column);
            let table = full_name(table);
            format!("SELECT max(CAST({column} AS INTEGER)) AS n FROM {table}")
        };
        let mut queries = Vec::new();
        for section in &entity.sections {
            if let Some(owner) = section.owner.first() {
                queries.push(largest_in(&section.lines.table, owner));
            }
        }
        for register in self.model.registers(entity) {
            if let Some(recorder) = &register.recorder {
                queries.push(largest_in(&register.head.table, recorder));
            }
        }
        for children in &entity.head.children {
            if children.key == *key {
                queries.push(largest_in(&children.table, &children.link));
            }
        }
        queries.push(largest_in(&entity.head.table, key));
        let all = queries.join(" UNION ALL ");
        let query = format!("SELECT max(n) + 1 AS {} FROM ({all})", quoted(key));
        let row = self.select(query, self.binder()).await?.pop();
        Ok(row.unwrap_or_default())
    }

    /// Inserts the object's own row, and returns its identity.
    async fn insert_head(&mut self, entity: &Entity, mut row: Row) -> Result<Row, Failure> {
        let head = &entity.head;
        if !head.table.hides_new_rows {
            self.require_new_key(entity, &row).await?;
            let new_row = self.insert_returning(head, &row, &entity.identity).await?;
            return Ok(pick_columns(&new_row, &entity.identity));
        }
        // The database cannot return the new row, so its whole key must be known before the insert.
        for column in entity.identity.iter().filter_map(|name| head.column(name)) {
            if !row.contains_key(&column.name) {
                let Some(value) = self.default_value(head, column).await? else {
                    return Err(missing_key_error(entity, column).into());
                };
                row.insert(column.name.clone(), value);
            }
        }
        self.require_new_key(entity, &row).await?;
        self.insert_rows(head, std::slice::from_ref(&row)).await?;
        let key = pick_columns(&row, &entity.identity);
        match self.read_object(entity, &key, &Scope::unlimited()).await? {
            Some(state) => Ok(state.identity(entity)),
            None => Err(DataError::Ignored.into()),
        }
    }

    /// Returns what the database would give the column in a row that leaves it out, or `None` if
    /// that cannot be known before the insert.
    async fn default_value(
        &mut self,
        head: &Relation,
        column: &Column,
    ) -> Result<Option<Value>, Failure> {
        let (table, filled_column) = match head.original(&column.name) {
            Some(original) if !column.is_automatic() => original,
            _ => (&head.table, column),
        };
        let dialect = self.model.dialect;
        let mut binder = self.binder();
        let mut bind = |text: String| binder.value("id", &text.into());
        let Some(default) = dialect.next_default(table, filled_column, &mut bind) else {
            return Ok(None);
        };
        let name = quoted(&column.name);
        let value = format!("SELECT CAST({default} AS {}) AS {name}", column.declared);
        let query = format!(
            "SELECT {} FROM ({value}) own",
            select_list([column], dialect)
        );
        let mut row: Row = self.select(query, binder).await?.pop().unwrap_or_default();
        Ok(row.remove(&column.name).filter(|value| !value.is_null()))
    }
}

/// Returns the relation's names for the primary key of its main table, or `None` if it does not
/// show that whole key.
fn main_table_key(relation: &Relation) -> Option<Vec<String>> {
    let table = relation.main_table()?;
    let name_in_relation = |column: &Column| {
        let name = relation.lineage.copy_of(&table.id, &column.name)?;
        Some(name.to_owned())
    };
    table.key().into_iter().map(name_in_relation).collect()
}

/// The error does not name a hidden column.
fn missing_key_error(entity: &Entity, column: &Column) -> DataError {
    if entity.head.hidden.contains(&column.name) {
        return DataError::OutOfScope(entity.name());
    }
    DataError::KeyNeeded {
        name: entity.name(),
        field: column.name.clone(),
    }
}
