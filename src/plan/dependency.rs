//! The values of a caller that a route can depend on, and the ways in which it can use one.

use std::fmt;
use std::sync::Arc;

use minijinja::value::Serde;
use serde_json::Value;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum CallerValue {
    /// All of `caller`, or a member that only the call will tell.
    Whole,
    /// The same for `caller.attrs`.
    Attributes,
    Name,
    Groups,
    Attribute(String),
}

#[derive(Clone, PartialEq)]
pub enum Use {
    /// Its items are the values that a column may have: in `IN (...)`, or in a `scope`.
    Listed,
    /// It is bound, sent or written as it is. The call fails without it.
    Written,
    /// It is written in another spelling, such as `join` gives.
    Formatted,
    /// It is written, or a constant is written in its place.
    Defaulted,
    Tested(Test),
    /// Anything may follow from its value, or from its absence.
    Unknown,
}

/// A condition of a template.
#[derive(Clone, Debug, PartialEq)]
pub struct Test {
    pub condition: Condition,
    /// Whether the template asks for the opposite.
    pub is_negated: bool,
    /// The outcome that adds text, if the other outcome adds none.
    pub opens_when: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Equals(minijinja::Value),
    Below(minijinja::Value),
    AtMost(minijinja::Value),
    Above(minijinja::Value),
    AtLeast(minijinja::Value),
    Contains(minijinja::Value),
    Among(Vec<minijinja::Value>),
    /// Only the engine can tell its outcome. The text tells it from other conditions.
    Other(Arc<str>),
}

impl CallerValue {
    /// What `from: caller.NAME` or a `scope` means by this name.
    pub fn named(name: &str) -> Self {
        if name == "name" {
            Self::Name
        } else {
            Self::Attribute(name.into())
        }
    }

    /// What a template means by this member. Nothing if it is only a part of one value.
    pub(super) fn member(&self, name: &str) -> Option<Self> {
        match (self, name) {
            (Self::Whole, "name") => Some(Self::Name),
            (Self::Whole, "groups") => Some(Self::Groups),
            (Self::Whole, "attrs") => Some(Self::Attributes),
            (Self::Whole | Self::Attributes, _) => Some(Self::Attribute(name.into())),
            (Self::Name | Self::Groups | Self::Attribute(_), _) => None,
        }
    }

    /// What follows `caller.` in a map. Nothing if it stands for several values.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Whole | Self::Attributes => None,
            Self::Name => Some("name"),
            Self::Groups => Some("groups"),
            Self::Attribute(name) => Some(name),
        }
    }

    pub fn includes(&self, other: &Self) -> bool {
        self == other
            || matches!(
                (self, other),
                (Self::Whole, _) | (Self::Attributes, Self::Attribute(_))
            )
    }

    /// Its value in what templates see as `caller`.
    pub fn within<'v>(&self, view: &'v Value) -> Option<&'v Value> {
        match self {
            Self::Whole => Some(view),
            Self::Attributes => view.get("attrs"),
            Self::Name | Self::Groups => view.get(self.name()?),
            Self::Attribute(name) => view.get("attrs")?.get(name),
        }
    }
}

impl fmt::Display for CallerValue {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Whole => formatter.write_str("caller"),
            member => write!(formatter, "caller.{}", member.name().unwrap_or("attrs")),
        }
    }
}

impl Use {
    /// Whether the value itself arrives, and decides nothing on the way.
    pub fn is_direct(&self) -> bool {
        match self {
            Self::Listed | Self::Written | Self::Formatted => true,
            Self::Defaulted | Self::Tested(_) | Self::Unknown => false,
        }
    }

    /// The same use of an argument that the value fills. Its schema may give it another type, and a test another outcome.
    pub(super) fn through_argument(&self) -> Self {
        match self {
            Self::Tested(test) => Self::Tested(Test {
                condition: Condition::Other(format!("{:?}", test.condition).into()),
                ..*test
            }),
            other => other.clone(),
        }
    }
}

impl Condition {
    /// Nothing if only the engine could tell.
    pub fn holds_for(&self, value: &Value) -> Option<bool> {
        let seen = |value: &Value| minijinja::Value::from(Serde(value));
        Some(match self {
            Self::Equals(constant) => seen(value) == *constant,
            Self::Below(constant) => seen(value) < *constant,
            Self::AtMost(constant) => seen(value) <= *constant,
            Self::Above(constant) => seen(value) > *constant,
            Self::AtLeast(constant) => seen(value) >= *constant,
            Self::Contains(constant) => {
                value.as_array()?.iter().any(|item| seen(item) == *constant)
            }
            Self::Among(constants) => constants.contains(&seen(value)),
            Self::Other(_) => return None,
        })
    }
}
