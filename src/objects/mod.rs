//! Business objects over an existing database: reading, writing with versions, and the guarded query.
//!
//! It knows no route or request. Each tool is a method of [`Session`], which is one transaction
//! for one caller, and which the pipeline commits.

pub mod check;
mod creation;
mod history;
mod input;
mod later_changes;
mod lines;
mod metadata;
mod model;
mod objects;
mod once_hidden;
mod owners;
mod posting;
mod query;
mod read_back;
mod references;
mod registers;
mod relation;
mod resolve;
mod restore;
mod reversal;
mod rows;
mod scope;
mod session;
mod sql;
mod state;
mod triggers;
mod undo;
mod usage;
mod value;
mod versions;
mod warnings;

pub use metadata::{describe_export, list_metadata};
pub use model::{Entity, Model, RecentModel};
pub use query::job as query_job;
pub use session::Session;

/// Columns by their names in the database, with values exactly as it holds them.
type Row = serde_json::Map<String, serde_json::Value>;
