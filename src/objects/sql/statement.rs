//! Builds the gateway's own statements. Names are always quoted, and values are always bound.

use std::sync::Arc;

use serde_json::Value;

use crate::dialect::{Column, DataDialect, all_of, quoted};
use crate::memory::Account;
use crate::objects::model::Row;
use crate::objects::rules::scope::Scope;
use crate::plan::{Deadline, Shape, Slot, SlotKind, Sql, Statement};
use crate::sources::sql::{Job, Role, SqlAuthor};

/// The maximum size of what one statement reads of an object, or of its history. It also serves as
/// the limit on rows, where it is never reached, because every row has at least one byte.
const MAX_READ_BYTES: usize = 64 << 20;

/// Collects the parameters of one statement.
pub struct Binder {
    dialect: &'static dyn DataDialect,
    /// Each parameter's value, after the name that an error about it mentions.
    values: Vec<(String, Value)>,
}

impl Binder {
    pub fn new(dialect: &'static dyn DataDialect) -> Self {
        Self {
            dialect,
            values: Vec::new(),
        }
    }

    /// Binds `value`, and returns the SQL for it. If the database rejects the value, the error
    /// names the argument `name`.
    pub fn value(&mut self, name: &str, value: &Value) -> String {
        if let Value::Object(tagged) = value {
            return match tagged.get("hex") {
                Some(digits) => {
                    let marker = self.value(name, digits);
                    self.dialect.bytes_from_hex(&marker)
                }
                None if value["real"] == "Infinity" => "9e999".into(),
                None => "-9e999".into(),
            };
        }
        let bound = self.dialect.bound_value(value);
        self.values.push((name.into(), bound));
        self.dialect.numbered_marker(self.values.len())
    }

    /// Binds a text or an integer so that it has the type of a literal, and returns its marker.
    pub fn literal(&mut self, name: &str, value: &Value) -> String {
        self.values.push((name.into(), value.clone()));
        self.dialect.numbered_marker(self.values.len())
    }

    /// Returns the condition that each column has its value in `row`.
    pub fn equal_to(&mut self, row: &Row) -> String {
        self.equal_to_in("", row)
    }

    /// Like [`Self::equal_to`]. `prefix` is empty, or the name of a table and a dot.
    pub fn equal_to_in(&mut self, prefix: &str, row: &Row) -> String {
        all_of(row.iter().map(|(name, value)| match value {
            Value::Null => format!("{prefix}{} IS NULL", quoted(name)),
            value => format!("{prefix}{} = {}", quoted(name), self.value(name, value)),
        }))
    }

    /// Returns the condition that a row is in `scope`. `prefix` is as for [`Self::equal_to_in`].
    pub fn in_scope(&mut self, prefix: &str, scope: &Scope) -> String {
        all_of(scope.restrictions().iter().map(|restriction| {
            let column = quoted(&restriction.rule.column);
            self.meets(&format!("{prefix}{column}"), restriction)
        }))
    }

    pub fn job(self, text: String, shape: Shape, role: Role, deadline: Deadline) -> Job {
        let (names, values): (Vec<_>, Vec<_>) = self.values.into_iter().unzip();
        let slot = |(param, name)| Slot {
            param,
            at: 0,
            name,
            kind: SlotKind::Value,
            declared: None,
        };
        let statement = Statement {
            text,
            slots: names.into_iter().enumerate().map(slot).collect(),
            ..Statement::default()
        };
        Job {
            sql: Arc::new(Sql {
                database: 0,
                statements: vec![statement],
                shape,
                max_affected: None,
            }),
            args: values.into_iter().map(Some).collect(),
            role,
            author: SqlAuthor::Gateway,
            max_rows: MAX_READ_BYTES,
            max_bytes: MAX_READ_BYTES,
            enough_bytes: None,
            memory: Account::UNCOUNTED.clone(),
            deadline,
        }
    }
}

pub fn quoted_all<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| quoted(name)).collect();
    names.join(", ")
}

/// Returns a select list that reads the columns in forms that [`Binder::value`] writes back
/// unchanged.
pub fn select_list<'a>(
    columns: impl IntoIterator<Item = &'a Column>,
    dialect: &dyn DataDialect,
) -> String {
    let items: Vec<_> = columns
        .into_iter()
        .map(|column| dialect.lossless_column(column))
        .collect();
    if items.is_empty() {
        "1 AS one".into()
    } else {
        items.join(", ")
    }
}

/// Gives a value the type of `column`. This is for the map's own SQL, where the database may not be
/// able to infer a type.
pub fn cast_like(value: &str, column: Option<&Column>, dialect: &dyn DataDialect) -> String {
    match column {
        Some(column) => format!(" {} ", dialect.cast_like(value, column)),
        None => format!(" {value} "),
    }
}
