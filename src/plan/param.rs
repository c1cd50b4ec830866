//! A route's declared arguments.

use std::sync::Arc;

use serde_json::Value;

use super::Schema;
use crate::call::Place;

pub struct Param {
    pub name: String,
    pub supplier: Supplier,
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
pub enum Supplier {
    /// The caller sends it; over plain HTTP, in this place.
    Request(Place),
    /// The gateway fills it from this attribute of the caller.
    Attribute(String),
    /// The caller's person types it into a confirmation's form.
    Person,
}

impl Param {
    pub fn place(&self) -> Option<Place> {
        match self.supplier {
            Supplier::Request(place) => Some(place),
            Supplier::Attribute(_) | Supplier::Person => None,
        }
    }

    /// Whether a call that leaves it out is refused.
    pub fn is_needed(&self) -> bool {
        self.required && self.default.is_none()
    }

    pub fn is_taken_in(&self, place: Place) -> bool {
        self.place() == Some(place) || self.also_in_body && place == Place::Body
    }

    pub fn is_asked(&self) -> bool {
        self.supplier == Supplier::Person
    }

    pub fn attribute(&self) -> Option<&str> {
        match &self.supplier {
            Supplier::Request(_) | Supplier::Person => None,
            Supplier::Attribute(name) => Some(name),
        }
    }
}
