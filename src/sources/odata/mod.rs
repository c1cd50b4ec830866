//! An OData service: its metadata, and the requests that read and write its entities.

pub mod edmx;
mod schema;

pub use schema::{
    Edm, EntitySet, Property, Protocol, Reference, RowType, Schema, SectionType, VirtualTable,
};
