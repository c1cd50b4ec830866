//! Makes the server write each column as JSON, which it can do for every type, even an extension's.

use std::fmt::Write as _;

use serde_json::Value;
use tokio_postgres::types::{Kind, Type};

use crate::plan::Statement;
use crate::sources::sql::rows::Cell;

/// What must be corrected in the server's JSON for a column, or for the items of an array.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repair {
    Nothing,
    LargeIntegers,
    HexBytes,
    /// The text is right, but a step must know that it is a number.
    Decimals,
}

/// Wraps the statement in a query that reads at most `rows` rows, and no more of each value than
/// shows that it is larger than `max_bytes`.
pub fn wrap_statement(
    statement: &Statement,
    columns: &[Type],
    rows: Option<usize>,
    max_bytes: usize,
) -> String {
    // Each byte takes two characters in the server's JSON, and fewer in the result.
    let characters = (max_bytes.saturating_add(4) * 2).min(i32::MAX as usize);
    // A common table that writes must stay at the top level.
    let (tables, main) = statement
        .text
        .split_at(statement.after_writing_tables.unwrap_or(0));
    let start = if tables.is_empty() { "WITH" } else { "," };
    let mut text = String::with_capacity(statement.text.len() + 80 * (columns.len() + 1));
    let comma = |index| if index == 0 { "" } else { "," };
    let _ = write!(text, "{tables}{start} routegate_rows(");
    for index in 0..columns.len() {
        let _ = write!(text, "{}c{index}", comma(index));
    }
    let _ = write!(text, ") AS ({main}) SELECT ");
    for (index, column) in columns.iter().enumerate() {
        let cast = match (innermost(column), column.kind()) {
            (&Type::NUMERIC | &Type::MONEY, Kind::Array(_)) => "::numeric[]::text[]",
            (&Type::NUMERIC | &Type::MONEY, _) => "::numeric::text",
            _ => "",
        };
        let comma = comma(index);
        let _ = write!(
            text,
            "{comma}pg_catalog.left(pg_catalog.to_json(c{index}{cast})::text, {characters})"
        );
    }
    text += " FROM routegate_rows";
    if let Some(rows) = rows {
        let _ = write!(text, " LIMIT {rows}");
    }
    text
}

impl Repair {
    pub fn of(column: &Type) -> Self {
        match *innermost(column) {
            Type::INT8 => Self::LargeIntegers,
            Type::BYTEA => Self::HexBytes,
            Type::NUMERIC | Type::MONEY => Self::Decimals,
            _ => Self::Nothing,
        }
    }

    pub fn cell(self, json: Option<&str>) -> Cell<'_> {
        let Some(json) = json else { return Cell::Null };
        if self == Self::Decimals {
            let digits = json.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
            return digits.map_or(Cell::Json(json.into()), |it| Cell::Decimal(it.into()));
        }
        if self != Self::Nothing
            && let Ok(value) = serde_json::from_str(json)
        {
            return self.repair(value);
        }
        Cell::Json(json.into())
    }

    fn repair(self, value: Value) -> Cell<'static> {
        match value {
            Value::Array(items) => {
                Cell::List(items.into_iter().map(|item| self.repair(item)).collect())
            }
            Value::Number(number) if let Some(integer) = number.as_i64() => {
                Cell::Integer(integer.into())
            }
            Value::String(text) if let Ok(bytes) = hex::decode(text.trim_start_matches("\\x")) => {
                Cell::Blob(bytes.into())
            }
            other => Cell::Json(other.to_string().into()),
        }
    }
}

fn innermost(of: &Type) -> &Type {
    match of.kind() {
        Kind::Array(inner) | Kind::Domain(inner) => innermost(inner),
        _ => of,
    }
}
