//! Every decision about SQL that differs from one database engine to another.
//!
//! This layer is pure: it writes and classifies SQL text, and the drivers in `sources::sql` run it.
//! No trait here has a default method, so the compiler lists every decision that a new engine must
//! make. Other layers ask a dialect, and never test which engine they have.
//!
//! Every engine implements [`Dialect`]. An engine that supports business data also implements
//! [`DataDialect`], and one that can store the gateway's state implements [`StoreDialect`].

mod data;
mod engine;
#[cfg(test)]
pub mod examples;
mod import;
mod kind;
pub mod lex;
mod mysql;
mod page;
pub mod postgres;
mod query;
mod recording;
mod schema;
mod sqlite;
mod standard;
mod store;
mod table;

pub use data::{DataDialect, ReferrerWatch, WatchTrigger};
pub use engine::Engine;
pub use import::ImportDialect;
pub use kind::Kind;
pub use page::{PageDialect, PageQuery, Seek, SortKind, SortValue};
pub use query::{LiteralKind, QueryDialect, SyntaxForm, TableFunction};
pub use recording::{
    CALLS_TABLE, CREATE_RECORD_TABLES, ColumnShape, InstalledTriggers, OWN_NAME, REWRITES_TABLE,
    RecordingDialect, TableLookup, TableShape, fields_of,
};
pub use schema::{CollationProbe, SchemaDialect};
pub use standard::{Savepoint, all_of, quoted};
pub use store::{FileQueries, StoreDialect, StoreSetup};
pub use table::{Column, Filler, Reference, SchemaName, Table, flag, full_name};

use sqlparser::dialect::Dialect as ParserDialect;
use sqlparser::tokenizer::Token;

/// What the gateway needs from every engine: to run a route's SQL, and to import a database.
pub trait Dialect: Sync {
    // The engine and its optional features.

    /// The key that declares a source of this engine in a map.
    fn key(&self) -> &'static str;

    /// Where a database of this engine is, which decides how its address is read.
    fn location(&self) -> Location;

    /// The rules for business data. Returns `None` if the engine does not support `data`.
    fn data(&self) -> Option<&'static dyn DataDialect>;

    /// The rules for the state database. Returns `None` if the engine cannot store the state.
    fn store(&self) -> Option<&'static dyn StoreDialect>;

    /// The rules for `undo: { tables }`. Returns `None` if the engine cannot record changed rows.
    fn recording(&self) -> Option<&'static dyn RecordingDialect>;

    /// The rules for `import database`.
    fn import(&self) -> &'static dyn ImportDialect;

    /// The rules for a route's pages.
    fn pages(&self) -> &'static dyn PageDialect;

    // Reading a route's SQL.

    /// The rules by which `sqlparser` splits and parses this engine's SQL.
    fn parser(&self) -> &'static dyn ParserDialect;

    /// The keywords with which a route's statement may start.
    fn verbs(&self) -> Verbs;

    /// Whether the engine reads this token as a parameter, or as the start of one.
    fn is_native_parameter(&self, token: &Token) -> bool;

    /// Whether the colon in `list[1:n]` makes a slice, and so does not start a parameter.
    fn has_array_slices(&self) -> bool;

    /// Whether the text may have a comment whose content the engine runs.
    fn has_executable_comment(&self, sql: &str) -> bool;

    // Names and parameters.

    /// Quotes a name, whatever characters it has.
    fn quote_name(&self, name: &str) -> String;

    /// The text that replaces a route's `:name`. Parameters are numbered from 1.
    fn route_marker(&self, number: usize) -> String;

    /// The text that replaces `IN (:name` or `NOT IN (:name`, if the engine takes a list as one
    /// parameter. Returns `None` if the driver writes a marker for each item.
    fn list_marker(&self, number: usize, is_negated: bool) -> Option<String>;

    /// Turns each `?` in one of the gateway's own statements into this engine's marker.
    fn convert_markers(&self, sql: String) -> String;

    /// Whether a caller's attribute that has no declared type must be bound as text, and never as
    /// a number.
    fn binds_untyped_attributes_as_text(&self) -> bool;

    // Procedures and transactions.

    /// Whether `CALL` can return rows, as a query does.
    fn procedures_return_rows(&self) -> bool;

    /// Whether a procedure can commit the transaction that calls it, without reporting that.
    fn procedures_may_commit(&self) -> bool;

    /// Whether a query can lock rows, or call a function that writes.
    fn queries_may_write(&self) -> bool;

    /// A query that returns a row if the database has a table whose writes cannot be rolled back.
    /// Returns `None` if the engine has no such tables.
    fn non_transactional_tables_query(&self) -> Option<&'static str>;

    /// A query that returns a row if a write to the table named `?` may count no row and still
    /// change data, through a rule or a trigger. Returns `None` if the engine has no such tables.
    fn diverted_writes_query(&self) -> Option<&'static str>;

    // The database schema.

    /// A query that returns a [`Table`] for each table and view.
    fn tables_query(&self) -> &'static str;

    /// A query that returns a [`Column`] for each column.
    fn columns_query(&self) -> ColumnsQuery;

    /// The kind of a column's type, given as the database writes it.
    fn column_kind(&self, declared: &str) -> Kind;
}

/// Where a database is.
#[derive(Clone, Copy)]
pub enum Location {
    /// Its address is the path of a file, which an `init` script can create.
    File,
    /// Its address is a URL with one of these schemes.
    Server {
        url_schemes: &'static [&'static str],
    },
}

/// The statements that a route may run, by their first keyword.
///
/// Other statements, such as COMMIT and SET, would outlast the call on a shared connection.
pub struct Verbs {
    pub reading: &'static [&'static str],
    pub writing: &'static [&'static str],
    /// These statements may read or write.
    pub calling: &'static [&'static str],
}

/// A query for the columns of tables.
pub enum ColumnsQuery {
    /// It takes the list of the tables' ids.
    OfListedTables(&'static str),
    /// It takes no parameter, and returns the columns of every table.
    OfAllTables(&'static str),
}

impl Location {
    pub fn is_file(self) -> bool {
        match self {
            Self::File => true,
            Self::Server { .. } => false,
        }
    }
}

impl Verbs {
    pub fn all(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.reading, self.writing, self.calling]
            .into_iter()
            .flatten()
            .copied()
    }
}
