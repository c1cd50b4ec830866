//! The work that a database is given, and the result that it returns.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::call::{Args, Failure};
use crate::dialect::SortValue;
use crate::memory::Account;
use crate::plan::{Deadline, Sql};

/// One call's work for a database.
#[derive(Clone)]
pub struct Job {
    pub sql: Arc<Sql>,
    pub args: Args,
    pub role: Role,
    pub author: SqlAuthor,
    pub max_rows: usize,
    pub max_bytes: usize,
    /// A list of rows is truncated once its JSON is longer than this.
    pub enough_bytes: Option<usize>,
    pub deadline: Deadline,
    /// The result is taken from this account.
    pub memory: Account,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The database itself refuses its writes.
    Reader,
    Writer,
}

/// Who wrote a job's SQL.
#[derive(Clone)]
pub enum SqlAuthor {
    Map,
    /// The gateway, which must be able to write each value back as it was. Integers are never
    /// strings, and what JSON lacks is `{"hex": ..}` or `{"real": "Infinity"}`.
    Gateway,
    /// A caller, who is shown the database's errors. SQLite reads only what this function allows.
    Caller(Arc<MayRead>),
}

/// Decides whether a column may be read. It takes the table, the column, and the view or common
/// table that reads the column.
pub type MayRead = dyn Fn(&str, &str, Option<&str>) -> bool + Send + Sync;

pub struct QueryResult {
    pub json: Vec<u8>,
    pub truncated: bool,
    /// The number of rows that each statement changed. Queries are left out.
    pub affected: Vec<u64>,
    /// How long a server says that it worked on a read.
    pub server_time: Option<Duration>,
    /// For a page, the position of each row and of the first row that was left out.
    pub positions: Vec<SortValue>,
    /// For a step, the columns whose strings are exact decimals.
    pub decimals: Vec<String>,
}

impl Job {
    pub(super) fn with_no_values(sql: Arc<Sql>, role: Role, deadline: Deadline) -> Self {
        let slots = sql.statements.iter().flat_map(|statement| &statement.slots);
        let args = (0..slots.map(|slot| slot.param + 1).max().unwrap_or(0))
            .map(|_| None)
            .collect();
        Self {
            sql,
            args,
            role,
            author: SqlAuthor::Map,
            max_rows: 0,
            max_bytes: 0,
            enough_bytes: None,
            deadline,
            memory: Account::UNCOUNTED.clone(),
        }
    }
}

impl QueryResult {
    pub fn rows<T: DeserializeOwned>(&self) -> Result<Vec<T>, Failure> {
        #[derive(Deserialize)]
        struct Rows<T> {
            rows: Vec<T>,
        }
        serde_json::from_slice(&self.json)
            .map(|Rows { rows }| rows)
            .map_err(Failure::internal)
    }
}
