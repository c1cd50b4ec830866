//! The dialect of SQLite.

mod data;
mod page;
mod query;
mod schema;
mod store;
#[cfg(test)]
mod tests;

use sqlparser::dialect::{Dialect as ParserDialect, SQLiteDialect};
use sqlparser::tokenizer::Token;

use super::kind::TypeName;
use super::{
    Column, ColumnsQuery, DataDialect, Dialect, Kind, Location, PageDialect, StoreDialect, Table,
    Verbs, quoted,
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

    fn non_transactional_tables_query(&self) -> Option<&'static str> {
        None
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

    fn imported_table_name(&self, table: &Table) -> String {
        quoted(&table.name)
    }

    /// SQLite cannot read Base64, so a binary key, which a caller must send back, is shown in hex.
    fn imported_column(&self, column: &Column) -> String {
        let name = quoted(&column.name);
        if column.key > 0 && column.kind == Kind::Bytes {
            format!("hex({name}) AS {name}")
        } else {
            name
        }
    }

    fn imported_comparison(&self, column: &Column, sign: &str, argument: &str) -> String {
        let name = quoted(&column.name);
        match column.kind {
            Kind::Untyped => format!("CAST({name} AS TEXT) {sign} :{argument}"),
            Kind::LocalDateTime => {
                format!("julianday({name}, 'auto') {sign} julianday(:{argument})")
            }
            Kind::Bytes => format!("{name} {sign} unhex(:{argument})"),
            _ => format!("{name} {sign} :{argument}"),
        }
    }

    fn imported_search(&self, column: &Column, argument: &str) -> String {
        let name = quoted(&column.name);
        format!("instr(casefold({name}), casefold(:{argument})) > 0")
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
