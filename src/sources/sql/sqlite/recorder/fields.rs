//! The SQL functions that turn values into the fields of a recorded row, and back.
//!
//! A field's first letter is `i` for an integer, `r` for a real, `t` for text, `b` for a blob in
//! hexadecimal, and `x` for text in hexadecimal, if it is not plain UTF-8. The letters are stored, so
//! they never change.

use std::fmt::Write as _;

use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Assign, Value, ValueRef};
use rusqlite::{Connection, ToSql};

/// A value of any storage class. `Value` cannot hold text that is not UTF-8.
enum Stored {
    Plain(Value),
    RawText(Vec<u8>),
}

impl ToSql for Stored {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Plain(value) => value.to_sql(assign),
            Self::RawText(bytes) => ValueRef::Text(bytes).to_sql(assign),
        }
    }
}

pub fn add_functions(connection: &Connection) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_DIRECTONLY;
    connection.create_scalar_function("routegate_fields", -1, flags, |call| Ok(fields(call)))?;
    connection.create_scalar_function("routegate_value", 1, flags, |call| {
        let Some(field) = call.get_raw(0).as_str_or_null()? else {
            return Ok(Stored::Plain(Value::Null));
        };
        let damaged = || rusqlite::Error::UserFunctionError("a recorded value is damaged".into());
        value(field).ok_or_else(damaged)
    })
}

fn fields(call: &Context) -> String {
    let mut text = String::new();
    for index in 0..call.len() {
        if index > 0 {
            text.push(',');
        }
        let _ = match call.get_raw(index) {
            ValueRef::Null => Ok(()),
            ValueRef::Integer(number) => write!(text, "i{number}"),
            ValueRef::Real(number) => write!(text, "r{number:e}"),
            ValueRef::Blob(bytes) => write!(text, "b{}", hex::encode(bytes)),
            ValueRef::Text(bytes) => match std::str::from_utf8(bytes) {
                Ok(plain) if !plain.contains('\0') => {
                    let escaped = plain.replace('\\', r"\\").replace('"', "\"\"");
                    write!(text, "\"t{escaped}\"")
                }
                _ => write!(text, "x{}", hex::encode(bytes)),
            },
        };
    }
    text
}

fn value(field: &str) -> Option<Stored> {
    Some(match field.split_at_checked(1)? {
        ("i", number) => Stored::Plain(Value::Integer(number.parse().ok()?)),
        ("r", number) => Stored::Plain(Value::Real(number.parse().ok()?)),
        ("b", digits) => Stored::Plain(Value::Blob(hex::decode(digits).ok()?)),
        ("t", text) => Stored::RawText(text.into()),
        ("x", digits) => Stored::RawText(hex::decode(digits).ok()?),
        _ => return None,
    })
}
