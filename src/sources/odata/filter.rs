//! Writes a `$filter`.
//!
//! A filter is built only here, from the names of the metadata and from literals. So no value can
//! leave its place in it.

use serde_json::Value;

use super::{Edm, Property, Protocol};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
}

impl Filter {
    /// Returns `None` if the service cannot be asked this. 1C finds nothing, with no error, if a
    /// composite field is compared with a plain value.
    pub fn compare(
        property: &Property,
        comparison: Comparison,
        value: &Value,
        protocol: Protocol,
    ) -> Option<Self> {
        let operator = match comparison {
            Comparison::Equal => "eq",
        };
        let literal = protocol.literal(value, property.edm)?;
        (!property.is_composite).then(|| Self(format!("{} {operator} {literal}", property.name)))
    }

    /// The test that a reference, composite or not, leads to the entity of `set` with this key.
    pub fn refers_to(
        property: &Property,
        set: &str,
        key: &Value,
        protocol: Protocol,
    ) -> Option<Self> {
        if !property.is_composite {
            return Self::compare(property, Comparison::Equal, key, protocol);
        }
        let key = protocol.literal(key, Edm::Guid)?;
        let set = protocol.literal(&set.into(), Edm::String)?;
        Some(Self(format!("{} eq cast({key},{set})", property.name)))
    }

    /// The test that a property has one of these values. Returns `None` for an empty list.
    pub fn among(property: &Property, values: &[Value], protocol: Protocol) -> Option<Self> {
        let equal = |value| Self::compare(property, Comparison::Equal, value, protocol);
        Self::any(values.iter().map(equal).collect::<Option<Vec<_>>>()?)
    }

    /// Returns `None` for an empty list.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Option<Self> {
        Self::join(parts, " and ")
    }

    /// Returns `None` for an empty list.
    pub fn any(options: impl IntoIterator<Item = Self>) -> Option<Self> {
        Self::join(options, " or ")
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    fn join(parts: impl IntoIterator<Item = Self>, operator: &str) -> Option<Self> {
        let mut parts: Vec<_> = parts.into_iter().map(|part| part.0).collect();
        match parts.len() {
            0 | 1 => parts.pop().map(Self),
            _ => Some(Self(format!("({})", parts.join(operator)))),
        }
    }
}
