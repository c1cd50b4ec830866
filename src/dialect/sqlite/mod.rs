//! The dialect of SQLite.

mod data;
mod import;
mod page;
mod query;
mod recording;
mod schema;
mod store;
#[cfg(test)]
mod tests;

use sqlparser::dialect::{Dialect as ParserDialect, SQLiteDialect};
use sqlparser::tokenizer::Token;

use super::kind::TypeName;
use super::{
    ColumnsQuery, DataDialect, Dialect, ImportDialect, Kind, Location, PageDialect,
    RecordingDialect, StoreDialect, Verbs, quoted,
};

pub(super) struct Sqlite;

impl Dialect for Sqlite {
    fn key(&self) -> &'static str {
        "sqlite"
    }

    fn location(&self) -> Location {
        Location::File
    }

    fn data(&self) -> Option<&'static dyn DataDialect> {
        Some(&Self)
    }

    fn store(&self) -> Option<&'static dyn StoreDialect> {
        Some(&Self)
    }

    fn recording(&self) -> Option<&'static dyn RecordingDialect> {
        Some(&Self)
    }

    fn import(&self) -> &'static dyn ImportDialect {
        &Self
    }

    fn pages(&self) -> &'static dyn PageDialect {
        &Self
    }

    fn parser(&self) -> &'static dyn ParserDialect {
        &SQLiteDialect {}
    }

    fn verbs(&self) -> Verbs {
        Verbs {
            reading: &["SELECT", "VALUES"],
            writing: &[
                "INSERT", "UPDATE", "DELETE", "REPLACE", "CREATE", "ALTER", "DROP",
            ],
            calling: &[],
        }
    }

    fn is_native_parameter(&self, token: &Token) -> bool {
        matches!(
            token,
            Token::Placeholder(_) | Token::Question | Token::AtSign | Token::Colon
        )
    }

    fn has_array_slices(&self) -> bool {
        false
    }

    fn has_executable_comment(&self, _sql: &str) -> bool {
        false
    }

    fn quote_name(&self, name: &str) -> String {
        quoted(name)
    }

    fn route_marker(&self, _number: usize) -> String {
        "?".into()
    }

    fn list_marker(&self, _number: usize, _is_negated: bool) -> Option<String> {
        None
    }

    fn convert_markers(&self, sql: String) -> String {
        sql
    }

    /// A column with no type does not convert text, so a number must stay a number.
    fn binds_untyped_attributes_as_text(&self) -> bool {
        false
    }

    fn procedures_return_rows(&self) -> bool {
        false
    }

    fn procedures_may_commit(&self) -> bool {
        false
    }

    fn queries_may_write(&self) -> bool {
        false
    }

    fn non_transactional_tables_query(&self) -> Option<&'static str> {
        None
    }

    fn diverted_writes_query(&self) -> Option<&'static str> {
        Some(
            "SELECT 1 AS found FROM sqlite_schema WHERE type = 'trigger' \
            AND tbl_name = ? COLLATE NOCASE AND sql LIKE '%raise%(%ignore%'",
        )
    }

    fn tables_query(&self) -> &'static str {
        schema::TABLES
    }

    fn columns_query(&self) -> ColumnsQuery {
        ColumnsQuery::OfListedTables(schema::COLUMNS)
    }

    fn column_kind(&self, declared: &str) -> Kind {
        Kind::of(declared, scalar_kind)
    }
}

fn scalar_kind(name: &TypeName) -> Kind {
    if let Some(kind) = name.common_kind() {
        return kind;
    }
    match name.first_word() {
        "numeric" | "decimal" | "real" | "float" => Kind::Number,
        // SQLite accepts any word as a type, and looks for these parts in it.
        _ if name.contains_any(&["json"]) => Kind::Other,
        _ if name.contains_any(&["int"]) => Kind::Integer,
        _ if name.contains_any(&["char", "clob", "text"]) => Kind::Text,
        _ => Kind::TextForm,
    }
}
