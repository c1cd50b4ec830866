//! The store that keeps objects in an OData service, such as a 1C base.
//!
//! The service has no transactions and no table for versions. So [`ODataStore`] collects a tool's
//! changes in a draft, and `write` sends them and records in the gateway's state what became of them.
//! `resolve` builds the model from the metadata, and `reading` has the reads that all parts share.

mod cache;
pub mod check;
mod draft;
mod kept;
mod notes;
mod presentation;
pub mod query;
mod reading;
pub mod resolve;
mod store;
mod write;

pub use cache::MetadataCache;
pub use kept::{Errand, KeptMetadata};
pub use presentation::SUFFIX as PRESENTATION_SUFFIX;
pub use store::{ODataStore, Purpose};
pub use write::Report as WriteReport;

use std::sync::Arc;

use super::model::{Entity, Model};
use crate::sources::odata::{Client, EntitySet, Schema};

/// 1C changes this property at each write, even at one that changes nothing else. So it is no part
/// of an object's content.
const DATA_VERSION: &str = "DataVersion";
const LINE_NUMBER: &str = "LineNumber";

/// A model, with the metadata that it was built from.
#[derive(Clone)]
pub struct BaseModel {
    pub model: Arc<Model>,
    pub schema: Arc<Schema>,
}

/// One caller's access to the service.
#[derive(Clone, Copy)]
pub struct Base<'a> {
    pub model: &'a Model,
    pub schema: &'a Schema,
    pub client: Client<'a>,
}

impl<'a> Base<'a> {
    /// Returns the set that has one entity for each of the object's own rows.
    fn set_of(self, entity: &Entity) -> &'a EntitySet {
        let set = &self.schema.sets[&entity.head.table.id];
        self.schema.rows_of(set)
    }
}
