//! What the query guard allows and prints on SQLite.

use serde_json::Value;
use sqlparser::keywords::Keyword;

use super::Sqlite;
use crate::dialect::standard::{self, has_word};
use crate::dialect::{Kind, LiteralKind, QueryDialect, SyntaxForm, TableFunction};

const FUNCTIONS: &str = "casefold char date datetime format glob group_concat hex if ifnull iif \
    instr json json_array json_extract json_group_array json_group_object json_insert json_object \
    json_patch json_quote json_remove json_replace json_set json_type json_valid julianday like \
    log2 printf quote strftime time timediff total trim typeof unhex unicode unixepoch";

impl QueryDialect for Sqlite {
    fn allows_function(&self, name: &str) -> bool {
        has_word(standard::FUNCTIONS, name) || has_word(FUNCTIONS, name)
    }

    fn keyword_functions(&self) -> &'static [&'static str] {
        &["coalesce", "nullif"]
    }

    fn clock_functions(&self) -> &'static [&'static str] {
        standard::CLOCKS
    }

    fn table_functions(&self) -> &'static [(&'static str, TableFunction)] {
        &[
            ("json_each", TableFunction::VirtualTable),
            ("json_tree", TableFunction::VirtualTable),
        ]
    }

    fn allowed_types(&self) -> &'static [&'static str] {
        standard::TYPES
    }

    fn allowed_operators(&self) -> &'static [&'static str] {
        standard::OPERATORS
    }

    fn alternative_to(&self, form: SyntaxForm) -> Option<&'static str> {
        Some(match form {
            SyntaxForm::Interval => "date(day, '-7 days')",
            SyntaxForm::TypedString => "'2026-01-31'",
            SyntaxForm::Extract => "strftime('%Y', day)",
            SyntaxForm::Position => "instr(text, part)",
            SyntaxForm::DoubleColonCast => "CAST(value AS text)",
        })
    }

    /// SQLite reads square brackets as quotes.
    fn has_arrays(&self) -> bool {
        false
    }

    fn costly_operators(&self) -> &'static [Keyword] {
        &[Keyword::GLOB, Keyword::REGEXP, Keyword::MATCH]
    }

    fn like_folding(&self) -> Option<&'static str> {
        Some("casefold")
    }

    fn fold_unquoted_name(&self, name: &str) -> String {
        name.into()
    }

    /// A SQLite file cannot define functions.
    fn builtin_function(&self, name: &str) -> String {
        name.into()
    }

    fn trim_function(&self) -> &'static str {
        "trim"
    }

    fn string_literal(&self, text: &str) -> String {
        standard::string_literal(text)
    }

    fn array_text(&self, _items: &[Value]) -> Option<String> {
        None
    }

    fn empty_list_test(&self, is_negated: bool) -> &'static str {
        if is_negated { " NOT IN ()" } else { " IN ()" }
    }

    fn common_tables_are_always_recursive(&self) -> bool {
        true
    }

    fn names_columns_after_expressions(&self) -> bool {
        true
    }

    fn allows_ungrouped_columns(&self) -> bool {
        true
    }

    /// OFFSET is the fence, and SQLite allows it only after LIMIT.
    fn fenced_subquery(&self, rows: &str, condition: &str, order: &str) -> String {
        format!("({rows} WHERE {condition}{order} LIMIT -1 OFFSET 0)")
    }

    /// SQLite can compare any two values. It fails only to read one that is over its limit on
    /// length, as a file in a column may be.
    fn compares_safely(&self, column: Kind, _literal: LiteralKind) -> bool {
        column != Kind::Bytes
    }

    fn likely(&self, condition: &str) -> String {
        format!("likely({condition})")
    }

    fn no_index_hint(&self) -> Option<&'static str> {
        Some("NOT INDEXED")
    }

    fn keeps_subquery_order(&self) -> bool {
        false
    }

    fn sorting_cast(&self, _kind: Kind) -> &'static str {
        ""
    }

    fn exact_collation(&self) -> &'static str {
        "BINARY"
    }
}
