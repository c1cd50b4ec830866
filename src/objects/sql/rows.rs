//! Reads, inserts, updates and deletes the rows of one table.
//!
//! A `filter` is a row of values. It selects the rows that have all of those values.

use serde_json::Value;

use super::SqlStore;
use super::references::GuardedWrite;
use super::statement::{Binder, quoted_all, select_list};
use crate::call::{DataError, Failure};
use crate::dialect::{Column, full_name, quoted};
use crate::objects::model::{Referrer, Relation, Row, pick_columns};
use crate::objects::rules::scope::Scope;
use crate::sources::sql::{Job, Role};

const MAX_VALUES_PER_INSERT: usize = 2000;

impl SqlStore<'_> {
    /// Returns a query for whole rows. A writer also locks them. `suffix` is the SQL that follows
    /// the condition.
    pub(super) fn rows_where(
        &self,
        relation: &Relation,
        condition: &str,
        suffix: &str,
        binder: Binder,
    ) -> Job {
        self.rows_with(relation, Vec::new(), condition, suffix, binder)
    }

    /// Like [`Self::rows_where`], with more items in the select list.
    pub(super) fn rows_with(
        &self,
        relation: &Relation,
        mut items: Vec<String>,
        condition: &str,
        suffix: &str,
        binder: Binder,
    ) -> Job {
        let dialect = self.model.dialect;
        let locks = self.role == Role::Writer && relation.table.takes_updates;
        let lock = if locks { dialect.row_lock() } else { "" };
        items.insert(0, select_list(&relation.table.columns, dialect));
        let columns = items.join(", ");
        let table = full_name(&relation.table);
        let query = format!("SELECT {columns} FROM {table} WHERE {condition}{suffix}{lock}");
        self.query(query, binder)
    }

    /// Returns a query for the rows that match, in the order of their primary key.
    pub(super) fn matching_rows(&self, relation: &Relation, filter: &Row) -> Job {
        let key = relation.primary_key();
        let order = if key.is_empty() {
            String::new()
        } else {
            format!(" ORDER BY {}", quoted_all(&key))
        };
        let mut binder = self.binder();
        let condition = binder.equal_to(filter);
        self.rows_where(relation, &condition, &order, binder)
    }

    /// Returns a query for at most `limit` of the rows that match, in any order.
    pub(super) fn first_rows(&self, relation: &Relation, filter: &Row, limit: usize) -> Job {
        let mut binder = self.binder();
        let condition = binder.equal_to(filter);
        self.rows_where(relation, &condition, &format!(" LIMIT {limit}"), binder)
    }

    pub(super) async fn read_rows(
        &mut self,
        relation: &Relation,
        filter: &Row,
    ) -> Result<Vec<Row>, Failure> {
        self.run(self.matching_rows(relation, filter)).await?.rows()
    }

    pub(super) async fn read_first_rows(
        &mut self,
        relation: &Relation,
        filter: &Row,
        limit: usize,
    ) -> Result<Vec<Row>, Failure> {
        self.run(self.first_rows(relation, filter, limit))
            .await?
            .rows()
    }

    pub(super) async fn has_matching_row(
        &mut self,
        relation: &Relation,
        filter: &Row,
    ) -> Result<bool, Failure> {
        let mut binder = self.binder();
        let table = full_name(&relation.table);
        let from = format!("{table} WHERE {}", binder.equal_to(filter));
        self.has_rows(&from, binder).await
    }

    /// Returns whether a row that matches is outside `scope`.
    pub(super) async fn has_rows_outside(
        &mut self,
        relation: &Relation,
        filter: &Row,
        scope: &Scope,
    ) -> Result<bool, Failure> {
        let mut binder = self.binder();
        let table = full_name(&relation.table);
        let matches = binder.equal_to(filter);
        let is_in_scope = binder.in_scope("", scope);
        let from = format!("{table} WHERE {matches} AND ({is_in_scope}) IS NOT TRUE");
        self.has_rows(&from, binder).await
    }

    /// Inserts one row, and returns the `returned` columns of it.
    pub(super) async fn insert_returning(
        &mut self,
        relation: &Relation,
        row: &Row,
        returned: &[String],
    ) -> Result<Row, Failure> {
        require_privilege(relation, relation.table.takes_inserts)?;
        let mut binder = self.binder();
        let insert = self.insert_statement(relation, std::slice::from_ref(row), &mut binder);
        let columns = returned.iter().filter_map(|name| relation.column(name));
        let columns = select_list(columns, self.model.dialect);
        let statement = format!("{insert} RETURNING {columns}");
        let mut new_rows = self.select(statement, binder).await?;
        new_rows.pop().ok_or(Failure::NothingChanged)
    }

    pub(super) async fn insert_rows(
        &mut self,
        relation: &Relation,
        rows: &[Row],
    ) -> Result<(), Failure> {
        require_privilege(relation, relation.table.takes_inserts || rows.is_empty())?;
        // One statement inserts neighbouring rows that have the same columns. An empty row needs a
        // statement of its own.
        let have_same_columns =
            |one: &Row, next: &Row| !one.is_empty() && one.keys().eq(next.keys());
        for group in rows.chunk_by(have_same_columns) {
            let batch_size = MAX_VALUES_PER_INSERT / group[0].len().max(1);
            for batch in group.chunks(batch_size.max(1)) {
                let mut binder = self.binder();
                let statement = self.insert_statement(relation, batch, &mut binder);
                let affected = self.execute(statement, binder).await?;
                self.has_ignored_write |=
                    affected < batch.len() as u64 && relation.table.counts_its_changes();
            }
        }
        Ok(())
    }

    /// Inserts rows that the table had before. A row whose id now belongs to another row gets a new
    /// id, and is inserted after those that keep theirs.
    pub(super) async fn reinsert_rows(
        &mut self,
        relation: &Relation,
        rows: Vec<Row>,
    ) -> Result<(), Failure> {
        let mut with_old_id = Vec::new();
        let mut with_new_id = Vec::new();
        for row in rows {
            let mut row = insertable_fields(relation, row);
            let key = pick_columns(&row, &relation.primary_key());
            if let Some(counter) = relation.counter()
                && row.contains_key(&counter.name)
                && self.has_matching_row(relation, &key).await?
            {
                row.shift_remove(&counter.name);
                with_new_id.push(row);
            } else {
                with_old_id.push(row);
            }
        }
        self.insert_rows(relation, &[with_old_id, with_new_id].concat())
            .await
    }

    /// Writes the values of `new` that differ from `old`, and gives the columns in `reset` their
    /// defaults.
    pub(super) async fn update_row(
        &mut self,
        relation: &Relation,
        filter: &Row,
        old: &Row,
        new: Row,
        reset: &[&Column],
    ) -> Result<(), Failure> {
        let mut binder = self.binder();
        let mut columns = Vec::new();
        let mut assignments = Vec::new();
        for (name, value) in writable_fields(relation, new) {
            if old.get(&name) != Some(&value) {
                let marker = binder.value(&name, &value);
                assignments.push(format!("{} = {marker}", quoted(&name)));
                columns.push(name);
            }
        }
        for column in reset {
            if column.default.is_some() || old.get(&column.name) != Some(&Value::Null) {
                let default = self.model.dialect.reset_value(column);
                assignments.push(format!("{} = {default}", quoted(&column.name)));
                columns.push(column.name.clone());
            }
        }
        if assignments.is_empty() {
            return Ok(());
        }
        require_privilege(relation, relation.table.takes_updates)?;
        let on_conflict = conflict_clause(relation);
        let table = full_name(&relation.table);
        let assignments = assignments.join(", ");
        let condition = binder.equal_to(filter);
        let write = GuardedWrite {
            relation,
            filter,
            update: Some((old, columns)),
            text: format!("UPDATE{on_conflict} {table} SET {assignments} WHERE {condition}"),
            binder,
        };
        let referrers = Vec::from_iter(&relation.referrers);
        let affected = self.run_unless_referred(write, &referrers).await?;
        self.has_ignored_write |= affected == 0 && relation.table.counts_its_changes();
        require_at_most_one(relation, affected)
    }

    /// Deletes every row that matches, and returns their number.
    pub(super) async fn delete_rows(
        &mut self,
        relation: &Relation,
        filter: &Row,
    ) -> Result<u64, Failure> {
        let referrers = Vec::from_iter(&relation.referrers);
        self.delete_unless_referred(relation, filter, &referrers)
            .await
    }

    /// Deletes the row with this key, and checks that it is gone.
    pub(super) async fn delete_one(
        &mut self,
        relation: &Relation,
        key: &Row,
    ) -> Result<(), Failure> {
        let affected = self.delete_rows(relation, key).await?;
        require_at_most_one(relation, affected)?;
        if self.read_rows(relation, key).await?.is_empty() {
            Ok(())
        } else {
            Err(DataError::Ignored.into())
        }
    }

    /// Like [`Self::delete_rows`], but only the given foreign keys can stop it.
    pub(super) async fn delete_unless_referred(
        &mut self,
        relation: &Relation,
        filter: &Row,
        referrers: &[&Referrer],
    ) -> Result<u64, Failure> {
        if !relation.table.takes_deletes {
            // No privilege is needed if there is nothing to delete.
            let rows = self.read_rows(relation, filter).await?;
            require_privilege(relation, rows.is_empty())?;
            return Ok(0);
        }
        let mut binder = self.binder();
        let table = full_name(&relation.table);
        let condition = binder.equal_to(filter);
        let write = GuardedWrite {
            relation,
            filter,
            update: None,
            text: format!("DELETE FROM {table} WHERE {condition}"),
            binder,
        };
        self.run_unless_referred(write, referrers).await
    }

    /// Returns the start of an INSERT, up to its rows.
    pub(super) fn insert_clause<'n>(
        &self,
        relation: &Relation,
        columns: impl IntoIterator<Item = &'n String>,
    ) -> String {
        let on_conflict = conflict_clause(relation);
        let table = full_name(&relation.table);
        let columns = quoted_all(columns);
        let counter_override = self.model.dialect.counter_override();
        format!("INSERT{on_conflict} INTO {table} ({columns}){counter_override}")
    }

    /// All the rows must have the same columns.
    fn insert_statement(&self, relation: &Relation, rows: &[Row], binder: &mut Binder) -> String {
        if rows[0].is_empty() {
            let on_conflict = conflict_clause(relation);
            let table = full_name(&relation.table);
            return format!("INSERT{on_conflict} INTO {table} DEFAULT VALUES");
        }
        let mut tuples = Vec::new();
        for row in rows {
            let markers: Vec<_> = row
                .iter()
                .map(|(name, value)| binder.value(name, value))
                .collect();
            tuples.push(format!("({})", markers.join(", ")));
        }
        let insert = self.insert_clause(relation, rows[0].keys());
        format!("{insert} VALUES {}", tuples.join(", "))
    }
}

