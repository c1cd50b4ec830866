//! The dialect of PostgreSQL.

mod array;
mod data;
mod import;
mod page;
mod query;
mod recording;
mod schema;
mod store;
#[cfg(test)]
mod tests;

pub use array::{array_text, value_text};

use sqlparser::dialect::{Dialect as ParserDialect, PostgreSqlDialect};
use sqlparser::tokenizer::Token;

use super::kind::TypeName;
use super::{
    ColumnsQuery, DataDialect, Dialect, ImportDialect, Kind, Location, PageDialect,
    RecordingDialect, StoreDialect, Verbs, quoted,
};

pub(super) struct Postgres;

impl Dialect for Postgres {
    fn key(&self) -> &'static str {
        "postgres"
    }

    fn location(&self) -> Location {
        Location::Server {
            url_schemes: &["postgres", "postgresql"],
        }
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
        &PostgreSqlDialect {}
    }

    fn verbs(&self) -> Verbs {
        Verbs {
            reading: &["SELECT", "VALUES", "TABLE"],
            writing: &[
                "INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "ALTER", "DROP", "TRUNCATE",
                "REFRESH",
            ],
            calling: &["CALL"],
        }
    }

    /// In PostgreSQL `?` is an operator, and a colon makes a slice.
    fn is_native_parameter(&self, token: &Token) -> bool {
        matches!(token, Token::Placeholder(text) if text.starts_with('$'))
    }

    fn has_array_slices(&self) -> bool {
        true
    }

    fn has_executable_comment(&self, _sql: &str) -> bool {
        false
    }

    fn quote_name(&self, name: &str) -> String {
        quoted(name)
    }

    /// The space keeps the marker from joining a word before it.
    fn route_marker(&self, number: usize) -> String {
        format!(" ${number}")
    }

    /// PostgreSQL takes a list as one array, of any length.
    fn list_marker(&self, number: usize, is_negated: bool) -> Option<String> {
        let test = if is_negated { "<> ALL" } else { "= ANY" };
        Some(format!(" {test}(${number}"))
    }

    fn convert_markers(&self, sql: String) -> String {
        let mut parts = sql.split('?');
        let mut converted = String::from(parts.next().unwrap_or_default());
        for (number, part) in (1..).zip(parts) {
            converted += &format!("${number}{part}");
        }
        converted
    }

    /// The server reads text into the type of any column, and refuses to compare text with a
    /// number.
    fn binds_untyped_attributes_as_text(&self) -> bool {
        true
    }

    fn procedures_return_rows(&self) -> bool {
        false
    }

    /// A procedure that is called inside a transaction fails if it tries to commit.
    fn procedures_may_commit(&self) -> bool {
        false
    }

    fn queries_may_write(&self) -> bool {
        true
    }

    fn non_transactional_tables_query(&self) -> Option<&'static str> {
        None
    }

    fn diverted_writes_query(&self) -> Option<&'static str> {
        // The bits 2 and 64 of `tgtype` are BEFORE and INSTEAD OF, and the bit 1 is FOR EACH ROW.
        // The bit 8 is DELETE, for which NEW is null.
        Some(
            "SELECT 1 AS found FROM pg_class c WHERE lower(c.relname::text) = lower(?::text) AND (\
            EXISTS (SELECT FROM pg_rewrite r WHERE r.ev_class = c.oid AND r.ev_type <> '1') \
            OR EXISTS (SELECT FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid \
            JOIN pg_language l ON l.oid = p.prolang \
            WHERE t.tgrelid = c.oid AND t.tgtype & 66 <> 0 AND t.tgtype & 1 <> 0 \
            AND (l.lanname <> 'plpgsql' OR p.prosrc ~* 'return[[:space:]]+null' \
            OR t.tgtype & 8 <> 0 AND p.prosrc ~* 'return[[:space:]]+new')))",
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
    match name.first_word() {
        "numeric" | "decimal" => Kind::Decimal,
        "real" | "float" => Kind::Float32,
        _ => name.common_kind().unwrap_or(Kind::Other),
    }
}
