//! A database schema as plain data: tables, columns and foreign keys.
//!
//! The field names are the column names in the results of each dialect's schema queries.
//!
//! A flag that a query leaves out is false, and the compiler does not notice that. A dialect for
//! business data must return every flag that can be true on its engine, such as `is_unreadable`,
//! `is_filtered` and `hides_new_rows`.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::kind::Kind;
use super::standard::quoted;

/// A table or a view.
#[derive(Clone, Default, Deserialize)]
pub struct Table {
    /// How the database schema refers to the table.
    pub id: String,
    pub schema: String,
    pub name: String,
    pub comment: Option<String>,
    /// Whether a statement can name the table without its schema.
    #[serde(deserialize_with = "flag")]
    pub is_visible: bool,
    /// Whether it has SQLite's `ON CONFLICT`, with which an insert may silently replace a row.
    #[serde(default, deserialize_with = "flag")]
    pub resolves_conflicts: bool,
    #[serde(default, deserialize_with = "flag")]
    pub is_view: bool,
    /// A view's SQL. On PostgreSQL, only the query of dependencies returns it.
    pub query: Option<String>,
    /// Whether its rows are in partitions, in child tables, or outside the database.
    #[serde(default, deserialize_with = "flag")]
    pub is_spread: bool,
    /// Whether it is a SQLite table that keeps its rows in the order of their rowid.
    #[serde(default, deserialize_with = "flag")]
    pub has_row_numbers: bool,
    #[serde(default, deserialize_with = "flag")]
    pub has_rules: bool,
    /// Only PostgreSQL reports this.
    #[serde(default, deserialize_with = "flag")]
    pub has_triggers: bool,
    /// Whether a rule or a trigger replaces its INSERT, so that RETURNING cannot give the new row.
    #[serde(default, deserialize_with = "flag")]
    pub hides_new_rows: bool,
    /// This field and the next two are false if the connection lacks the privilege, or if a view
    /// cannot pass the write on.
    #[serde(default, deserialize_with = "flag")]
    pub takes_inserts: bool,
    #[serde(default, deserialize_with = "flag")]
    pub takes_updates: bool,
    #[serde(default, deserialize_with = "flag")]
    pub takes_deletes: bool,
    /// The columns that the connection may read. A second query fills them in.
    #[serde(skip)]
    pub columns: Vec<Column>,
}

#[derive(Clone, Default, Deserialize)]
pub struct Column {
    /// The id of its table.
    pub table: String,
    pub name: String,
    pub comment: Option<String>,
    /// The type as the database writes it.
    pub declared: String,
    /// A simpler type that behaves in the same way.
    pub family: Option<String>,
    #[serde(skip)]
    pub kind: Kind,
    /// Its position in the primary key, from 1. It is 0 for a column outside the key.
    pub key: u32,
    #[serde(default, deserialize_with = "flag")]
    pub is_not_null: bool,
    /// This is also true if some index of its table is on an expression.
    #[serde(default, deserialize_with = "flag")]
    pub is_indexed: bool,
    /// Whether its values are stored in its table, and the database compares them with built-in
    /// code that cannot fail. It is false in a view.
    #[serde(default, deserialize_with = "flag")]
    pub is_safe_to_compare: bool,
    /// Two columns that have the same value here compare texts in the same way.
    pub collation: Option<String>,
    /// The default value, as SQL or as the metadata of an OData service writes it.
    pub default: Option<String>,
    pub filler: Option<Filler>,
    /// A collation under which different texts are equal, as SQL. On SQLite, only a probe finds it.
    pub loose_collation: Option<String>,
    #[serde(default, deserialize_with = "flag")]
    pub is_unreadable: bool,
    /// This field and the next are true if the connection lacks the privilege, or if a view
    /// computes the column.
    #[serde(default, deserialize_with = "flag")]
    pub refuses_inserts: bool,
    #[serde(default, deserialize_with = "flag")]
    pub refuses_updates: bool,
}

/// A function or a type of the database.
#[derive(Clone, Deserialize)]
pub struct SchemaName {
    /// This is empty if the engine has no schemas for it.
    pub schema: String,
    pub name: String,
    /// Whether a statement can name it without its schema.
    #[serde(deserialize_with = "flag")]
    pub is_visible: bool,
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

/// A foreign key, from the table with the id `from` to the table with the id `to`.
#[derive(Clone)]
pub struct Reference {
    pub from: String,
    pub to: String,
    /// Each referring column, with the column that it refers to.
    pub columns: Vec<(String, String)>,
    /// SQLite reports no name.
    pub name: Option<String>,
    /// Whether a delete also deletes the referring rows.
    pub cascades: bool,
    /// Whether a delete changes the referring rows in any way.
    pub acts_on_delete: bool,
    /// Whether an update changes the referring rows in any way.
    pub acts_on_update: bool,
    /// Whether the connection may read the referring columns.
    pub is_readable: bool,
    /// Whether row security may hide some referring rows from the connection.
    pub is_filtered: bool,
}

impl Table {
    /// Its name, with its schema unless that is the default schema.
    pub fn title(&self) -> String {
        match self.schema.as_str() {
            "" | "main" | "public" => self.name.clone(),
            schema => format!("{schema}.{}", self.name),
        }
    }

    /// Whether a statement's count is the number of rows that it changed in this table. Under a
    /// view or a rule, it may not be.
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

impl SchemaName {
    /// The shortest name by which a statement can refer to it.
    pub fn title(&self) -> String {
        if self.is_visible {
            self.name.clone()
        } else {
            format!("{}.{}", self.schema, self.name)
        }
    }

    /// Its quoted name with its schema, so that nothing in another schema can take its place.
    pub fn full_name(&self) -> String {
        match self.schema.as_str() {
            "" => quoted(&self.name),
            schema => format!("{}.{}", quoted(schema), quoted(&self.name)),
        }
    }
}

impl Column {
    /// The maximum number of characters in a text column.
    pub fn length(&self) -> Option<u64> {
        if self.kind != Kind::Text {
            return None;
        }
        let size = self.declared.split(['(', ')']).nth(1)?;
        size.trim().parse().ok()
    }

    /// The declared type without its length or precision.
    pub fn base_type(&self) -> &str {
        self.declared.split('(').next().unwrap_or_default()
    }

    /// Whether the database gives it a value in a row that leaves it out.
    pub fn is_automatic(&self) -> bool {
        self.filler.is_some() || self.default.is_some()
    }

    /// Whether the database would compute its value again for a restored row, so that the old
    /// value is not needed.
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

/// A table's quoted name with its schema, so that no other table can take its place.
pub fn full_name(table: &Table) -> String {
    format!("{}.{}", quoted(&table.schema), quoted(&table.name))
}

/// Reads a boolean from a schema query. An engine that has no booleans returns 0 or 1.
pub fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Value::deserialize(deserializer).map(|value| value == true || value == 1)
}
