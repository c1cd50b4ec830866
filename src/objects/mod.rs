//! Business objects over an existing database: reading, writing with versions, and the guarded query.
//!
//! It knows no route or request. Each tool is a method of [`Session`], which is one transaction
//! for one caller, and which the pipeline commits.

pub mod model;
mod query;
pub mod rules;
pub mod sql;
pub mod tools;

pub use model::{Entity, Model, RecentModel};
pub use query::job as query_job;
pub use sql::{Session, check};
pub use tools::metadata::{describe_export, list_metadata};
