//! The SQL drivers. Each runs statements on one kind of database and writes the result as JSON.

mod affected_rows;
pub mod changed_rows;
pub mod check;
mod database;
mod error;
mod internal_query;
mod isolation;
mod job;
mod link;
mod list_expansion;
mod mysql;
pub mod page;
mod pool;
mod postgres;
mod read_timing;
mod row_batch;
mod rows;
pub mod schema;
mod socket;
mod span;
mod sqlite;

pub use database::{Database, Readers, Transaction, copy_file, limit_heap, run_script, scratch};
pub use internal_query::InternalQuery;
pub use isolation::{Contents, Isolation};
pub use job::{Job, MayRead, QueryResult, Role, SqlAuthor};
pub use link::More;
pub use read_timing::ReadTiming;
pub use row_batch::{Field, RowBatch};

use crate::call::Failure;

fn already_ended() -> Failure {
    Failure::internal("the transaction ended by itself")
}
