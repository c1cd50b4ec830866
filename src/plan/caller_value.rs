//! The values of a caller that a route can depend on, and the ways in which a route can use them.

use std::fmt;
use std::sync::Arc;

use minijinja::value::Serde;
use serde_json::Value;

/// A part of `caller` that a route reads.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum CallerValue {
    /// All of `caller`, or a member whose name is known only at the time of the call.
    All,
    /// All of `caller.attrs`, or an attribute whose name is known only at the time of the call.
    Attributes,
    Name,
    Groups,
    Attribute(String),
}

/// What a statement, a request or a template does with a value.
#[derive(Clone, PartialEq)]
pub enum ValueUse {
    /// The value lists what a column may contain, in `IN (...)` or in a `scope`.
    Listed,
    /// The value is bound, sent or written unchanged. The call fails without it.
    Written,
    /// The value is written in another format, for example by the filter `join`.
    Formatted,
    /// The value is written, or a constant default is written instead.
    Defaulted,
    /// The value is tested in a condition.
    Tested(ConditionTest),
    /// The analysis cannot follow the value, so the value or its absence may have any effect.
    Unknown,
}

/// A condition in a template, and its effect on the output.
#[derive(Clone, Debug, PartialEq)]
pub struct ConditionTest {
    pub condition: Condition,
    /// Whether the template negates the condition.
    pub is_negated: bool,
    /// The outcome for which the template adds text, if it adds no text for the other outcome.
    pub adds_text_when: Option<bool>,
}

/// A comparison of a value with a constant.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Equals(minijinja::Value),
    Below(minijinja::Value),
    AtMost(minijinja::Value),
    Above(minijinja::Value),
    AtLeast(minijinja::Value),
    Contains(minijinja::Value),
    Among(Vec<minijinja::Value>),
    /// A condition that only the template engine can evaluate. The text distinguishes it from other
    /// conditions.
    Other(Arc<str>),
}

impl CallerValue {
    /// Returns the value that `from: caller.NAME` or a `scope` means by this name.
    pub fn named(name: &str) -> Self {
        if name == "name" {
            Self::Name
        } else {
            Self::Attribute(name.into())
        }
    }

    /// Returns the value that a template means by this member. Returns `None` if the member is only
    /// a part of a single value, as in `caller.company.id`.
    pub(super) fn member(&self, name: &str) -> Option<Self> {
        match (self, name) {
            (Self::All, "name") => Some(Self::Name),
            (Self::All, "groups") => Some(Self::Groups),
            (Self::All, "attrs") => Some(Self::Attributes),
            (Self::All | Self::Attributes, _) => Some(Self::Attribute(name.into())),
            (Self::Name | Self::Groups | Self::Attribute(_), _) => None,
        }
    }

    /// Returns the name that follows `caller.` in a map, or `None` if this covers several values.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::All | Self::Attributes => None,
            Self::Name => Some("name"),
            Self::Groups => Some("groups"),
            Self::Attribute(name) => Some(name),
        }
    }

    /// Whether `other` is this value or a member of it.
    pub fn includes(&self, other: &Self) -> bool {
        self == other
            || matches!(
                (self, other),
                (Self::All, _) | (Self::Attributes, Self::Attribute(_))
            )
    }

    /// Looks this value up in `view`, which is what templates see as `caller`.
    pub fn within<'v>(&self, view: &'v Value) -> Option<&'v Value> {
        match self {
            Self::All => Some(view),
            Self::Attributes => view.get("attrs"),
            Self::Name | Self::Groups => view.get(self.name()?),
            Self::Attribute(name) => view.get("attrs")?.get(name),
        }
    }
}

impl fmt::Display for CallerValue {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::All => formatter.write_str("caller"),
            member => write!(formatter, "caller.{}", member.name().unwrap_or("attrs")),
        }
    }
}

impl ValueUse {
    /// Whether the value itself reaches its destination, without affecting any condition.
    pub fn is_direct(&self) -> bool {
        match self {
            Self::Listed | Self::Written | Self::Formatted => true,
            Self::Defaulted | Self::Tested(_) | Self::Unknown => false,
        }
    }

    /// Returns this use as it applies to a value that fills an argument. The argument's schema may
    /// change the value's type, so the outcome of a test is no longer known.
    pub(super) fn through_argument(&self) -> Self {
        match self {
            Self::Tested(test) => Self::Tested(ConditionTest {
                condition: Condition::Other(format!("{:?}", test.condition).into()),
                ..*test
            }),
            other => other.clone(),
        }
    }
}

impl Condition {
    /// Evaluates the condition for a value. Returns `None` if only the template engine can do so.
    pub fn evaluate(&self, value: &Value) -> Option<bool> {
        let to_template_value = |value: &Value| minijinja::Value::from(Serde(value));
        Some(match self {
            Self::Equals(constant) => to_template_value(value) == *constant,
            Self::Below(constant) => to_template_value(value) < *constant,
            Self::AtMost(constant) => to_template_value(value) <= *constant,
            Self::Above(constant) => to_template_value(value) > *constant,
            Self::AtLeast(constant) => to_template_value(value) >= *constant,
            Self::Contains(constant) => value
                .as_array()?
                .iter()
                .any(|item| to_template_value(item) == *constant),
            Self::Among(constants) => constants.contains(&to_template_value(value)),
            Self::Other(_) => return None,
        })
    }
}
