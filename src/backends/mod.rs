//! The drivers: each runs a route's SQL on one kind of database and writes the result as JSON.

mod rows;
pub mod sqlite;

use std::sync::Arc;

use serde_json::Value;

use crate::plan::{Deadline, Sql};

/// One call's work for a database.
#[derive(Clone)]
pub struct Job {
    pub sql: Arc<Sql>,
    pub args: Arc<[Value]>,
    pub max_rows: usize,
    pub max_bytes: usize,
    pub deadline: Deadline,
}

pub struct Answer {
    pub json: Vec<u8>,
    pub truncated: bool,
}
