//! Writes a `$filter`.
//!
//! A filter is built only here, from the names of the metadata and from literals. So no value can
//! leave its place in it.

use serde_json::Value;

use super::{Edm, Property, Protocol};

/// The variable that stands for a line in `any`.
const LINE: &str = "d";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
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
            Comparison::NotEqual => "ne",
            Comparison::Less => "lt",
            Comparison::AtMost => "le",
            Comparison::Greater => "gt",
            Comparison::AtLeast => "ge",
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

    /// The test that a composite field refers to an entity of `set`.
    pub fn is_of(property: &Property, set: &str, protocol: Protocol) -> Option<Self> {
        let set = protocol.literal(&set.into(), Edm::String)?;
        Some(Self(format!("isof({},{set})", property.name)))
    }

    /// The test that a string has this part. 1C ignores case here, and version 4 does not.
    pub fn contains(property: &Property, part: &str, protocol: Protocol) -> Option<Self> {
        let (name, part) = (&property.name, protocol.literal(&part.into(), Edm::String)?);
        (property.edm == Edm::String && !property.is_composite).then(|| {
            Self(match protocol {
                Protocol::OneC => format!("substringof({part},{name})"),
                Protocol::V4 => format!("contains({name},{part})"),
            })
        })
    }

    /// The test that some line of a section passes this filter, whose properties are
    /// [`Property::of_line`].
    pub fn for_any_line(self, section: &str) -> Self {
        Self(format!("{section}/any({LINE}:{})", self.0))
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

impl Property {
    /// Returns the property as a filter names it from an entity that has this navigation.
    pub fn behind(&self, navigation: &str) -> Self {
        Self {
            name: format!("{navigation}/{}", self.name),
            ..self.clone()
        }
    }

    /// Returns the property of a line as [`Filter::for_any_line`] names it.
    pub fn of_line(&self) -> Self {
        self.behind(LINE)
    }
}
