//! How business objects are read and written on SQLite, where only one writer runs at a time.

use serde_json::Value;

use super::Sqlite;
use crate::dialect::data::collate_like;
use crate::dialect::{
    Column, DataDialect, Kind, ReferrerWatch, Savepoint, Table, WatchTrigger, all_of, quoted,
    standard,
};

/// A float stores every integer up to this one exactly.
const MAX_EXACT_FLOAT: u64 = 1 << 53;

/// The bare words that are not text in a column's DEFAULT.
const DEFAULT_KEYWORDS: [&str; 6] = [
    "null",
    "true",
    "false",
    "current_date",
    "current_time",
    "current_timestamp",
];

/// How SQLite converts a value that it stores in a column, or compares with one.
#[derive(PartialEq, Eq)]
enum Affinity {
    Numeric,
    Text,
    None,
}

impl DataDialect for Sqlite {
    fn display_name(&self) -> &'static str {
        "SQLite"
    }

    fn numbered_marker(&self, number: usize) -> String {
        format!("?{number}")
    }

    fn bound_value(&self, value: &Value) -> Value {
        value.clone()
    }

    fn bytes_from_hex(&self, marker: &str) -> String {
        format!("unhex({marker})")
    }

    fn stored_boolean(&self, flag: bool) -> Value {
        u8::from(flag).into()
    }

    /// SQLite has no type for time, and many databases store seconds in such a column.
    fn stores_numbers_in_time_columns(&self) -> bool {
        true
    }

    /// SQLite stores a time as text, in any of several spellings.
    fn time_normalizer(&self) -> Option<&'static str> {
        Some("julianday")
    }

    fn lossless_column(&self, column: &Column) -> String {
        let name = quoted(&column.name);
        if column.kind == Kind::Json {
            // An expression has no declared type, so the driver does not parse its text as JSON.
            format!("+{name} AS {name}")
        } else {
            name
        }
    }

    fn cast_like(&self, value: &str, _column: &Column) -> String {
        value.into()
    }

    fn mixed_comparison_cast(&self) -> &'static str {
        ""
    }

    fn counter_override(&self) -> &'static str {
        ""
    }

    fn reuses_counter_values(&self) -> bool {
        true
    }

    /// SQLite has no `SET column = DEFAULT`, so this repeats the default from the column's
    /// definition. There, a bare or double-quoted word is text.
    fn reset_value(&self, column: &Column) -> String {
        let default = column.default.as_deref().unwrap_or("NULL");
        let is_keyword = DEFAULT_KEYWORDS
            .iter()
            .any(|keyword| default.eq_ignore_ascii_case(keyword));
        let is_word = default.starts_with(char::is_alphabetic)
            && default.chars().all(|c| c.is_alphanumeric() || c == '_');
        let in_double_quotes = default
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'));
        match in_double_quotes {
            Some(text) => standard::string_literal(&text.replace("\"\"", "\"")),
            None if is_word && !is_keyword => standard::string_literal(default),
            // The line break ends a comment that the default may end with.
            None => format!("({default}\n)"),
        }
    }

    fn next_default(
        &self,
        _table: &Table,
        _column: &Column,
        _bind: &mut dyn FnMut(String) -> String,
    ) -> Option<String> {
        None
    }

    fn row_lock(&self) -> &'static str {
        ""
    }

    fn referrer_lock(&self) -> Option<&'static str> {
        None
    }

    fn named_lock(&self) -> Option<&'static str> {
        None
    }

    fn savepoint(&self, action: Savepoint, name: &str) -> String {
        standard::savepoint(action, name)
    }

    fn deferred_constraint_checks(&self) -> &'static [&'static str] {
        &[]
    }

    fn referrer_watch(&self) -> ReferrerWatch {
        ReferrerWatch::Triggers {
            create: create_watch_trigger,
            drop: |name| format!("DROP TRIGGER temp.{name}"),
        }
    }

    fn conversion_merges_keys(&self, key: &Column, owner: &Column) -> bool {
        matches!(
            (Affinity::of(key), Affinity::of(owner)),
            (Affinity::Text | Affinity::None, Affinity::Numeric) | (Affinity::None, Affinity::Text)
        )
    }

    fn equal_as_owner(&self, key: &Column, owner: &Column, value: &Value, marker: &str) -> String {
        let name = quoted(&key.name);
        let collate = collate_like(owner);
        match Affinity::of(owner) {
            // The first test can use an index on that expression. The second test drops the keys
            // that are not numbers.
            Affinity::Numeric if looks_like_a_number(value) => {
                let number = format!("CAST({marker} AS NUMERIC)");
                format!("CAST({name} AS NUMERIC) = {number} AND {name} = {number}")
            }
            Affinity::Text if Affinity::of(key) == Affinity::None => {
                format!("CAST({name} AS TEXT) = CAST({marker} AS TEXT){collate}")
            }
            Affinity::Numeric | Affinity::Text | Affinity::None => {
                format!("{name} = {marker}{collate}")
            }
        }
    }

    fn may_alter_silently(&self, owner: &Column, value: &Value) -> bool {
        let is_too_long_for_a_float = |number: i64| number.unsigned_abs() > MAX_EXACT_FLOAT;
        owner.kind == Kind::Number && value.as_i64().is_some_and(is_too_long_for_a_float)
    }
}

impl Affinity {
    fn of(column: &Column) -> Self {
        let declared = column.declared.to_ascii_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
        if has(&["int"]) {
            Self::Numeric
        } else if has(&["char", "clob", "text"]) {
            Self::Text
        } else if column.kind == Kind::Untyped || has(&["blob"]) {
            Self::None
        } else {
            Self::Numeric
        }
    }
}

fn looks_like_a_number(value: &Value) -> bool {
    match value {
        Value::String(text) => text.trim().parse::<f64>().is_ok(),
        other => other.is_number(),
    }
}

/// The trigger looks for referring rows, whichever view or trigger leads to the referred table.
fn create_watch_trigger(trigger: &WatchTrigger) -> String {
    let WatchTrigger {
        name,
        error,
        reference,
        updated_columns,
    } = trigger;
    let for_each_pair = |test: &dyn Fn(String, String) -> String| {
        let pairs = reference.columns.iter();
        all_of(pairs.map(|(from, to)| test(quoted(from), quoted(to))))
    };
    let mut refers = for_each_pair(&|from, to| format!("old.{to} = other.{from}"));
    if reference.from == reference.to {
        let is_same_row = for_each_pair(&|_, to| format!("old.{to} IS other.{to}"));
        refers += &format!(" AND NOT ({is_same_row})");
    }
    let referring = quoted(&reference.from);
    let mut condition = format!("EXISTS (SELECT 1 FROM main.{referring} other WHERE {refers})");
    let mut event = "DELETE";
    if let Some(columns) = updated_columns {
        event = "UPDATE";
        let is_unchanged = for_each_pair(&|_, to| format!("old.{to} IS new.{to}"));
        // SQLite computes a generated column of `new` from only the columns that some trigger
        // names, so this names them all.
        let types: Vec<_> = columns
            .iter()
            .map(|column| format!("typeof(new.{})", quoted(&column.name)))
            .collect();
        let types = types.join(", ");
        condition = format!("NOT ({is_unchanged}) AND {condition} AND '' NOT IN ({types})");
    }
    let table = quoted(&reference.to);
    format!(
        "CREATE TEMP TRIGGER {name} BEFORE {event} ON main.{table} WHEN {condition}
        BEGIN SELECT RAISE(ABORT, '{error}'); END"
    )
}
