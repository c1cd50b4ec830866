//! A row of values, and helpers that read it.

use serde_json::{Number, Value};

/// Columns by their names in the store, with their values exactly as the store holds them.
///
/// A blob is `{"hex": …}`, and an infinite number is `{"real": …}`.
pub type Row = serde_json::Map<String, Value>;

/// Returns those of `columns` that the row has, in the order of `columns`.
pub fn pick_columns(row: &Row, columns: &[String]) -> Row {
    columns
        .iter()
        .filter_map(|name| Some((name.clone(), row.get(name)?.clone())))
        .collect()
}

/// Returns the text of a string, and any other value as JSON.
pub fn to_text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// Returns the value of a number, or of a string that spells a number.
pub fn to_number(value: &Value) -> Option<Number> {
    value
        .as_number()
        .cloned()
        .or_else(|| value.as_str()?.trim().parse().ok())
}

/// Returns whether the object has this flag, and its column holds `true` or a number other than 0.
pub fn is_flag_set(column: Option<&String>, row: &Row) -> bool {
    let Some(value) = column.and_then(|column| row.get(column)) else {
        return false;
    };
    let number = to_number(value).and_then(|number| number.as_f64());
    *value == true || number.is_some_and(|number| number != 0.0)
}

/// Returns the change that sets or clears a flag. It is empty if the object has no such flag.
///
/// The value is 1 or 0, which boolean columns accept too.
pub fn flag_change(column: Option<&String>, is_set: bool) -> Row {
    let mut change = Row::new();
    if let Some(column) = column {
        change.insert(column.clone(), u8::from(is_set).into());
    }
    change
}
