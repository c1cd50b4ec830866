//! The rows of an object that one caller sees and writes.

use serde_json::Value;

use crate::call::{DataError, Failure, items};
use crate::dialect::DataDialect;
use crate::objects::model::Entity;
use crate::objects::model::Row;
use crate::objects::rules::value::{to_stored, to_text};
use crate::objects::sql::statement::{Binder, all_of, quoted};
use crate::plan::Caller;

/// Each column, with the values that it may have. The default admits every row.
#[derive(Default)]
pub struct Scope {
    object: String,
    columns: Vec<(String, Vec<Value>)>,
}

impl Scope {
    /// An attribute that is a list allows each of its items. One that the column cannot hold allows nothing.
    pub fn of(
        entity: &Entity,
        caller: &Caller,
        dialect: &'static dyn DataDialect,
    ) -> Result<Self, Failure> {
        let allowed = |(name, attribute): &(String, String)| {
            let missing = || Failure::MissingAttribute(attribute.clone());
            let (own, column) = caller
                .attributes
                .get(attribute)
                .zip(entity.head.column(name))
                .ok_or_else(missing)?;
            let items = items(own);
            let values = items
                .iter()
                .filter_map(|item| to_stored(item, column, dialect).ok());
            Ok((
                name.clone(),
                values.filter(|value| !value.is_null()).collect(),
            ))
        };
        Ok(Self {
            object: entity.name(),
            columns: entity
                .scope
                .iter()
                .map(allowed)
                .collect::<Result<_, Failure>>()?,
        })
    }

    pub fn is_limited(&self) -> bool {
        !self.columns.is_empty()
    }

    /// `table` is empty, or a name and a dot.
    pub fn condition(&self, table: &str, binder: &mut Binder) -> String {
        all_of(self.columns.iter().map(|(name, values)| {
            let values: Vec<_> = values
                .iter()
                .map(|value| binder.value("scope", value))
                .collect();
            if values.is_empty() {
                "1 = 0".into()
            } else {
                format!("{table}{} IN ({})", quoted(name), values.join(", "))
            }
        }))
    }

    /// For a row that is no longer in its table. Text is compared exactly, which is never looser than SQL.
    pub fn admits(&self, row: &Row) -> bool {
        self.columns
            .iter()
            .all(|(name, values)| row.get(name).is_some_and(|own| is_among(own, values)))
    }

    /// Also allows the values of a row that the database has found to be in it, as its collation may.
    pub fn widened_to(mut self, row: &Row) -> Self {
        self.columns
            .iter_mut()
            .for_each(|(name, values)| values.extend(row.get(name).cloned()));
        self
    }

    /// Gives a new row each value that it lacks and that the caller has only one of.
    pub fn fill(&self, row: &mut Row) {
        for (name, values) in &self.columns {
            if let [only] = &values[..] {
                row.entry(name).or_insert_with(|| only.clone());
            }
        }
    }

    /// Before the write, so that no constraint can tell of the rows outside.
    pub fn check(&self, changes: &Row) -> Result<(), Failure> {
        let leaves = |(name, values): &(String, Vec<Value>)| {
            changes.get(name).is_some_and(|own| !is_among(own, values))
        };
        if self.columns.iter().any(leaves) {
            Err(self.refusal())
        } else {
            Ok(())
        }
    }

    pub fn refusal(&self) -> Failure {
        DataError::OutOfScope(self.object.clone()).into()
    }
}

fn is_among(value: &Value, values: &[Value]) -> bool {
    !value.is_null()
        && values
            .iter()
            .any(|allowed| to_text(allowed) == to_text(value))
}
