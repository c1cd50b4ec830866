//! What business data must learn about a database schema, beyond its tables and columns.

use super::Dialect;
use super::table::{Column, Table};

/// How an engine compares names, and how it reports foreign keys, views, constraints and triggers.
pub trait SchemaDialect: Dialect {
    // Names.

    /// Whether two names that are already unquoted refer to the same thing.
    fn is_same_name(&self, one: &str, other: &str) -> bool;

    /// One spelling for all the ways in which a map can name the same column.
    fn normalize_column_name(&self, name: &str) -> String;

    /// One spelling for all the ways in which a map can name the same table.
    fn normalize_table_name(&self, name: &str) -> String;

    // Tables and views.

    /// What follows FROM in a query that returns a row if the table `name` exists. The name is a
    /// constant of the gateway, and is not escaped.
    fn table_lookup(&self, name: &'static str) -> String;

    /// A query that returns a row if the connection may not create a table. Returns `None` if the
    /// engine has no such privilege.
    fn cannot_create_tables_query(&self) -> Option<&'static str>;

    /// A query that takes a list of table ids, and returns each table with the ids of the tables
    /// directly under it. Returns `None` if the engine records no dependencies.
    fn dependencies_query(&self) -> Option<&'static str>;

    /// Whether [`Table::query`] is a whole `CREATE VIEW ... AS` statement, and not only its SELECT.
    fn reports_views_as_create_statements(&self) -> bool;

    // Constraints, triggers and functions.

    /// A query that returns a row for each pair of columns in each foreign key.
    fn references_query(&self) -> &'static str;

    /// A query that takes a list of table ids, and returns the SQL of their constraints, indexes
    /// and triggers.
    fn definitions_query(&self) -> &'static str;

    /// Whether the query of definitions returns each constraint under its own name.
    fn reports_constraint_names(&self) -> bool;

    /// A query for the triggers whose text has the name of a table. `table_id` is the marker that
    /// the table's id is bound to.
    fn triggers_query(&self, table_id: &str) -> String;

    /// A query for the names of the functions that `row.name` could call. Returns `None` if that
    /// syntax only ever names a column. The query guard compares only the first 63 bytes of a
    /// caller's name with them, because PostgreSQL truncates longer names.
    fn row_functions_query(&self) -> Option<&'static str>;

    /// A query for the schema, name and visibility of each function that the connection may call.
    fn functions_query(&self) -> &'static str;

    /// The same query for enum types. Returns `None` if the engine has none.
    fn enum_types_query(&self) -> Option<&'static str>;

    /// How to find a column's [`Column::loose_collation`]. Returns `None` if the query of columns
    /// already reports it.
    fn collation_probe(&self, table: &Table, column: &Column) -> Option<CollationProbe>;
}

/// A query whose number of rows shows a column's collation.
pub struct CollationProbe {
    pub query: String,
    /// Takes the number of rows. Returns `None` if different texts are never equal.
    pub loose_collation: fn(usize) -> Option<&'static str>,
}
