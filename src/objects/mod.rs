//! Business objects: reading them, writing them with versions, and the guarded query.
//!
//! This layer knows nothing of routes or requests. Each part uses only the parts listed after it:
//!
//! - `odata` is the store that keeps objects in an OData service, and their versions in the state.
//! - `query` turns a caller's SELECT into one that is safe to run.
//! - `sql` is the store that keeps objects in a SQL database.
//! - `tools` is what each tool does, in terms of any store. It does not use `sql`.
//! - `store` is the trait that a store implements.
//! - `rules` checks input, and applies scope and hiding. It is pure.
//! - `fit` looks up the map's names in the tables of a store.
//! - `model` describes the objects, their states and their versions.

mod fit;
pub mod model;
pub mod odata;
mod query;
pub mod rules;
pub mod sql;
pub mod store;
pub mod tools;

pub use query::job as query_job;
