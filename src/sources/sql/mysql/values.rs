//! Converts arguments to MySQL's values, and MySQL's values to cells.

use mysql_common::constants::{ColumnFlags, ColumnType};
use mysql_common::packets::Column;
use mysql_common::value::Value;
use serde_json::Value as Json;

use crate::sources::sql::rows::Cell;

/// The character set of bytes that are not text. Numbers, dates and MySQL's JSON have it too.
const BINARY: u16 = 63;

pub fn to_parameter(argument: &Json) -> Value {
    match argument {
        Json::Null => Value::NULL,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) if let Some(integer) = number.as_i64() => Value::Int(integer),
        Json::Number(number) if let Some(integer) = number.as_u64() => Value::UInt(integer),
        Json::Number(number) => number.as_f64().into(),
        Json::String(text) => text.into(),
        Json::Array(_) | Json::Object(_) => argument.to_string().into(),
    }
}

/// Casts a fraction to an exact decimal, as its literal would be. A double would round any sum that
/// includes it.
pub fn marker(argument: &Json) -> Option<String> {
    const MAX_SCALE: usize = 30;
    let digits = argument
        .as_f64()
        .filter(|number| argument.is_f64() && number.abs() < 1e30)?
        .to_string();
    let scale = digits
        .split_once('.')
        .map_or(0, |(_, fraction)| fraction.len());
    (scale <= MAX_SCALE).then(|| format!("CAST(? AS DECIMAL(65, {scale}))"))
}

/// MariaDB's JSON is a LONGTEXT with a binary collation. Only the table's checks distinguish the
/// two.
pub fn may_be_mariadb_json(column: &Column) -> bool {
    column.character_set() != BINARY
        && column
            .flags()
            .contains(ColumnFlags::BINARY_FLAG | ColumnFlags::BLOB_FLAG)
        && !column.org_table_ref().is_empty()
}

pub fn cell<'a>(value: &'a Value, column: &Column, is_json: bool) -> Cell<'a> {
    let kind = column.column_type();
    match *value {
        Value::NULL => Cell::Null,
        Value::Int(number) => Cell::Integer(number.into()),
        Value::UInt(number) => Cell::Integer(number.into()),
        Value::Float(number) => Cell::Float(number),
        Value::Double(number) => Cell::Real(number),
        Value::Date(year, month, day, ..) if kind == ColumnType::MYSQL_TYPE_DATE => {
            Cell::Text(format!("{year:04}-{month:02}-{day:02}").into())
        }
        Value::Date(year, month, day, hours, minutes, seconds, micros) => {
            let time = clock(hours.into(), minutes, seconds, micros);
            Cell::Text(format!("{year:04}-{month:02}-{day:02}T{time}").into())
        }
        Value::Time(is_negative, days, hours, minutes, seconds, micros) => {
            let sign = if is_negative { "-" } else { "" };
            let hours = u64::from(days) * 24 + u64::from(hours);
            let time = clock(hours, minutes, seconds, micros);
            Cell::Text(format!("{sign}{time}").into())
        }
        Value::Bytes(ref bytes) => match kind {
            _ if is_json || kind == ColumnType::MYSQL_TYPE_JSON => {
                Cell::Json(String::from_utf8_lossy(bytes))
            }
            ColumnType::MYSQL_TYPE_BIT => Cell::Integer(
                bytes
                    .iter()
                    .fold(0, |bits, byte| bits << 8 | i128::from(*byte)),
            ),
            ColumnType::MYSQL_TYPE_DECIMAL | ColumnType::MYSQL_TYPE_NEWDECIMAL => {
                Cell::Decimal(String::from_utf8_lossy(bytes))
            }
            _ if column.character_set() == BINARY => Cell::Blob(bytes.into()),
            _ if column
                .flags()
                .intersects(ColumnFlags::ENUM_FLAG | ColumnFlags::SET_FLAG) =>
            {
                Cell::Label(String::from_utf8_lossy(bytes))
            }
            _ => Cell::Text(String::from_utf8_lossy(bytes)),
        },
    }
}

fn clock(hours: u64, minutes: u8, seconds: u8, micros: u32) -> String {
    let fraction = format!(".{micros:06}");
    format!(
        "{hours:02}:{minutes:02}:{seconds:02}{}",
        fraction.trim_end_matches('0').trim_end_matches('.')
    )
}
