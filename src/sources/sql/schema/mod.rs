//! What a database says of its own tables, columns and foreign keys.

mod definitions;
mod kind;
mod lineage;
mod questions;
mod underlying;

pub use definitions::{Constraint, constraints, dialect};
pub use kind::Kind;
pub use lineage::Lineage;
pub use underlying::Underlying;

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use self::questions::Questions;
use super::{Database, InternalQuery};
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
    #[serde(default, deserialize_with = "flag")]
    pub is_view: bool,
    /// A view's SQL. PostgreSQL gives it only to [`Underlying`].
    query: Option<String>,
    /// Its rows lie in partitions, in tables that inherit from it, or outside the database.
    #[serde(default, deserialize_with = "flag")]
    pub is_spread: bool,
    /// An SQLite table that keeps its rows in the order of their rowid.
    #[serde(default, deserialize_with = "flag")]
    pub has_row_numbers: bool,
    #[serde(default, deserialize_with = "flag")]
    has_rules: bool,
    /// Only PostgreSQL is asked.
    #[serde(default, deserialize_with = "flag")]
    pub has_triggers: bool,
    /// A rule or a trigger stands in for its INSERT, so RETURNING cannot give the new row.
    #[serde(default, deserialize_with = "flag")]
    pub hides_new_rows: bool,
    /// These three are false where the connection lacks the privilege, or a view cannot pass the write on.
    #[serde(default, deserialize_with = "flag")]
    pub takes_inserts: bool,
    #[serde(default, deserialize_with = "flag")]
    pub takes_updates: bool,
    #[serde(default, deserialize_with = "flag")]
    pub takes_deletes: bool,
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
    /// A collation under which different texts are equal, as SQL. On SQLite only [`learn_collations`] tells it.
    pub loose_collation: Option<String>,
    #[serde(default, deserialize_with = "flag")]
    pub is_unreadable: bool,
    /// These two are true where the connection lacks the privilege, or a view computes the column.
    #[serde(default, deserialize_with = "flag")]
    pub refuses_inserts: bool,
    #[serde(default, deserialize_with = "flag")]
    pub refuses_updates: bool,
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
    /// SQLite tells none.
    pub name: Option<String>,
    /// Whether a delete takes the referring rows with it.
    pub cascades: bool,
    /// These two say whether the database then changes the referring rows in any way.
    pub acts_on_delete: bool,
    pub acts_on_update: bool,
    /// Whether the connection may read the referring columns.
    pub is_readable: bool,
    /// Whether row security may keep some referring rows from the connection.
    pub is_filtered: bool,
}

pub async fn tables(database: &Database) -> Result<Vec<Table>, Failure> {
    database
        .select(
            InternalQuery::new(Questions::of(database.engine()).tables, []),
            PATIENCE,
        )
        .await
}

/// Fills in the columns that the connection may read. On SQLite one broken view fails them all.
pub async fn describe(database: &Database, tables: &mut [Table]) -> Result<(), Failure> {
    describe_whole(database, tables).await?;
    for table in tables {
        table.columns.retain(|column| !column.is_unreadable);
    }
    Ok(())
}

async fn describe_whole(database: &Database, tables: &mut [Table]) -> Result<(), Failure> {
    let engine = database.engine();
    let ids = tables
        .iter()
        .map(|table| table.id.as_str())
        .collect::<Value>();
    let question = InternalQuery::new(
        Questions::of(engine).columns,
        Vec::from_iter((engine != Engine::Mysql).then_some(ids)),
    );
    let mut by_id: HashMap<_, _> = tables
        .iter_mut()
        .map(|table| (table.id.clone(), table))
        .collect();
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
        name: Option<String>,
        #[serde(deserialize_with = "flag")]
        cascades: bool,
        #[serde(deserialize_with = "flag")]
        acts_on_delete: bool,
        #[serde(deserialize_with = "flag")]
        acts_on_update: bool,
        #[serde(deserialize_with = "flag")]
        is_readable: bool,
        #[serde(default, deserialize_with = "flag")]
        is_filtered: bool,
    }
    let Some(question) = Questions::of(database.engine()).references else {
        return Ok(Vec::new());
    };
    let pairs: Vec<Pair> = database
        .select(InternalQuery::new(question, []), PATIENCE)
        .await?;
    let reference = |pairs: &[Pair]| Reference {
        from: pairs[0].from_table.clone(),
        to: pairs[0].to_table.clone(),
        columns: pairs
            .iter()
            .map(|pair| (pair.from_column.clone(), pair.to_column.clone()))
            .collect(),
        name: pairs[0].name.clone(),
        cascades: pairs[0].cascades,
        acts_on_delete: pairs[0].acts_on_delete,
        acts_on_update: pairs[0].acts_on_update,
        is_readable: pairs.iter().all(|pair| pair.is_readable),
        is_filtered: pairs[0].is_filtered,
    };
    Ok(pairs
        .chunk_by(|one, next| (one.id, &one.from_table) == (next.id, &next.from_table))
        .map(reference)
        .collect())
}

