//! The SQL drivers. Each runs statements on one kind of database and writes the result as JSON.

mod bulk;
mod database;
mod job;
mod mysql;
mod plain;
mod pool;
mod postgres;
mod rows;
pub mod schema;
pub mod sqlite;
mod tally;
mod trouble;

pub use bulk::{Bulk, Field};
pub use database::{Database, Transaction};
pub use job::{Answer, Author, Job, MayRead, Role};
pub use plain::Plain;
pub use postgres::array_text;
pub use rows::LARGEST_EXACT;

use crate::call::Failure;

/// To one database. SQLite has one more, which writes.
pub const MOST_CONNECTIONS: usize = 16;

fn already_ended() -> Failure {
    Failure::internal("the transaction ended by itself")
}
