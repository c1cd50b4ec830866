//! The dialect of MySQL and MariaDB. They support neither business data nor the state database.

mod import;
mod page;

use sqlparser::dialect::{Dialect as ParserDialect, MySqlDialect};
use sqlparser::tokenizer::Token;

use super::kind::TypeName;
use super::{
    ColumnsQuery, DataDialect, Dialect, ImportDialect, Kind, Location, PageDialect,
    RecordingDialect, StoreDialect, Verbs,
};

const TABLES: &str = "
SELECT concat(table_name) AS id, '' AS `schema`, concat(table_name) AS name, 1 AS is_visible
FROM information_schema.tables WHERE table_schema = database() ORDER BY cast(table_name AS binary)";

const COLUMNS: &str = "
SELECT concat(c.table_name) AS `table`, concat(c.column_name) AS name, convert(c.column_comment USING utf8mb4) AS comment,
  convert(c.column_type USING utf8mb4) AS declared, coalesce(k.ordinal_position, 0) AS `key`
FROM information_schema.columns c
LEFT JOIN information_schema.key_column_usage k ON k.table_schema = database() AND k.constraint_name = 'PRIMARY'
  AND cast(k.table_name AS binary) = cast(c.table_name AS binary) AND k.column_name = c.column_name
WHERE c.table_schema = database() AND c.privileges LIKE '%select%'
ORDER BY cast(c.table_name AS binary), c.ordinal_position";

const NON_TRANSACTIONAL_TABLES: &str = "
SELECT 1 AS one FROM information_schema.tables JOIN information_schema.engines USING (engine)
WHERE table_schema = database() AND transactions <> 'YES' LIMIT 1";

pub(super) struct Mysql;

impl Dialect for Mysql {
    fn key(&self) -> &'static str {
        "mysql"
    }

    fn location(&self) -> Location {
        Location::Server {
            url_schemes: &["mysql", "mariadb"],
        }
    }

    fn data(&self) -> Option<&'static dyn DataDialect> {
        None
    }

    fn store(&self) -> Option<&'static dyn StoreDialect> {
        None
    }

    fn recording(&self) -> Option<&'static dyn RecordingDialect> {
        None
    }

    fn import(&self) -> &'static dyn ImportDialect {
        &Self
    }

    fn pages(&self) -> &'static dyn PageDialect {
        &Self
    }

    fn parser(&self) -> &'static dyn ParserDialect {
        &MySqlDialect {}
    }

    /// MySQL commits at every change of schema, which would break the route's transaction.
    fn verbs(&self) -> Verbs {
        Verbs {
            reading: &["SELECT", "VALUES", "TABLE"],
            writing: &["INSERT", "UPDATE", "DELETE", "REPLACE"],
            calling: &["CALL"],
        }
    }

    fn is_native_parameter(&self, token: &Token) -> bool {
        matches!(
            token,
            Token::Placeholder(_) | Token::Question | Token::Colon
        )
    }

    fn has_array_slices(&self) -> bool {
        false
    }

    /// The server runs the content of such a comment, unless the comment names a later version.
    fn has_executable_comment(&self, sql: &str) -> bool {
        sql.contains("/*!") || sql.contains("/*M!")
    }

    fn quote_name(&self, name: &str) -> String {
        format!("`{}`", name.replace('`', "``"))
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

    /// The server reads text into the type of any column, but finds the number 7 equal to
    /// `'7-eleven'`.
    fn binds_untyped_attributes_as_text(&self) -> bool {
        true
    }

    fn procedures_return_rows(&self) -> bool {
        true
    }

    fn procedures_may_commit(&self) -> bool {
        true
    }

    fn queries_may_write(&self) -> bool {
        true
    }

    /// Some storage engines, such as MyISAM, keep a write whatever happens.
    fn non_transactional_tables_query(&self) -> Option<&'static str> {
        Some(NON_TRANSACTIONAL_TABLES)
    }

    fn diverted_writes_query(&self) -> Option<&'static str> {
        None
    }

    fn tables_query(&self) -> &'static str {
        TABLES
    }

    fn columns_query(&self) -> ColumnsQuery {
        ColumnsQuery::OfAllTables(COLUMNS)
    }

    fn column_kind(&self, declared: &str) -> Kind {
        Kind::of(declared, scalar_kind)
    }
}

fn scalar_kind(name: &TypeName) -> Kind {
    match name.first_word() {
        "bigint" if name.contains_any(&["unsigned"]) => Kind::Decimal,
        "bit" if name.contains_any(&["(1)"]) => Kind::Boolean,
        "bit" => Kind::Integer,
        "numeric" | "decimal" => Kind::Decimal,
        "real" | "float" => Kind::Float32,
        _ => name.common_kind().unwrap_or(Kind::Other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::examples::{column, table};

    #[test]
    fn types_are_classified_as_the_server_prints_them() {
        for (declared, kind) in [
            ("bigint(20)", Kind::Integer),
            // Its largest values do not fit a signed integer.
            ("bigint(20) unsigned", Kind::Decimal),
            ("int(10) unsigned", Kind::Integer),
            ("bit(1)", Kind::Boolean),
            ("bit(11)", Kind::Integer),
            ("float", Kind::Float32),
            ("enum('int','text')", Kind::TextForm),
            ("point", Kind::Other),
        ] {
            assert_eq!(Mysql.column_kind(declared), kind, "{declared}");
        }
    }

    #[test]
    fn a_backtick_cannot_end_a_name() {
        assert_eq!(Mysql.table_name(&table("", "a`b")), "`a``b`");
    }

    #[test]
    fn an_imported_decimal_is_not_compared_as_a_float() {
        let price = column(&Mysql, "price", "decimal(30,2)");
        assert_eq!(
            Mysql.comparison(&price, ">=", "least"),
            "`price` >= CAST(:least AS DECIMAL(65, 25))"
        );
    }

    #[test]
    fn no_allowed_statement_commits_implicitly() {
        for verb in ["CREATE", "ALTER", "DROP", "TRUNCATE", "RENAME", "LOCK"] {
            assert!(!Mysql.verbs().all().any(|other| other == verb), "{verb}");
        }
    }

    #[test]
    fn a_user_variable_is_not_a_parameter() {
        assert!(!Mysql.is_native_parameter(&Token::AtSign));
        assert!(Mysql.is_native_parameter(&Token::Placeholder("?".into())));
    }

    #[test]
    fn the_comments_of_both_servers_may_be_executable() {
        assert!(Mysql.has_executable_comment("SELECT 1 /*!50000 + 1 */"));
        assert!(Mysql.has_executable_comment("SELECT 1 /*M! + 1 */"));
        assert!(!Mysql.has_executable_comment("SELECT 1 /* ! */"));
    }
}
