//! A column's value between what the database holds and what a caller sees and sends.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use serde_json::{Number, Value, json};

use crate::call::{Problem, are_all_exact};
use crate::dialect::DataDialect;
use crate::objects::model::Row;
use crate::sources::sql::LARGEST_EXACT;
use crate::sources::sql::schema::{Column, Kind};

/// As a route's SQL would answer with it.
pub fn shown(held: &Value, kind: Kind) -> Value {
    match held {
        Value::Number(number)
            if number
                .as_i64()
                .is_some_and(|whole| u128::from(whole.unsigned_abs()) > LARGEST_EXACT) =>
        {
            number.to_string().into()
        }
        Value::String(text) if kind == Kind::Json && are_all_exact(text.as_bytes()) => {
            serde_json::from_str(text).unwrap_or_else(|_| held.clone())
        }
        Value::Array(items) => items.iter().map(|item| shown(item, Kind::Other)).collect(),
        Value::Object(_) => match held["hex"]
            .as_str()
            .and_then(|digits| hex::decode(digits).ok())
        {
            Some(bytes) => BASE64_STANDARD.encode(bytes).into(),
            None => held["real"].clone(),
        },
        _ => held.clone(),
    }
}

pub fn shown_row<'a>(row: &Row, columns: impl Iterator<Item = &'a Column>) -> Row {
    columns
        .filter_map(|column| {
            Some((
                column.name.clone(),
                shown(row.get(&column.name)?, column.kind),
            ))
        })
        .collect()
}

/// What to write for a caller's value. SQLite would store anything anywhere, so the check is made here.
pub fn to_stored(
    given: &Value,
    column: &Column,
    dialect: &'static dyn DataDialect,
) -> Result<Value, Problem> {
    let expected = |json_type| Problem::Type(vec![json_type]);
    match (column.kind, given) {
        (_, Value::Null) => Ok(Value::Null),
        (Kind::Json, _) => Ok(given.to_string().into()),
        (Kind::List, Value::Array(_)) => Ok(given.clone()),
        (Kind::List, _) => Err(expected("array")),
        (Kind::Boolean, _) => {
            let flag = boolean(given).ok_or(expected("boolean"))?;
            Ok(dialect.stored_boolean(flag))
        }
        (Kind::Integer | Kind::Untyped, Value::Bool(flag)) => Ok(u8::from(*flag).into()),
        (Kind::Integer, _) => integer(given).map(Value::from).ok_or(expected("integer")),
        (Kind::Decimal, _) => number(given)
            .map(|_| to_text(given).trim().into())
            .ok_or(expected("number")),
        (Kind::Number | Kind::Single, _) if !are_all_exact(to_text(given).as_bytes()) => {
            Err(Problem::Inexact)
        }
        (Kind::Number | Kind::Single, _) => {
            number(given).map(Value::Number).ok_or(expected("number"))
        }
        (Kind::Untyped, Value::Number(_)) => Ok(given.clone()),
        (Kind::Date | Kind::Moment | Kind::Spelt, Value::Number(_))
            if dialect.stores_numbers_in_time_columns() =>
        {
            Ok(given.clone())
        }
        (Kind::Date, _) => time(given).ok_or(Problem::Date),
        (Kind::Moment | Kind::ZonedMoment, _) => time(given).ok_or(Problem::Time),
        (Kind::Bytes, _) => {
            let bytes = given
                .as_str()
                .and_then(|text| BASE64_STANDARD.decode(text).ok());
            Ok(json!({ "hex": hex::encode(bytes.ok_or(Problem::Format("Base64".into()))?) }))
        }
        (_, Value::String(_) | Value::Number(_)) => match (to_text(given), column.length()) {
            (text, Some(limit)) if text.chars().count() as u64 > limit => {
                Err(Problem::Length { sign: "<=", limit })
            }
            (text, _) => Ok(text.into()),
        },
        _ => Err(expected("string")),
    }
}

/// A string's own text, and any other value as JSON.
pub fn to_text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// Whether a flag is up, whichever way its column says so.
pub fn is_flag_set(flag: Option<&String>, row: &Row) -> bool {
    flag.and_then(|flag| row.get(flag)).is_some_and(|value| {
        *value == true
            || number(value)
                .and_then(|number| number.as_f64())
                .is_some_and(|number| number != 0.0)
    })
}

pub fn is_current_time(value: &Value) -> bool {
    is_time_since(value, Timestamp::now().as_microsecond())
}

/// Whether it could be a time between `start`, in microseconds, and now: a date or a time in any zone, or a count since
/// 1970 or in Julian days.
pub fn is_time_since(value: &Value, start: i64) -> bool {
    const DAY: f64 = 86_400.0;
    let span = start as f64 / 1e6 - 2.0 * DAY..Timestamp::now().as_second() as f64 + 2.0 * DAY;
    let is_near = |seconds: f64| span.contains(&seconds);
    if let Some(count) = number(value).and_then(|number| number.as_f64()) {
        return [count, count / 1e3, count / 1e6, (count - 2_440_587.5) * DAY]
            .into_iter()
            .any(is_near);
    }
    // A note may start with a date too.
    let is_clock = |rest: &str| {
        rest.trim_end_matches("UTC")
            .chars()
            .all(|own| "0123456789:.,+- TZ".contains(own))
    };
    let parts = value
        .as_str()
        .and_then(|text| text.split_at_checked(10))
        .filter(|(_, rest)| is_clock(rest));
    let date = parts.and_then(|(date, _)| date.parse::<Date>().ok());
    date.and_then(|date| TimeZone::UTC.to_timestamp(date.into()).ok())
        .is_some_and(|day| is_near(day.as_second() as f64))
}

/// These columns of the row.
pub fn pick_columns(row: &Row, columns: &[String]) -> Row {
    columns
        .iter()
        .filter_map(|name| Some((name.clone(), row.get(name)?.clone())))
        .collect()
}

pub fn boolean(given: &Value) -> Option<bool> {
    match to_text(given).to_ascii_lowercase().as_str() {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

fn number(given: &Value) -> Option<Number> {
    given
        .as_number()
        .cloned()
        .or_else(|| given.as_str()?.trim().parse().ok())
}

fn integer(given: &Value) -> Option<i64> {
    let number = number(given)?;
    let whole = || {
        number
            .as_f64()
            .filter(|float| float.fract() == 0.0 && float.abs() < LARGEST_EXACT as f64)
    };
    number
        .as_i64()
        .or_else(|| whole().map(|whole| whole as i64))
}

/// ISO 8601 as it is, and `31.01.2025`, which PostgreSQL would read month first.
fn time(given: &Value) -> Option<Value> {
    let text = given.as_str()?.trim();
    let is_iso = text.get(4..5) == Some("-")
        && (text.parse::<DateTime>().is_ok() || text.parse::<Timestamp>().is_ok());
    let dotted = || {
        Date::strptime("%d.%m.%Y", text)
            .ok()
            .filter(|date| date.year() >= 1000)
    };
    if is_iso {
        Some(text.into())
    } else {
        dotted().map(|date| date.to_string().into())
    }
}
