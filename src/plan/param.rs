//! A route's declared arguments.

use std::sync::Arc;

use serde_json::Value;

use super::{Pin, Schema};
use crate::call::ArgumentLocation;

/// One argument of a route.
pub struct Param {
    pub name: String,
    pub source: ArgumentSource,
    pub schema: Arc<Schema>,
    pub required: bool,
    pub default: Option<Value>,
    pub secret: bool,
    /// If this argument is the end of a period, the index of the argument that is its start.
    pub not_before: Option<usize>,
    /// Whether the argument is also accepted in the body. This is set for `limit`, which a search
    /// by POST may send in the query or in the body.
    pub also_in_body: bool,
    /// The keys that an object may not have, because the upstream would take them for a pin.
    pub reserved_keys: Vec<String>,
}

/// Where the value of an argument comes from.
#[derive(Clone)]
pub enum ArgumentSource {
    /// The caller sends it. Over REST, it is in this location.
    Request(ArgumentLocation),
    /// The gateway fills it from this attribute of the caller.
    Attribute(String),
    /// The gateway fills it with a value that its source fixes.
    Pin(Arc<Pin>),
    /// A person enters it in a confirmation form.
    Person,
}

impl Param {
    /// Returns where a REST request carries the argument, or `None` if the caller does not send it.
    pub fn location(&self) -> Option<ArgumentLocation> {
        match self.source {
            ArgumentSource::Request(location) => Some(location),
            ArgumentSource::Attribute(_) | ArgumentSource::Pin(_) | ArgumentSource::Person => None,
        }
    }

    /// Whether a call that leaves it out is refused.
    pub fn is_needed(&self) -> bool {
        self.required && self.default.is_none()
    }

    pub fn is_accepted_in(&self, location: ArgumentLocation) -> bool {
        self.location() == Some(location) || self.also_in_body && location == ArgumentLocation::Body
    }

    /// Whether a person enters it in a confirmation form.
    pub fn is_asked(&self) -> bool {
        matches!(self.source, ArgumentSource::Person)
    }

    /// Whether the gateway fills it, from the caller's attribute or from a pin.
    pub fn is_filled(&self) -> bool {
        self.attribute().is_some() || self.pin().is_some()
    }

    pub fn pin(&self) -> Option<&Pin> {
        match &self.source {
            ArgumentSource::Pin(pin) => Some(pin),
            _ => None,
        }
    }

    /// Converts a pin's text to the argument's type. A list gets it as its only item.
    pub fn pinned_value(&self, text: &Value) -> Option<Value> {
        let as_list = || self.schema.argument_from(&Value::Array(vec![text.clone()]));
        self.schema.argument_from(text).or_else(as_list)
    }

    /// Says why a pin's value cannot fill the argument, without repeating the value.
    pub fn misfit(&self, value: &Value) -> Option<String> {
        self.pinned_value(value).is_none().then(|| {
            let kind = &self.schema.json["type"];
            format!(
                "the value that is pinned to `{}` is not of the type {kind}",
                self.name
            )
        })
    }

    /// Returns the caller's attribute that fills it, if it is a `from` argument.
    pub fn attribute(&self) -> Option<&str> {
        match &self.source {
            ArgumentSource::Request(_) | ArgumentSource::Pin(_) | ArgumentSource::Person => None,
            ArgumentSource::Attribute(name) => Some(name),
        }
    }
}
