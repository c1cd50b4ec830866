//! Writes a route map from a system that already exists.

mod database;
mod draft;
mod names;
mod openapi;
mod yaml;

pub use database::draft as database;
pub use draft::Imported;
pub use openapi::{Description, Options, Selection};
