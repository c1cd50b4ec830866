//! What an import reads and writes on MySQL and MariaDB.

use sqlparser::tokenizer::Token;

use super::Mysql;
use crate::dialect::lex::{Lexeme, lex};
use crate::dialect::{Column, Dialect, ImportDialect, Kind, Table};

const INDEXES: &str = "
SELECT concat(table_name) AS `table`, concat(index_name) AS `index`, concat(column_name) AS `column`,
  non_unique = 0 AND nullable <> 'YES' AS identifies
FROM information_schema.statistics WHERE table_schema = database()
ORDER BY cast(table_name AS binary), index_name <> 'PRIMARY', index_name, seq_in_index";

impl ImportDialect for Mysql {
    fn indexes_query(&self) -> &'static str {
        INDEXES
    }

    fn enum_values_query(&self) -> Option<&'static str> {
        None
    }

    /// The servers print `?` for a character of four bytes, so such a list cannot be trusted.
    fn declared_enum_values(&self, declared: &str) -> Vec<String> {
        if !declared.starts_with("enum(") || declared.contains('?') {
            return Vec::new();
        }
        let value = |lexeme: Lexeme| match lexeme.token {
            Token::SingleQuotedString(value) => Some(value),
            _ => None,
        };
        let lexemes = lex(declared, self).map_or(Vec::new(), |lexed| lexed.lexemes);
        lexemes.into_iter().filter_map(value).collect()
    }

    fn row_id(&self, _table: &Table) -> Option<Column> {
        None
    }

    fn table_name(&self, table: &Table) -> String {
        self.quote_name(&table.name)
    }

    fn selected(&self, column: &Column) -> String {
        self.quote_name(&column.name)
    }

    fn comparison(&self, column: &Column, sign: &str, argument: &str) -> String {
        let name = self.quote_name(&column.name);
        match column.kind {
            Kind::Untyped => format!("CAST({name} AS TEXT) {sign} :{argument}"),
            Kind::Float32 => format!("{name} {sign} CAST(:{argument} AS FLOAT)"),
            Kind::Decimal => format!("{name} {sign} CAST(:{argument} AS DECIMAL(65, 25))"),
            Kind::Bytes => format!("{name} {sign} from_base64(:{argument})"),
            _ => format!("{name} {sign} :{argument}"),
        }
    }

    fn index_range(&self, _: &Table, _: &Column, _sign: &str, _argument: &str) -> Option<String> {
        None
    }

    fn search(&self, column: &Column, argument: &str) -> String {
        let name = self.quote_name(&column.name);
        format!("instr(lower(convert({name} USING utf8mb4)), lower(:{argument})) > 0")
    }
}
