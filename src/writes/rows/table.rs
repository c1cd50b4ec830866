//! A table as it is now, and the statements that read and write one of its rows.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::outcome::{ChangedRow, RowAction};
use crate::dialect::{ColumnShape, RecordingDialect, TableShape, all_of, quoted};
use crate::objects::sql::Binder;

/// The text of each field of a row, in the order of the table's columns. NULL is `None`.
pub type Image = Vec<Option<String>>;

/// The fields of a row's key.
pub type Key = Vec<Option<String>>;

#[derive(Clone)]
pub struct Table {
    pub shape: Arc<TableShape>,
    /// The index of each column of the key.
    pub key: Vec<usize>,
    pub dialect: &'static dyn RecordingDialect,
}

/// Where to look for a row.
pub struct Place<'t> {
    pub table: &'t Table,
    pub key: Key,
    /// Whether a row counts only if the undo's own statements or triggers have put it there. A free
    /// key cannot be locked, so someone else may take it at any time.
    pub was_free: bool,
}

/// A statement with its values.
pub type Statement = (String, Binder);

/// Returns the table's name, with its schema unless that is the default one.
pub fn title(shape: &TableShape) -> String {
    match shape.schema.as_str() {
        "" | "public" => shape.name.clone(),
        schema => format!("{schema}.{}", shape.name),
    }
}

impl Table {
    pub fn columns(&self) -> &[ColumnShape] {
        &self.shape.columns
    }

    pub fn position(&self, column: &str) -> Option<usize> {
        self.columns().iter().position(|own| own.name == column)
    }

    /// The id of the table, or of one of its partitions.
    pub fn id(&self) -> &String {
        self.shape.ids.first().unwrap_or(&self.shape.name)
    }

    pub fn has_id(&self, id: &str) -> bool {
        self.shape.ids.iter().any(|own| own == id)
    }

    pub fn key_of(&self, row: &Image) -> Key {
        self.key.iter().map(|index| row[*index].clone()).collect()
    }

