//! How business objects are read and written on an engine.

use serde_json::Value;

use super::query::QueryDialect;
use super::schema::SchemaDialect;
use super::standard::Savepoint;
use super::table::{Column, Reference, Table};

/// The rules of an engine that supports the `data` section.
///
/// Apart from what these methods return, business data is written in standard SQL, with RETURNING
/// and LIMIT. The engine must accept names in double quotes.
pub trait DataDialect: SchemaDialect + QueryDialect {
    /// The name under which callers learn which SQL to write.
    fn display_name(&self) -> &'static str;

    // Values.

    /// The marker of the parameter with this number, from 1. A statement may repeat a marker.
    fn numbered_marker(&self, number: usize) -> String;

    /// What to bind for a value that is written to a column, or compared with one.
    fn bound_value(&self, value: &Value) -> Value;

    /// The expression for the bytes whose hexadecimal digits are bound to `marker`.
    fn bytes_from_hex(&self, marker: &str) -> String;

    /// What a boolean column stores for this value.
    fn stored_boolean(&self, flag: bool) -> Value;

    /// Whether a column that is declared as a date, a time or a UUID may store a number.
    fn stores_numbers_in_time_columns(&self) -> bool;

    /// The function that gives equal results for two spellings of one time. Returns `None` if `=`
    /// already compares times.
    fn time_normalizer(&self) -> Option<&'static str>;

    /// The item of a select list that reads a column in a form that can be written back unchanged.
    fn lossless_column(&self, column: &Column) -> String;

    /// Gives a value the type of `column`, for a place in the map's SQL where the engine may not
    /// be able to infer a type.
    fn cast_like(&self, value: &str, column: &Column) -> String;

    /// What follows each of two columns of different kinds so that they can be compared.
    fn mixed_comparison_cast(&self) -> &'static str;

    // Inserts and updates.

    /// What follows the columns of an INSERT so that it may set a counter. It may be empty.
    fn counter_override(&self) -> &'static str;

    /// Whether a counter may give a number again after its row is deleted or rolled back.
    fn reuses_counter_values(&self) -> bool;

    /// What follows `SET column =` to give the column its default.
    fn reset_value(&self, column: &Column) -> String;

    /// The expression for the value that `column` would get in a new row that leaves it out.
    /// `bind` binds a text and returns its marker. Returns `None` if the value cannot be known
    /// before the insert.
    fn next_default(
        &self,
        table: &Table,
        column: &Column,
        bind: &mut dyn FnMut(String) -> String,
    ) -> Option<String>;

    // Locks and transactions.

    /// What follows a writer's SELECT to lock its rows against other writers. It is empty if
    /// writers already run one at a time.
    fn row_lock(&self) -> &'static str;

    /// What follows a SELECT to stop other transactions from adding rows that refer to its rows.
    /// Returns `None` if writers already run one at a time.
    fn referrer_lock(&self) -> Option<&'static str>;

    /// A statement that waits for a named lock, and keeps it until the transaction ends. The name
    /// is bound as parameter 1. Returns `None` if writers already run one at a time.
    fn named_lock(&self) -> Option<&'static str>;

    /// The statement that creates, rolls back to or releases the savepoint `name`.
    fn savepoint(&self, action: Savepoint, name: &str) -> String;

    /// The statements that check now the constraints that would be checked at the commit. There
    /// are none if the engine cannot do that.
    fn deferred_constraint_checks(&self) -> &'static [&'static str];

    /// How to notice that a write changes other rows through a foreign key.
    fn referrer_watch(&self) -> ReferrerWatch;

    // An object's `key` column, and the `owner` column in which its lines store that key.

    /// Whether converting to the type of `owner` can make two different keys equal.
    fn conversion_merges_keys(&self, key: &Column, owner: &Column) -> bool;

    /// The condition that `owner` would treat a row's `key` as equal to `value`, which is bound to
    /// `marker`.
    fn equal_as_owner(&self, key: &Column, owner: &Column, value: &Value, marker: &str) -> String;

    /// Whether `owner` might round or truncate this value without an error.
    fn may_alter_silently(&self, owner: &Column, value: &Value) -> bool;
}

/// A way to notice that a write changes other rows through a foreign key.
pub enum ReferrerWatch {
    /// The number of changed rows in each table is read before the write and after it.
    Counts {
        /// Returns `id` and `changed` for each table. Parameter 1 is the ids, joined by commas.
        query: &'static str,
    },
    /// A temporary trigger on each referred table fails the write.
    Triggers {
        create: fn(&WatchTrigger) -> String,
        /// Takes the trigger's name.
        drop: fn(&str) -> String,
    },
}

/// A trigger that fails a write to a row that other rows refer to.
pub struct WatchTrigger<'a> {
    pub name: &'a str,
    /// The message with which the write fails.
    pub error: &'a str,
    pub reference: &'a Reference,
    /// The columns of the referred table if the write is an UPDATE, and `None` for a DELETE.
    pub updated_columns: Option<&'a [Column]>,
}

/// What follows an expression to compare it as `owner` does. It is empty for an exact collation.
pub(super) fn collate_like(owner: &Column) -> String {
    match &owner.loose_collation {
        Some(collation) => format!(" COLLATE {collation}"),
        None => String::new(),
    }
}
