//! Writes the gateway's own statements. Names are quoted, and values are bound.

use std::sync::Arc;

use serde_json::Value;

use super::Row;
use super::value::plain;
use crate::plan::{Deadline, Engine, Shape, Slot, Sql, Statement, Usage};
pub use crate::sources::sql::schema::quoted;
use crate::sources::sql::schema::{Column, Kind, Table};
use crate::sources::sql::{Job, Role, SqlAuthor};

/// The most that one statement reads of an object, or of its history.
const LARGEST_READ: usize = 64 << 20;

/// The values of one statement.
pub struct Binder {
    engine: Engine,
    values: Vec<(String, Value)>,
}

impl Binder {
    pub fn new(engine: Engine) -> Self {
        Self {
            engine,
            values: Vec::new(),
        }
    }

    /// The SQL that stands for `value`. If the database refuses it, `name` is blamed.
    pub fn value(&mut self, name: &str, value: &Value) -> String {
        let bound = match (value, self.engine) {
            (Value::Object(tagged), _) => {
                return match (tagged.get("hex"), self.engine) {
                    (Some(digits), Engine::Postgres) => {
                        format!("pg_catalog.decode({}, 'hex')", self.value(name, digits))
                    }
                    (Some(digits), _) => format!("unhex({})", self.value(name, digits)),
                    (None, _) => if value["real"] == "Infinity" {
                        "9e999"
                    } else {
                        "-9e999"
                    }
                    .into(),
                };
            }
            // The server reads text into the column's own type, whatever that is.
            (Value::Number(_) | Value::Bool(_), Engine::Postgres) => plain(value).into(),
            _ => value.clone(),
        };
        self.values.push((name.into(), bound));
        format!(
            "{}{}",
            if self.engine == Engine::Postgres {
                '$'
            } else {
                '?'
            },
            self.values.len()
        )
    }

    /// The condition that each column has its value in `row`.
    pub fn equal_to(&mut self, row: &Row) -> String {
        self.equal_to_in("", row)
    }

    /// `table` is empty, or a name and a dot.
    pub fn equal_to_in(&mut self, table: &str, row: &Row) -> String {
        all_of(row.iter().map(|(name, value)| match value {
            Value::Null => format!("{table}{} IS NULL", quoted(name)),
            value => format!("{table}{} = {}", quoted(name), self.value(name, value)),
        }))
    }

    pub fn job(self, text: String, shape: Shape, role: Role, deadline: Deadline) -> Job {
        let (names, values): (Vec<_>, Vec<_>) = self.values.into_iter().unzip();
        let slot = |(param, name)| Slot {
            param,
            at: 0,
            name,
            usage: Usage::Value,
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
            max_rows: LARGEST_READ,
            max_bytes: LARGEST_READ,
            deadline,
        }
    }
}

pub fn quoted_all<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names
        .into_iter()
        .map(|name| quoted(name))
        .collect::<Vec<_>>()
        .join(", ")
}

/// With its schema, so that nothing can stand in for it.
pub fn full_name(table: &Table) -> String {
    format!("{}.{}", quoted(&table.schema), quoted(&table.name))
}

pub fn all_of(conditions: impl IntoIterator<Item = String>) -> String {
    conditions
        .into_iter()
        .reduce(|all, next| format!("{all} AND {next}"))
        .unwrap_or_else(|| "1 = 1".into())
}

/// Reads the columns in forms that [`Binder::value`] writes back unchanged.
pub fn select_list<'a>(columns: impl IntoIterator<Item = &'a Column>, engine: Engine) -> String {
    let read = |column: &Column| match (quoted(&column.name), engine, column.kind) {
        (name, Engine::Postgres, Kind::Json | Kind::Other) => format!("{name}::text AS {name}"),
        // An expression has no declared type, so its text is not taken for JSON.
        (name, Engine::Sqlite, Kind::Json) => format!("+{name} AS {name}"),
        (name, ..) => name,
    };
    columns
        .into_iter()
        .map(read)
        .reduce(|all, next| format!("{all}, {next}"))
        .unwrap_or_else(|| "1 AS one".into())
}

/// For a value in the map's own SQL, where PostgreSQL may find no type for it.
pub fn cast_like(value: &str, column: Option<&Column>, engine: Engine) -> String {
    match column.filter(|_| engine == Engine::Postgres) {
        Some(column) => format!(" CAST({value} AS {}) ", column.declared),
        None => format!(" {value} "),
    }
}