    /// Returns the columns that hold the row's data. VACUUM may change a rowid, and a generated
    /// column follows from the others.
    pub fn data_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.columns().len()).filter(|index| {
            let column = &self.columns()[*index];
            !column.is_generated && (!column.is_row_number || self.key.contains(index))
        })
    }

    /// Returns the rowid's column, if the table has a key besides it.
    pub fn spare_row_number(&self) -> Option<usize> {
        let index = self
            .columns()
            .iter()
            .position(|column| column.is_row_number);
        index.filter(|index| !self.key.contains(index))
    }

    pub fn differences(&self, one: &Image, other: &Image) -> Vec<usize> {
        self.data_columns()
            .filter(|index| one[*index] != other[*index])
            .collect()
    }

    pub fn is_same(&self, one: Option<&Image>, other: Option<&Image>) -> bool {
        match (one, other) {
            (Some(one), Some(other)) => self.differences(one, other).is_empty(),
            (one, other) => one.is_none() && other.is_none(),
        }
    }

    pub fn shown(&self, column: usize, field: &Option<String>) -> Value {
        let shown = |field: &String| self.dialect.shown_field(field, &self.columns()[column]);
        field.as_ref().map_or(Value::Null, shown)
    }

    pub fn shown_key(&self, row: &Image) -> Map<String, Value> {
        let entry = |index: &usize| {
            let name = self.columns()[*index].name.clone();
            (name, self.shown(*index, &row[*index]))
        };
        self.key.iter().map(entry).collect()
    }

    /// Names a row in a message.
    pub fn label(&self, row: &Image) -> String {
        let key = Value::from(self.shown_key(row));
        format!("`{}` {key}", title(&self.shape))
    }

    /// Describes a change for the report. Returns `None` if nothing has changed.
    pub fn describe(&self, from: Option<&Image>, to: Option<&Image>) -> Option<ChangedRow> {
        let (row, action, columns) = match (from, to) {
            _ if self.is_same(from, to) => return None,
            (Some(from), Some(to)) => (to, RowAction::Update, self.differences(from, to)),
            (Some(from), None) => (from, RowAction::Delete, Vec::new()),
            (None, to) => (to?, RowAction::Insert, Vec::new()),
        };
        let name = |index: usize| self.columns()[index].name.clone();
        Some(ChangedRow {
            table: title(&self.shape),
            key: Some(self.shown_key(row)),
            action,
            columns: columns.into_iter().map(name).collect(),
        })
    }

    /// What follows FROM to read the table.
    pub fn rows(&self) -> String {
        self.dialect.own_rows(&self.shape)
    }

    /// Returns the expression for the text of these columns. `prefix` is empty, or an alias and a
    /// dot.
    pub fn text_of(&self, prefix: &str, columns: impl Iterator<Item = usize>) -> String {
        let values: Vec<_> = columns.map(|index| self.column(prefix, index)).collect();
        self.dialect.row_text(&values)
    }

    pub fn has_key(&self, prefix: &str, key: &Key, binder: &mut Binder) -> String {
        let is_equal = |(index, field): (&usize, &Option<String>)| {
            let value = self.value(*index, field, binder);
            let equals = self.columns()[*index].equals.as_deref().unwrap_or("=");
            format!("{} {equals} {value}", self.column(prefix, *index))
        };
        all_of(self.key.iter().zip(key).map(is_equal))
    }

    /// Returns a row if one has this value in this column.
    pub fn select_any(&self, column: usize, field: &Option<String>) -> Statement {
        let mut binder = Binder::new(self.dialect);
        let value = self.value(column, field, &mut binder);
        let (table, column) = (self.rows(), self.column("", column));
        let query = format!("SELECT 1 AS one FROM {table} WHERE {column} = {value}");
        (query, binder)
    }

    pub fn insert(&self, row: &Image, columns: &[usize]) -> Statement {
        let mut binder = Binder::new(self.dialect);
        let value = |index: &usize| self.value(*index, &row[*index], &mut binder);
        let values = Vec::from_iter(columns.iter().map(value)).join(", ");
        let names = Vec::from_iter(columns.iter().map(|index| self.column("", *index))).join(", ");
        let statement = format!(
            "INSERT{} INTO {} ({names}){} VALUES ({values})",
            self.dialect.fail_on_conflict(&self.shape),
            self.dialect.insert_target(&self.shape),
            self.dialect.counter_override(),
        );
        (statement, binder)
    }

    pub fn update(&self, key: &Key, row: &Image, columns: &[usize]) -> Statement {
        let mut binder = Binder::new(self.dialect);
        let assign = |index: &usize| {
            let value = self.value(*index, &row[*index], &mut binder);
            format!("{} = {value}", self.column("", *index))
        };
        let assignments = Vec::from_iter(columns.iter().map(assign)).join(", ");
        let statement = format!(
            "UPDATE{} {} SET {assignments} WHERE {}",
            self.dialect.fail_on_conflict(&self.shape),
            self.rows(),
            self.has_key("", key, &mut binder),
        );
        (statement, binder)
    }

    pub fn delete(&self, key: &Key) -> Statement {
        let mut binder = Binder::new(self.dialect);
        let has_key = self.has_key("", key, &mut binder);
        (
            format!("DELETE FROM {} WHERE {has_key}", self.rows()),
            binder,
        )
    }

    fn column(&self, prefix: &str, index: usize) -> String {
        format!("{prefix}{}", quoted(&self.columns()[index].name))
    }

    fn value(&self, index: usize, field: &Option<String>, binder: &mut Binder) -> String {
        let column = &self.columns()[index];
        let marker = binder.value(&column.name, &field.as_deref().into());
        self.dialect.field_value(&marker, column)
    }
}

impl<'t> Place<'t> {
    pub fn of(table: &'t Table, row: &Image) -> Self {
        Self {
            table,
            key: table.key_of(row),
            was_free: false,
        }
    }

    /// Reads the row as the column `image`, and locks it against writers and new referrers.
    pub fn select(&self) -> Statement {
        let table = self.table;
        let mut binder = Binder::new(table.dialect);
        let text = table.text_of("", 0..table.columns().len());
        let has_key = table.has_key("", &self.key, &mut binder);
        let is_own = self.was_free.then(|| table.dialect.is_own_write().into());
        let condition = all_of([has_key].into_iter().chain(is_own));
        let lock = table.dialect.referrer_lock().unwrap_or_default();
        let rows = table.rows();
        let query = format!("SELECT {text} AS image FROM {rows} WHERE {condition}{lock}");
        (query, binder)
    }
}