/// Fills in `loose_collation` for these columns of an SQLite table, by asking each how many of four texts differ.
pub async fn learn_collations(
    database: &Database,
    table: &mut Table,
    names: &[String],
) -> Result<(), Failure> {
    let is_asked =
        |column: &&mut Column| names.contains(&column.name) && database.engine() == Engine::Sqlite;
    for column in table
        .columns
        .iter_mut()
        .filter(is_asked)
        .filter(|column| column.kind != Kind::Integer)
    {
        let none = format!(
            "SELECT {} FROM main.{} WHERE 0",
            quoted(&column.name),
            quoted(&table.name)
        );
        let probe = format!(
            "{none} UNION SELECT 'a' UNION SELECT 'A' UNION SELECT 'a ' UNION SELECT 'a  '"
        );
        column.loose_collation = match database
            .select::<Value>(InternalQuery::new(probe, []), PATIENCE)
            .await
        {
            Ok(texts) if texts.len() == 3 => Some("NOCASE".into()),
            Ok(texts) if texts.len() == 2 => Some("RTRIM".into()),
            // Under a collation of another program's, no statement of the gateway's can compare the column.
            Ok(_) | Err(Failure::Internal { .. }) => None,
            Err(failure) => return Err(failure),
        };
    }
    Ok(())
}

/// A name as SQLite and PostgreSQL read it, whatever it holds.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub async fn may_create_tables(database: &Database) -> Result<bool, Failure> {
    let Some(question) = Questions::of(database.engine()).no_creation else {
        return Ok(true);
    };
    Ok(database
        .select::<Value>(InternalQuery::new(question, []), PATIENCE)
        .await?
        .is_empty())
}

/// The names of the PostgreSQL functions that `row.name` could call.
pub async fn row_functions(database: &Database) -> Result<Vec<String>, Failure> {
    let Some(question) = Questions::of(database.engine()).row_functions else {
        return Ok(Vec::new());
    };
    let rows: Vec<HashMap<String, String>> = database
        .select(InternalQuery::new(question, []), PATIENCE)
        .await?;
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

    /// Whether a statement's count is that of the rows that it changed here, as it need not be under a view or a rule.
    pub fn counts_its_changes(&self) -> bool {
        !self.is_view && !self.has_rules
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    pub fn key(&self) -> Vec<&Column> {
        let mut key: Vec<_> = self
            .columns
            .iter()
            .filter(|column| column.key > 0)
            .collect();
        key.sort_by_key(|column| column.key);
        key
    }
}

impl Column {
    /// The most characters of a text.
    pub fn length(&self) -> Option<u64> {
        self.declared
            .split(['(', ')'])
            .nth(1)?
            .trim()
            .parse()
            .ok()
            .filter(|_| self.kind == Kind::Text)
    }

    /// Whether the database gives it a value in a row that leaves it out.
    pub fn is_automatic(&self) -> bool {
        self.filler.is_some() || self.default.is_some()
    }

    /// Whether its value says nothing that the database would not work out again for a row that is put back.
    pub fn is_replaceable(&self) -> bool {
        self.filler.is_some() || self.key > 0 && self.is_automatic()
    }

    pub fn is_generated(&self) -> bool {
        self.filler == Some(Filler::Formula)
    }

    pub fn is_required(&self) -> bool {
        (self.is_not_null || self.key > 0) && !self.is_automatic()
    }
}

/// Only PostgreSQL has booleans.
fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Value::deserialize(deserializer).map(|value| value == true || value == 1)
}
