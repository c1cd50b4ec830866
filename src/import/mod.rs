//! Writes a route map from a system that already exists.

mod database;
mod draft;
pub mod mcp;
mod names;
mod odata;
mod openapi;
mod secrets;
mod yaml;

pub use database::draft as database;
pub use draft::{Draft, Imported};
pub use odata::draft as odata;
pub use openapi::{Description, Options, Selection};
pub use yaml::visible;
