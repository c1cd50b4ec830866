//! Decides what a table's tools show: which columns, and which of them tell its rows apart.

use super::details::Details;
use crate::dialect::{Column, ImportDialect, Kind, Table};
use crate::import::names::snake_case;
use crate::import::secrets::is_secret;

/// A binary column of at most this declared length holds an identifier or a digest.
const MAX_SMALL_BYTES: u64 = 64;
/// MySQL and PostgreSQL allow a name only a little more than this.
const MAX_STEM_BYTES: usize = 50;

/// Returns the table without its secrets, and with the best key that the other columns have.
pub fn shown(table: &Table, details: &Details, dialect: &dyn ImportDialect) -> Table {
    let mut shown = table.clone();
    shown.columns.retain(|column| !is_secret(table, column));
    let is_usable = |name: &String| {
        let column = shown.column(name);
        column.is_some_and(|column| fits_a_page(column) && (column.key > 0 || is_sortable(column)))
    };
    let mut keys = details.unique_keys.iter();
    let key = keys.find(|key| key.iter().all(is_usable));
    for column in &mut shown.columns {
        let mut positions = (1..).zip(key.into_iter().flatten());
        let position = positions.find(|(_, name)| **name == column.name);
        column.key = position.map_or(0, |(position, _)| position);
    }
    if key.is_none() && !shown.columns.is_empty() {
        shown.columns.splice(..0, dialect.row_id(table));
    }
    shown
}

/// Whether every engine can order and compare the column's values.
pub fn is_sortable(column: &Column) -> bool {
    !is_binary(column) && !matches!(column.kind, Kind::Json | Kind::List | Kind::Other)
}

/// Whether `page` can name the column. A leading `-` would mean descending order.
pub fn fits_a_page(column: &Column) -> bool {
    column.name.starts_with(|first| first != '-')
}

/// Whether the column may hold a file, such as a photograph.
pub fn is_blob(column: &Column) -> bool {
    let length = column.declared.split(['(', ')']).nth(1);
    let is_small = length.is_some_and(|length| {
        let length = length.trim().parse::<u64>();
        length.is_ok_and(|length| length <= MAX_SMALL_BYTES)
    });
    let name = snake_case(&column.name);
    let is_identifier = matches!(name.rsplit('_').next(), Some("id" | "uuid" | "guid"));
    is_binary(column) && column.key == 0 && !is_small && !is_identifier
}

/// SQLite accepts any words as a type, such as `LONG BLOB` or `IMAGE`.
fn is_binary(column: &Column) -> bool {
    let declared = column.declared.to_ascii_lowercase();
    let is_other_name = declared.ends_with(" blob") || declared == "image";
    column.kind == Kind::Bytes || column.family.is_none() && is_other_name
}

/// Returns a name for a computed column, and adds it to the names that are `taken`.
pub fn claim_name(stem: &str, suffix: &str, taken: &mut Vec<String>) -> String {
    let wanted = format!(
        "{}{suffix}",
        &stem[..stem.floor_char_boundary(MAX_STEM_BYTES)]
    );
    let numbered = (2..).map(|number| format!("{wanted}_{number}"));
    let is_free = |name: &String| {
        let name = name.to_lowercase();
        taken.iter().all(|other| other.to_lowercase() != name)
    };
    let mut candidates = std::iter::once(wanted.clone()).chain(numbered);
    let name = candidates.find(is_free).unwrap_or_default();
    taken.push(name.clone());
    name
}
