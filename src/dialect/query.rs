//! What the query guard allows and prints on an engine.

use serde_json::Value;
use sqlparser::keywords::Keyword;

use super::Dialect;
use super::kind::Kind;

/// The engine's part of the query guard.
///
/// Everything that these methods allow must read nothing but its arguments, the clock and a source
/// of random numbers.
pub trait QueryDialect: Dialect {
    // What a caller may use. Function names are in lower case.

    /// Whether a caller may call this built-in function.
    fn allows_function(&self, name: &str) -> bool;

    /// The allowed functions that are part of the grammar. They have no schema, and no function
    /// that a user has created can replace them.
    fn keyword_functions(&self) -> &'static [&'static str];

    /// The allowed functions that are written with no brackets.
    fn clock_functions(&self) -> &'static [&'static str];

    /// The functions that are allowed in FROM.
    fn table_functions(&self) -> &'static [(&'static str, TableFunction)];

    /// The types that are allowed in a cast.
    fn allowed_types(&self) -> &'static [&'static str];

    /// The allowed binary operators.
    fn allowed_operators(&self) -> &'static [&'static str];

    /// What a caller can write in place of a form that the engine lacks. Returns `None` if the
    /// engine has the form.
    fn alternative_to(&self, form: SyntaxForm) -> Option<&'static str>;

    /// Whether `ARRAY[...]` builds an array, and `array[1]` reads an item.
    fn has_arrays(&self) -> bool;

    /// The operators at which the parser recursively copies everything to their left. A long query
    /// that has one is refused.
    fn costly_operators(&self) -> &'static [Keyword];

    /// The function to apply to both sides of LIKE, if LIKE ignores case only in some letters.
    fn like_folding(&self) -> Option<&'static str>;

    // Names and literals.

    /// The name that the engine understands when a caller writes this one without quotes.
    fn fold_unquoted_name(&self, name: &str) -> String;

    /// How to name a built-in function so that no function that a user has created is called.
    fn builtin_function(&self, name: &str) -> String;

    /// The function that trims both ends of a text.
    fn trim_function(&self) -> &'static str;

    /// A literal for a text that has no NUL.
    fn string_literal(&self, text: &str) -> String;

    /// The text that the engine reads as an array of these items. Returns `None` if it has no
    /// arrays.
    fn array_text(&self, items: &[Value]) -> Option<String>;

    /// What follows an operand to test it against an empty list, with IN or with NOT IN.
    fn empty_list_test(&self, is_negated: bool) -> &'static str;

    /// Whether a common table can refer to itself and to later ones, even without RECURSIVE.
    fn common_tables_are_always_recursive(&self) -> bool;

    /// Whether a result column with no alias is named after the text of its expression.
    fn names_columns_after_expressions(&self) -> bool;

    /// Whether a grouped SELECT may name a column that is not grouped, even with no primary key.
    fn allows_ungrouped_columns(&self) -> bool;

    // The subqueries that apply `scope` and `hide`.

    /// A subquery for the `rows` that meet `condition`, into which the planner cannot move a
    /// caller's conditions. An error in one of those could reveal a row that is out of scope.
    ///
    /// `rows` is a SELECT up to the end of its FROM clause. `order` is empty or ` ORDER BY ...`.
    fn fenced_subquery(&self, rows: &str, condition: &str, order: &str) -> String;

    /// Whether comparing a column of this kind with such a literal cannot fail, whatever the row
    /// holds. The column is one that the schema reports as safe to compare.
    fn compares_safely(&self, column: Kind, literal: LiteralKind) -> bool;

    /// Tells a planner that may have no statistics that most rows meet this condition.
    fn likely(&self, condition: &str) -> String;

    /// The words after a table in FROM that forbid the use of its indexes. Returns `None` if the
    /// engine has none.
    fn no_index_hint(&self) -> Option<&'static str>;

    /// Whether the ORDER BY of a subquery that is not fenced decides the order of its rows.
    fn keeps_subquery_order(&self) -> bool;

    /// What follows a column of this kind so that it can be sorted. It is often empty.
    fn sorting_cast(&self, kind: Kind) -> &'static str;

    /// The collation under which two texts are equal only if their bytes are, as SQL.
    fn exact_collation(&self) -> &'static str;
}

#[derive(Clone, Copy)]
pub enum LiteralKind {
    /// A text in quotes, which the engine may read as a value of the column's type.
    Text,
    Number,
    Boolean,
    /// A text that is cast to a date or a timestamp.
    Time,
}

/// How a function in FROM returns its rows.
#[derive(Clone, Copy)]
pub enum TableFunction {
    /// As single values, which have the name of the function's alias.
    Values,
    /// As single values, which also have the name `value`.
    NamedValues,
    /// As rows with columns of their own.
    Rows,
    /// As a virtual table, which can refer to the tables before it without LATERAL.
    VirtualTable,
}

/// A form of expression that only some engines have.
#[derive(Clone, Copy)]
pub enum SyntaxForm {
    /// `INTERVAL '7 days'`
    Interval,
    /// `DATE '2026-01-31'`
    TypedString,
    /// `EXTRACT(year FROM day)`
    Extract,
    /// `POSITION(part IN text)`, which is printed as a call of the built-in function `strpos`.
    Position,
    /// `value::text`
    DoubleColonCast,
}
