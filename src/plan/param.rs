//! A route's declared arguments.

use std::sync::Arc;

use serde_json::Value;

use super::Schema;
use crate::call::ArgumentLocation;

pub struct Param {
    pub name: String,
    pub supplier: ArgumentSource,
    pub schema: Arc<Schema>,
    pub required: bool,
    pub default: Option<Value>,
    pub secret: bool,
    /// The index of the argument that starts the period which this one ends.
    pub not_before: Option<usize>,
    /// For `limit`, which a search by POST may send in either place.
    pub also_in_body: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub enum ArgumentSource {
    /// The caller sends it; over plain HTTP, in this place.
    Request(ArgumentLocation),
    /// The gateway fills it from this attribute of the caller.
    Attribute(String),
    /// The caller's person types it into a confirmation's form.
    Person,
}

impl Param {
    pub fn place(&self) -> Option<ArgumentLocation> {
        match self.supplier {
            ArgumentSource::Request(place) => Some(place),
            ArgumentSource::Attribute(_) | ArgumentSource::Person => None,
        }
    }

    /// Whether a call that leaves it out is refused.
    pub fn is_needed(&self) -> bool {
        self.required && self.default.is_none()
    }

    pub fn is_taken_in(&self, place: ArgumentLocation) -> bool {
        self.place() == Some(place) || self.also_in_body && place == ArgumentLocation::Body
    }

    pub fn is_asked(&self) -> bool {
        self.supplier == ArgumentSource::Person
    }

    pub fn attribute(&self) -> Option<&str> {
        match &self.supplier {
            ArgumentSource::Request(_) | ArgumentSource::Person => None,
            ArgumentSource::Attribute(name) => Some(name),
        }
    }
}
