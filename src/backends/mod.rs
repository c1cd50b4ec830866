//! The drivers: each runs a route's SQL on one kind of database and writes the result as JSON, or
//! sends a route's request to an HTTP service.

mod bulk;
mod database;
mod job;
mod mysql;
mod plain;
mod pool;
mod postgres;
mod rows;
pub mod service;
pub mod sqlite;
mod tally;
mod tls;
mod trouble;

pub use bulk::{Bulk, Field};
pub use database::{Database, Transaction};
pub use job::{Answer, Author, Job, MayRead, Role};
pub use plain::Plain;
pub use postgres::array_text;
pub use rows::LARGEST_EXACT;

use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::Runtime;

use crate::call::Failure;

/// To one database. SQLite has one more, which writes.
pub const MOST_CONNECTIONS: usize = 16;
/// How long a server may take to accept a connection before it counts as down.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Runs what no single worker owns: shared connections, which work only while the runtime that
/// opened them runs, and work that must go on when its caller has left.
pub static BACKGROUND: LazyLock<Runtime> = LazyLock::new(|| {
    let built = tokio::runtime::Builder::new_multi_thread()
        .thread_name("background")
        .enable_all()
        .build();
    built.expect("the system can start threads")
});

fn already_ended() -> Failure {
    Failure::internal("the transaction ended by itself")
}

/// An error with its causes, which these libraries leave out of its own text.
fn explained(error: &dyn std::error::Error) -> String {
    match error.source().map(explained) {
        Some(cause) if !error.to_string().contains(&cause) => format!("{error}: {cause}"),
        _ => error.to_string(),
    }
}
