//! An OData service: its metadata, and the requests that read and write its entities.

mod address;
mod client;
pub mod edmx;
mod error;
mod filter;
pub mod metadata;
mod schema;
mod value;

pub use address::Address;
pub use client::{Client, Write};
pub use error::ErrorRules;
pub use error::is_refused_query;
pub use filter::{Comparison, Filter};
pub use schema::{
    Edm, EntitySet, Property, Protocol, Reference, RowType, Schema, SectionType, VirtualTable,
};
pub use value::{EMPTY_REFERENCE, Row, is_empty, set_named_by};
