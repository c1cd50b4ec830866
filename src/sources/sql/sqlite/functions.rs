//! The functions that the gateway adds to every SQLite connection.

use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};
use unicase::UniCase;

use super::mathematics;

pub fn add(connection: &Connection) -> rusqlite::Result<()> {
    let pure = FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    connection.create_scalar_function("casefold", 1, pure, |call| Ok(casefold(call)))?;
    mathematics::add(connection)
}

/// Unicode's full case folding. SQLite's own `lower` changes only ASCII letters.
fn casefold(call: &Context) -> Value {
    match call.get_raw(0) {
        ValueRef::Text(text) => UniCase::new(String::from_utf8_lossy(text))
            .to_folded_case()
            .into(),
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => integer.into(),
        ValueRef::Real(real) => real.into(),
        ValueRef::Blob(bytes) => bytes.to_vec().into(),
    }
}
