//! Pages on MySQL and MariaDB, which compare text with a number as two doubles. So each number is
//! given back in its own type.

use super::Mysql;
use crate::dialect::page::{Operand, PageDialect, SortKind, SortValue};

const DEFAULT_SORT_LENGTH: usize = 4096;
/// MySQL puts whole texts and JSON values in this buffer, and its default of 256 KiB fails on a
/// long one. It takes the memory only as it needs it.
const MIN_MYSQL_SORT_BUFFER: usize = 8 << 20;

impl PageDialect for Mysql {
    fn sorts_nulls_first(&self) -> bool {
        true
    }

    fn seeks_on_alternatives(&self) -> bool {
        true
    }

    fn exact_value(&self, column: &str) -> String {
        column.into()
    }

    fn operand(&self, value: &SortValue) -> Operand {
        let text = value.text();
        match value.kind {
            SortKind::Integer | SortKind::Ordinal => Operand::plain(value.number()),
            SortKind::Real => Operand("(? + 0e0)".into(), text.into()),
            SortKind::Decimal => {
                let scale = text.split_once('.').map_or(0, |(_, digits)| digits.len());
                Operand(format!("CAST(? AS DECIMAL(65, {scale}))"), text.into())
            }
            // MariaDB, whose JSON is text, skips these comments.
            SortKind::Json => Operand("/*!80000 CAST(*/ ? /*!80000 AS JSON)*/".into(), text.into()),
            SortKind::Blob => Operand("UNHEX(?)".into(), hex::encode(&value.bytes).into()),
            _ => Operand::plain(text),
        }
    }

    fn limit(&self, rows: usize) -> Operand {
        Operand::plain(rows)
    }

    fn default_sort_length(&self) -> Option<usize> {
        Some(DEFAULT_SORT_LENGTH)
    }

    /// Only MariaDB reads the first comment, and only MySQL reads the second. A sort fails unless
    /// its buffer has room for 15 rows.
    fn select(&self, sort_length: Option<usize>) -> String {
        let length = sort_length.unwrap_or(DEFAULT_SORT_LENGTH);
        let buffer = length * 64;
        let mariadb_buffer = if length > DEFAULT_SORT_LENGTH {
            format!(", sort_buffer_size = {buffer}")
        } else {
            String::new()
        };
        let mysql_buffer = buffer.max(MIN_MYSQL_SORT_BUFFER);
        format!(
            "/*M! SET STATEMENT max_sort_length = {length}{mariadb_buffer} FOR */ SELECT \
             /*+ SET_VAR(max_sort_length = {length}) SET_VAR(sort_buffer_size = {mysql_buffer}) */"
        )
    }
}
