//! Pages on MySQL and MariaDB, which compare text with a number as two doubles. So each number is
//! given back in its own type.

use super::Mysql;
use crate::dialect::page::{Operand, PageDialect, SortKind, SortValue};

const DEFAULT_SORT_LENGTH: usize = 4096;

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
        let mut settings = vec![format!("max_sort_length = {length}")];
        if length > DEFAULT_SORT_LENGTH {
            settings.push(format!("sort_buffer_size = {}", length * 64));
        }
        let (list, hints) = (settings.join(", "), settings.join(") SET_VAR("));
        format!("/*M! SET STATEMENT {list} FOR */ SELECT /*+ SET_VAR({hints}) */")
    }
}