/// Removes the generated columns, and the columns that the table no longer has.
pub fn writable_fields(relation: &Relation, mut row: Row) -> Row {
    row.retain(|name, _| {
        let column = relation.column(name);
        column.is_some_and(|column| !column.is_generated())
    });
    row
}

/// Returns what the connection can insert of a row that a version holds.
pub fn insertable_fields(relation: &Relation, mut row: Row) -> Row {
    row.retain(|name, _| {
        let column = relation.column(name);
        column.is_some_and(|column| !column.refuses_inserts)
    });
    writable_fields(relation, row)
}

fn require_privilege(relation: &Relation, is_allowed: bool) -> Result<(), Failure> {
    if is_allowed {
        Ok(())
    } else {
        Err(DataError::NoPrivilege(relation.table.title()).into())
    }
}

/// A primary key is not always unique. It may hold NULL, or have a stricter collation than its
/// column.
fn require_at_most_one(relation: &Relation, affected: u64) -> Result<(), Failure> {
    if affected > 1 && relation.table.counts_its_changes() {
        return Err(DataError::Ambiguous(relation.table.title()).into());
    }
    Ok(())
}

/// Keeps a table's own `ON CONFLICT` from replacing or ignoring a row silently. The clause is added
/// only where it is needed, because it also overrides the statements of the table's triggers.
fn conflict_clause(relation: &Relation) -> &'static str {
    if relation.table.resolves_conflicts {
        " OR ABORT"
    } else {
        ""
    }
}
