//! Pages on PostgreSQL, which can write a value of any type as text and read it back.

use super::Postgres;
use crate::dialect::page::{Operand, PageDialect, SortKind, SortValue};

impl PageDialect for Postgres {
    fn sorts_nulls_first(&self) -> bool {
        false
    }

    /// A range has a LIMIT, so it never runs in parallel with the next one.
    fn seeks_on_alternatives(&self) -> bool {
        false
    }

    fn exact_value(&self, column: &str) -> String {
        format!("{column}::pg_catalog.text")
    }

    /// The server gives a text parameter the type of the column that it is compared with.
    fn operand(&self, value: &SortValue) -> Operand {
        Operand::plain(match value.kind {
            SortKind::Json => serde_json::from_slice(&value.bytes).unwrap_or_default(),
            _ => value.text(),
        })
    }

    fn limit(&self, rows: usize) -> Operand {
        Operand::plain(rows)
    }

    fn default_sort_length(&self) -> Option<usize> {
        None
    }

    fn select(&self, _sort_length: Option<usize>) -> String {
        "SELECT".into()
    }
}
