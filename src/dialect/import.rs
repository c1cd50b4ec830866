//! What `import database` reads from a schema and writes into a map, for each engine.

use super::{Column, Dialect, Table};

pub trait ImportDialect: Dialect {
    /// A query that returns each column of each index that covers a whole table, in order, with a
    /// table's primary key first. Its fields are `table`, `index`, `column` and `identifies`.
    fn indexes_query(&self) -> &'static str;

    /// A query that returns the `table`, the `column` and each `value` of every enum column, in
    /// order. Returns `None` if the engine has no enum types of their own.
    fn enum_values_query(&self) -> Option<&'static str>;

    /// The values of an enum, if its declared type lists them.
    fn declared_enum_values(&self, declared: &str) -> Vec<String>;

    /// The key that the engine itself gives to each row of this table, if it is stable.
    fn row_id(&self, table: &Table) -> Option<Column>;

    /// The name of a table in an imported query.
    fn table_name(&self, table: &Table) -> String;

    /// The item of a select list that shows this column.
    fn selected(&self, column: &Column) -> String;

    /// The condition that compares a column with the parameter `:argument` by the operator `sign`.
    fn comparison(&self, column: &Column, sign: &str, argument: &str) -> String;

    /// If that comparison cannot use an index on the column, a wider condition that can.
    fn index_range(
        &self,
        table: &Table,
        column: &Column,
        sign: &str,
        argument: &str,
    ) -> Option<String>;

    /// The condition that a text column contains the parameter `:argument`, ignoring case.
    fn search(&self, column: &Column, argument: &str) -> String;
}
