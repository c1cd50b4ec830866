//! What a database says of its own tables, columns and foreign keys.

mod kind;
mod questions;

pub use kind::Kind;

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use self::questions::Questions;
use crate::backends::{Database, Plain};
use crate::call::Failure;
use crate::plan::Engine;

const PATIENCE: Duration = Duration::from_secs(120);

/// A table or a view.
#[derive(Clone, Deserialize)]
pub struct Table {
    /// How the catalogue refers to it.
    pub id: String,
    pub schema: String,
    pub name: String,
    pub comment: Option<String>,
    /// Whether its name finds it with no schema.
    #[serde(deserialize_with = "flag")]
    pub is_visible: bool,
    /// SQLite's `ON CONFLICT`, with which an insert may silently replace another row.
    #[serde(default, deserialize_with = "flag")]
    pub resolves_conflicts: bool,
    /// A view that no rule or trigger writes through.
    #[serde(default, deserialize_with = "flag")]
    pub is_read_only: bool,
    /// Those that the connection may read, once [`describe`] has asked.
    #[serde(skip)]
    pub columns: Vec<Column>,
}

#[derive(Clone, Deserialize)]
pub struct Column {
    table: String,
    pub name: String,
    pub comment: Option<String>,
    /// The type as the database writes it.
    pub declared: String,
    /// A plainer type that it behaves as.
    family: Option<String>,
    #[serde(skip)]
    pub kind: Kind,
    /// Its place in the primary key, from 1.
    pub key: u32,
    #[serde(default, deserialize_with = "flag")]
    pub is_not_null: bool,
    /// Also true if some index of its table is on an expression.
    #[serde(default, deserialize_with = "flag")]
    pub is_indexed: bool,
    /// As SQL.
    pub default: Option<String>,
    pub filler: Option<Filler>,
}

/// How the database fills a column by itself.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filler {
    Counter,
    /// A counter that takes no other value unless it is forced to.
    StrictCounter,
    Formula,
}

/// A foreign key, from the table with the id `from` to the one with the id `to`.
#[derive(Clone)]
pub struct Reference {
    pub from: String,
    pub to: String,
    /// Each referring column, with the one that it refers to.
    pub columns: Vec<(String, String)>,
    pub cascades: bool,
}

pub async fn tables(database: &Database) -> Result<Vec<Table>, Failure> {
    database.select(Plain::new(Questions::of(database.engine()).tables, []), PATIENCE).await
}

/// Fills in the columns. On SQLite one broken view fails them all.
pub async fn describe(database: &Database, tables: &mut [Table]) -> Result<(), Failure> {
    let engine = database.engine();
    let ids = tables.iter().map(|table| table.id.as_str()).collect::<Value>();
    let question = Plain::new(Questions::of(engine).columns, Vec::from_iter((engine != Engine::Mysql).then_some(ids)));
    let mut by_id: HashMap<_, _> = tables.iter_mut().map(|table| (table.id.clone(), table)).collect();
    for mut column in database.select::<Column>(question, PATIENCE).await? {
        column.kind = Kind::of(column.family.as_ref().unwrap_or(&column.declared), engine);
        if let Some(table) = by_id.get_mut(&column.table) {
            table.columns.push(column);
        }
    }
    Ok(())
}

pub async fn references(database: &Database) -> Result<Vec<Reference>, Failure> {
    #[derive(Deserialize)]
    struct Pair {
        id: i64,
        from_table: String,
        from_column: String,
        to_table: String,
        to_column: String,
        #[serde(deserialize_with = "flag")]
        cascades: bool,
    }
    let Some(question) = Questions::of(database.engine()).references else { return Ok(Vec::new()) };
    let pairs: Vec<Pair> = database.select(Plain::new(question, []), PATIENCE).await?;
    let reference = |pairs: &[Pair]| Reference {
        from: pairs[0].from_table.clone(),
        to: pairs[0].to_table.clone(),
        columns: pairs.iter().map(|pair| (pair.from_column.clone(), pair.to_column.clone())).collect(),
        cascades: pairs[0].cascades,
    };
    Ok(pairs.chunk_by(|one, next| (one.id, &one.from_table) == (next.id, &next.from_table)).map(reference).collect())
}

/// The names of the PostgreSQL functions that `row.name` could call.
pub async fn row_functions(database: &Database) -> Result<Vec<String>, Failure> {
    let Some(question) = Questions::of(database.engine()).row_functions else { return Ok(Vec::new()) };
    let rows: Vec<HashMap<String, String>> = database.select(Plain::new(question, []), PATIENCE).await?;
    Ok(rows.into_iter().flat_map(HashMap::into_values).collect())
}

impl Table {
    /// Its name, after its schema unless that is the usual one.
    pub fn title(&self) -> String {
        match self.schema.as_str() {
            "" | "main" | "public" => self.name.clone(),
            schema => format!("{schema}.{}", self.name),
        }
    }

    pub fn key(&self) -> Vec<&Column> {
        let mut key: Vec<_> = self.columns.iter().filter(|column| column.key > 0).collect();
        key.sort_by_key(|column| column.key);
        key
    }
}

impl Column {
    /// The most characters of a text.
    pub fn length(&self) -> Option<u64> {
        self.declared.split(['(', ')']).nth(1)?.trim().parse().ok().filter(|_| self.kind == Kind::Text)
    }

    /// Whether the database gives it a value in a row that leaves it out.
    pub fn is_automatic(&self) -> bool {
        self.filler.is_some() || self.default.is_some()
    }

    pub fn is_required(&self) -> bool {
        (self.is_not_null || self.key > 0) && !self.is_automatic()
    }
}

/// Only PostgreSQL has booleans.
fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Value::deserialize(deserializer).map(|value| value == true || value == 1)
}
