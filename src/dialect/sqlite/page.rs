//! Pages on SQLite, where one column can hold values of every type.

use super::Sqlite;
use crate::dialect::page::{Operand, PageDialect, SortKind, SortValue};

impl PageDialect for Sqlite {
    fn sorts_nulls_first(&self) -> bool {
        true
    }

    fn seeks_on_alternatives(&self) -> bool {
        false
    }

    /// The plus drops the declared type, so that the text of a JSON column stays text.
    fn exact_value(&self, column: &str) -> String {
        format!("+{column}")
    }

    fn operand(&self, value: &SortValue) -> Operand {
        let from_hex =
            |expression: &str| Operand(expression.into(), hex::encode(&value.bytes).into());
        match value.kind {
            SortKind::Real if value.number().is_null() => {
                let sign = if value.bytes.starts_with(b"-") { -1 } else { 1 };
                Operand("(? * 9e999)".into(), sign.into())
            }
            SortKind::Integer | SortKind::Real => Operand::plain(value.number()),
            SortKind::Blob => from_hex("unhex(?)"),
            // Without the plus, the cast would make SQLite compare numbers as text too.
            _ if str::from_utf8(&value.bytes).is_err() => from_hex("+CAST(unhex(?) AS TEXT)"),
            _ => Operand::plain(value.text()),
        }
    }

    /// SQLite compiles a statement again whenever a bare parameter of LIMIT is bound.
    fn limit(&self, rows: usize) -> Operand {
        Operand("CAST(? AS INTEGER)".into(), rows.into())
    }

    fn default_sort_length(&self) -> Option<usize> {
        None
    }

    fn select(&self, _sort_length: Option<usize>) -> String {
        "SELECT".into()
    }
}
