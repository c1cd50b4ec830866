//! The changed rows that a transaction has captured, in the form in which they are stored.

use serde::{Deserialize, Serialize};

use crate::call::{MAX_RECORDED_BYTES, MAX_RECORDED_ROWS};

/// The version of the stored form.
pub const FORMAT: i64 = 1;

/// An undo may write a row more than once, and fires triggers of its own.
const ROOM_FOR_UNDO: usize = 10;

/// What to capture, and how much of it at most.
pub struct Capture {
    /// This is `None` for every table that triggers may write to, as far as the engine can tell.
    pub tables: Option<Vec<String>>,
    pub rows: usize,
    pub bytes: usize,
}

/// The changes of one table. Each partition of a table has its own, with its own order of columns.
#[derive(Serialize, Deserialize)]
pub struct TableChanges {
    /// Its name, after its schema and a dot if the engine has schemas.
    pub table: String,
    pub key: Vec<String>,
    /// The name and the type of each field of a row.
    pub columns: Vec<(String, String)>,
    pub changes: Vec<Change>,
}

/// A place in the order of all changes, and the text of the row before and after. A row that does
/// not exist is `None`.
///
/// The order is only a guide, because triggers do not fire in the order in which rows change.
pub type Change = (i64, Option<String>, Option<String>);

impl Capture {
    pub fn of_call(tables: Vec<String>) -> Self {
        Self {
            tables: Some(tables),
            rows: MAX_RECORDED_ROWS,
            bytes: MAX_RECORDED_BYTES,
        }
    }

    pub fn of_undo() -> Self {
        Self {
            tables: None,
            rows: MAX_RECORDED_ROWS * ROOM_FOR_UNDO,
            bytes: MAX_RECORDED_BYTES * ROOM_FOR_UNDO,
        }
    }
}
